//! The addresses that others may link to, found by following every link and reading every form.

use std::{collections::BTreeSet, time::Duration};

use evenkeel::NewJob;
use evenkeel_tests::{Fixture, surface};

use crate::dashboard::common::{Site, enqueue};

#[tokio::test]
async fn the_routes_are_as_recorded() {
    let fixture = Fixture::new().await;
    let client = &fixture.client;
    // Between them, these bring up every button.
    client.job(enqueue(&fixture, "acme").await).cancel().await.unwrap();
    let later = NewJob::from_json("work", "held", "{}").group("acme").delay(Duration::from_secs(3600));
    client.enqueue_many([later]).await.unwrap();
    client.queue("held").pause().await.unwrap();
    client.queue("held").group("acme").pause().await.unwrap();
    client.resource("host").key("acme").pause().await.unwrap();
    client.resource("held").change().pause().await.unwrap();
    client.resource("held").key("acme").set_concurrency(1).await.unwrap();
    let worker = fixture.node().builder().start().await.unwrap();
    let site = Site::of(client).await;

    let mut routes = BTreeSet::new();
    // No link leads to a question that needs input.
    let edit = "/jobs?state=scheduled&ask=edit&filled=yes&priority=1&delay=1h";
    let kinds = "/queue?queue=held&ask=move&filled=yes&kinds=work&to=new&create=yes";
    let edit_queue = "/jobs?state=scheduled&ask=edit&filled=yes&to=new&create=yes";
    let starts = ["/", "/metrics", edit, edit_queue, kinds];
    let (mut visited, mut unvisited) = (BTreeSet::new(), starts.map(str::to_owned).to_vec());
    while let Some(address) = unvisited.pop() {
        if !visited.insert(address.clone()) {
            continue;
        }
        let (path, query) = address.split_once('?').unwrap_or((&address, ""));
        routes.insert(format!("{path} GET"));
        routes.extend(form_urlencoded::parse(query.as_bytes()).map(|(name, _)| format!("{path} GET ?{name}")));

        let page = site.get(&address).await;
        if page.status == 303 {
            unvisited.push(format!("/{}", page.header("location")));
            continue;
        }
        let html = &page.shows(200, "").body;
        let links = attributes(html, "href").chain(attributes(html, "src")).filter(|link| !link.starts_with('#'));
        unvisited.extend(links.map(|link| format!("/{}", link.replace("&#38;", "&"))));
        let asks = attributes(html, "name=\"ask\" value").filter(|_| !query.contains("ask="));
        unvisited.extend(asks.map(|action| format!("{address}&ask={action}")));
        for form in html.split("<form").skip(1).filter_map(|rest| rest.split("</form>").next()) {
            let method = if attributes(form, "method").next() == Some("post") { "POST " } else { "GET ?" };
            routes.extend(fields(form).map(|field| format!("{path} {method}{field}")));
        }
    }
    worker.shutdown().await.unwrap();
    surface::compare("routes.txt", &routes.into_iter().map(|route| route + "\n").collect::<String>());
}

/// The name of each, with its value if that says what the form does.
fn fields(form: &str) -> impl Iterator<Item = String> {
    form.split('<').filter_map(|tag| match attributes(tag, "name").next()? {
        name @ ("action" | "setting") => Some(format!("{name}={}", attributes(tag, "value").next()?)),
        name => Some(name.to_owned()),
    })
}

fn attributes<'a>(html: &'a str, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let values: Vec<_> = html.split(&format!(" {name}=\"")).skip(1).filter_map(|rest| rest.split('"').next()).collect();
    values.into_iter()
}
