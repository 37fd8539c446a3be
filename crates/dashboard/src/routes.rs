//! Every page is read by GET, and its forms POST to its own address.

use askama::Template;
use axum::{
    Router,
    body::Bytes,
    extract::{OriginalUri, State},
    http::{HeaderMap, StatusCode, Uri, header::CONTENT_TYPE},
    middleware,
    response::{Html, IntoResponse, Redirect, Response},
    routing::{any, get},
};

use crate::{
    change::{self, Done},
    content::Content,
    fault::Fault,
    guard::guard,
    page::Page,
    pages,
    params::{Form, Params, link},
    parts::Choice,
    site::{Site, Sites},
    visit::{Refusal, Visit},
};

const STYLE: &str = concat!(
    include_str!("../assets/frame.css"),
    include_str!("../assets/parts.css"),
    include_str!("../assets/forms.css"),
    include_str!("../assets/narrow.css"),
);
const ASSETS: [(&str, &str, &str); 3] = [
    ("/style.css", "text/css; charset=utf-8", STYLE),
    ("/refresh.js", "text/javascript; charset=utf-8", include_str!("../assets/refresh.js")),
    ("/icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

pub(crate) fn pages<S: Clone + Send + Sync + 'static>(sites: &Sites) -> Router<S> {
    let of_site = |place| pages_of_one().with_state((sites.clone(), place));
    if !sites.are_several() {
        return of_site(0);
    }
    let first = format!("{}/queues", sites[0].path);
    let mut router = Router::new().route("/", get(async move |uri| home(&uri, &first)));
    // Links that were made while the first was the only one still lead to it.
    for page in Page::ALL {
        let moved = format!("{}/{}", sites[0].path, page.path());
        let redirect =
            async move |uri: Uri| Redirect::temporary(&format!("{moved}?{}", uri.query().unwrap_or_default()));
        router = router.route(&format!("/{}", page.path()), any(redirect));
    }
    sites
        .iter()
        .enumerate()
        .fold(router, |router, (place, site)| router.nest(&format!("/{}", site.path), of_site(place)))
}

/// All installations, and the place of the one that a request is for.
type Here = (Sites, usize);

fn pages_of_one() -> Router<Here> {
    let mut router = Router::new().route("/", get(async |uri| home(&uri, "queues")));
    for page in Page::ALL {
        let methods = get(move |State(here), uri, headers| show(here, page, uri, headers))
            .post(move |State(here), uri, form| submit(here, page, uri, form));
        router = router.route(&format!("/{}", page.path()), methods);
    }
    for (path, media_type, content) in ASSETS {
        router = router.route(path, get(([(CONTENT_TYPE, media_type)], content)));
    }
    router.route_layer(middleware::from_fn(guard))
}

/// From `/admin/jobs`, the relative address of a page is `./jobs/queues`.
fn home(OriginalUri(uri): &OriginalUri, page: &str) -> Redirect {
    match uri.path().rsplit('/').next().unwrap_or_default() {
        "" => Redirect::to(page),
        mount => Redirect::to(&format!("./{mount}/{page}")),
    }
}

/// Whoever opens a page gets it as it is now. Refreshes share what was last read.
async fn show((sites, place): Here, page: Page, uri: Uri, headers: HeaderMap) -> Response {
    let site = &sites[place];
    let (params, notice) = read_query(&uri);
    let address = params.link(page.path(), &[]);
    if !headers.contains_key("evenkeel-refresh") {
        site.pages.forget(&address);
    }
    let visit = Visit { sites: &sites, site, params: &params, refusal: None };
    let content = site.pages.get(&address, pages::read(page, &visit)).await;
    let content = content
        .unwrap_or_else(|fault| Content { may_recover: fault.status != StatusCode::BAD_REQUEST, ..fault.into() });
    respond(&sites, site, page, content, notice)
}

async fn submit((sites, place): Here, page: Page, uri: Uri, form: Bytes) -> Response {
    let site = &sites[place];
    if site.is_read_only {
        let fault = Fault::new(StatusCode::FORBIDDEN, "this dashboard is read-only");
        return respond(&sites, site, page, fault.into(), None);
    }
    let ((params, _), form) = (read_query(&uri), Form::parse(&form));
    let changed = change::make(site, page, &params, &form).await;
    site.forget_readings();
    match changed {
        Ok(Done::Gone(code)) => Redirect::to(&link(page.section().path(), &[("done", code)])).into_response(),
        Ok(done) => Redirect::to(&params.link(page.path(), &[("done", &done.code())])).into_response(),
        Err(fault) if !page.has_forms() => respond(&sites, site, page, fault.into(), None),
        Err(fault) => {
            let refusal = Refusal::new(form, &fault);
            let visit = Visit { sites: &sites, site, params: &params, refusal: Some(&refusal) };
            let content = match pages::read(page, &visit).await {
                Ok(content) => Content { status: fault.status, ..content },
                Err(_) => fault.into(),
            };
            respond(&sites, site, page, content, None)
        }
    }
}

/// The page's own fields, and the notice of the change that led to it.
fn read_query(uri: &Uri) -> (Params, Option<String>) {
    let mut params = Params::parse(uri.query().unwrap_or_default().as_bytes());
    let notice = params.take("done").and_then(|code| change::notice(&code));
    (params, notice)
}

#[derive(Template)]
#[template(path = "layout.html")]
struct Layout<'a> {
    content: Content,
    notice: Option<String>,
    /// The style and the text of each.
    banners: Vec<(&'static str, String)>,
    schema: &'a str,
    /// Empty if there is only one.
    installations: Vec<Choice>,
    is_read_only: bool,
    /// The path and title of each, and whether the page belongs to it.
    sections: [(&'static str, &'static str, bool); Page::SECTIONS.len()],
}

fn respond(sites: &Sites, site: &Site, page: Page, content: Content, notice: Option<String>) -> Response {
    let status = content.status;
    let sections = Page::SECTIONS.map(|(section, title)| (section.path(), title, section == page.section()));
    let (banners, schema) = (site.bulk_changes.banners(), site.client.schema());
    let installation = |other: &Site| Choice {
        label: other.client.name().to_owned(),
        value: format!("../{}/{}", other.path, page.section().path()),
        is_chosen: other.path == site.path,
    };
    let installations = sites.iter().filter(|_| sites.are_several()).map(installation).collect();
    match (Layout { content, notice, banners, schema, installations, is_read_only: site.is_read_only, sections })
        .render()
    {
        Ok(html) => (status, Html(html)).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}
