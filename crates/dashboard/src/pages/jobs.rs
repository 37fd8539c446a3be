use std::time::Duration;

use askama::Template;
use axum::http::StatusCode;
use evenkeel_core::JobState;

use super::{job_table::table, question};
use crate::{
    bulk::Verb,
    content::Content,
    fault::Fault,
    filter::job_filter,
    parts::{Choice, Table},
    text,
    visit::Visit,
};

/// The name, label and placeholder of each.
const FIELDS: [(&str, &str, &str); 8] = [
    ("group", "Group", ""),
    ("queue", "Queue", ""),
    ("kind", "Kind", ""),
    ("error", "Error contains", ""),
    ("payload", "Payload contains", r#"{"report": 7}"#),
    ("id", "Id", ""),
    ("parent", "Parent", ""),
    ("worker", "Worker's id", ""),
];
const JOBS_ON_A_PAGE: usize = 50;
const LIST_TIME: Duration = Duration::from_millis(300);
const COUNT_TIME: Duration = Duration::from_millis(150);

#[derive(Template)]
#[template(path = "jobs.html")]
struct JobsPage {
    fields: [Field; 8],
    state: String,
    states: Vec<Choice>,
    /// Or what is wrong with the filter.
    found: Result<Found, String>,
    refusal: Option<String>,
}

struct Field {
    name: &'static str,
    label: &'static str,
    example: &'static str,
    value: String,
}

struct Found {
    count: String,
    table: Table,
    /// What could be done to all of them.
    offer: Option<Verb>,
}

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let params = visit.params;
    let found = match params.get("ask") {
        Some(action) if !visit.site.is_read_only => match question::read(visit, action).await {
            Ok(question) => return Ok(question),
            Err(fault) => Err(fault),
        },
        _ => find(visit).await,
    };
    let found = match found {
        Err(fault) if fault.status == StatusCode::BAD_REQUEST => Err(text::sentence(&fault.message)),
        found => Ok(found?),
    };
    let status = if found.is_ok() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
    let state = params.text("state");
    let states = [""].into_iter().chain(JobState::ALL.iter().map(|state| state.as_str())).map(|word| Choice {
        label: if word.is_empty() { "all" } else { word }.to_owned(),
        value: params.link("jobs", &[("state", word), ("after", ""), ("ask", "")]),
        is_chosen: word == state,
    });
    let fields = FIELDS.map(|(name, label, example)| Field { name, label, example, value: params.text(name) });
    let refusal = visit.refusal.map(|refusal| refusal.message.clone());
    let page = JobsPage { fields, states: states.collect(), state, found, refusal };
    Ok(Content { status, ..Content::new("Jobs", &page)? })
}

async fn find(visit: &Visit<'_>) -> Result<Found, Fault> {
    let params = visit.params;
    let jobs = job_filter(&visit.site.client, params)?;
    let after = params.get("after").map(|_| params.job_id("after")).transpose()?;
    let page = jobs.list().after(after).limit(JOBS_ON_A_PAGE).time_limit(LIST_TIME).await?;
    let counted = jobs.count().time_limit(COUNT_TIME).await?;

    // Only within one state, so that the list is of the jobs that would be changed.
    let offer = match params.get("state").and_then(|state| state.parse::<JobState>().ok()) {
        None | Some(JobState::Succeeded) => None,
        Some(state) if state.is_finished() => Some(Verb::Retry),
        Some(_) => Some(Verb::Cancel),
    };
    let next = page.cursor().map(|id| params.link("jobs", &[("after", &id.to_string())]));
    Ok(Found {
        count: if counted.is_exact() { "" } else { "At least " }.to_owned() + &text::plural(counted.get(), "job"),
        table: table(&page, params.get("error")).more("Older jobs", next),
        offer: offer.filter(|_| !visit.site.is_read_only && !page.items().is_empty()),
    })
}
