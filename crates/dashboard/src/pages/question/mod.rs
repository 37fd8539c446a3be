//! The question before many jobs are changed. It has no field and is never refreshed, so it says what its form does.
//!
//! A change that needs input gets it on a page before the question, its draft. The address of a question is that of the
//! page that offers it, with `ask` and the draft's fields.

mod draft;
mod jobs;
mod kinds;
mod rescue;

use std::time::SystemTime;

use askama::Template;

use crate::{bulk::Verb, content::Content, fault::Fault, page::Page, params::Params, visit::Visit};

/// The fields of all drafts, which an answer sends on. No page that asks has a parameter of such a name.
const INPUTS: [&str; 5] = ["priority", "delay", "to", "create", "kinds"];

/// The question or draft that this visit is for, if it is for one.
pub(super) async fn read(page: Page, visit: &Visit<'_>) -> Option<Result<Content, Fault>> {
    if visit.site.is_read_only {
        return None;
    }
    // An answer that was refused goes back to its draft, if it has one.
    let action = visit.refusal.map_or(visit.params.get("ask"), |refusal| refusal.form.fields.get("action"))?;
    Some(match (page, action) {
        (Page::Jobs, "edit") => draft::lead_to(jobs::ask(visit, Verb::Edit), visit, jobs::draft(visit)).await,
        (Page::Queue, "move") => draft::lead_to(kinds::ask(visit), visit, async { kinds::draft(visit) }).await,
        _ if visit.refusal.is_some() => return None,
        (Page::Jobs, _) => async { jobs::ask(visit, Verb::of_action(action)?).await }.await,
        (Page::Workers, "rescue") => rescue::ask(visit).await,
        _ => Err(Fault::unknown_action(action)),
    })
}

/// The parameters of the page that has offered the question.
fn origin(params: &Params) -> Params {
    params.without(&INPUTS).without(&["ask", "filled", "after"])
}

/// The form that says yes, and the link that says no.
#[derive(Template)]
#[template(path = "question/answer.html")]
struct Answer {
    action: &'static str,
    /// What follows "Yes, ".
    deed: String,
    address: String,
    fields: Vec<(&'static str, String)>,
    back: String,
}

impl Answer {
    fn new(page: Page, params: &Params, action: &'static str, deed: String) -> Self {
        let address = origin(params).link(page.path(), &[]);
        let has_draft = params.get("filled").is_some();
        let back = if has_draft { params.link(page.path(), &[("filled", "")]) } else { address.clone() };
        let asked = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let inputs = INPUTS.into_iter().filter_map(|name| Some((name, params.get(name)?.to_owned())));
        let fields = [("asked", asked.to_string())].into_iter().chain(inputs).collect();
        Self { action, deed, address, fields, back }
    }

    fn with(mut self, name: &'static str, value: String) -> Self {
        self.fields.push((name, value));
        self
    }
}
