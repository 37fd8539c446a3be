//! The form that asks for what a question needs to know. It changes nothing.

use askama::Template;
use axum::http::StatusCode;

use crate::{content::Content, fault::Fault, page::Page, params::Params, parts::Field, text, visit::Visit};

pub(super) struct Draft {
    pub(super) page: Page,
    pub(super) action: &'static str,
    pub(super) title: &'static str,
    /// Says what the change is about.
    pub(super) lead: String,
    pub(super) fields: Vec<Field>,
    pub(super) hint: &'static str,
}

#[derive(Template)]
#[template(path = "question/draft.html")]
struct DraftPage {
    draft: Draft,
    origin: Params,
    back: String,
    error: Option<String>,
}

/// What the draft's fields hold: what a refused answer has sent, or else what the address has.
pub(super) fn typed<'a>(visit: &Visit<'a>) -> &'a Params {
    visit.refusal.map_or(visit.params, |refusal| &refusal.form.fields)
}

/// The question once the draft is filled in well. Until then the draft, with what is wrong with it.
pub(super) async fn lead_to(
    question: impl Future<Output = Result<Content, Fault>>,
    visit: &Visit<'_>,
    draft: impl Future<Output = Result<Draft, Fault>>,
) -> Result<Content, Fault> {
    let (status, error) = match visit.refusal {
        Some(refusal) => (StatusCode::BAD_REQUEST, Some(refusal.message.clone())),
        None if visit.params.get("filled").is_none() => (StatusCode::OK, None),
        None => match question.await {
            Err(fault) if fault.status.is_client_error() => (fault.status, Some(text::sentence(&fault.message))),
            question => return question,
        },
    };
    let (draft, origin) = (draft.await?, super::origin(visit.params));
    let page = DraftPage { back: origin.link(draft.page.path(), &[]), draft, origin, error };
    Ok(Content { status, ..Content::new(page.draft.title, &page)? })
}
