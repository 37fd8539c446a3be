use std::time::Duration;

use askama::Template;
use axum::http::StatusCode;
use evenkeel_core::{JobFilter, JobState};

use super::{job_table::table, question};
use crate::{
    bulk::Verb,
    content::Content,
    fault::Fault,
    filter::job_filter,
    page::Page,
    parts::{Choice, Field, Input, Table},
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

struct Found {
    count: String,
    table: Table,
    /// What could be done to all of them.
    offers: &'static [Verb],
}

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let params = visit.params;
    let found = match question::read(Page::Jobs, visit).await {
        Some(Ok(question)) => return Ok(question),
        Some(Err(fault)) => Err(fault),
        None => find(visit).await,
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
    let fields = FIELDS.map(|(name, label, example)| Field::new(params, name, label, Input::Line(example)));
    let refusal = visit.refusal.map(|refusal| refusal.message.clone());
    let page = JobsPage { fields, states: states.collect(), state, found, refusal };
    Ok(Content { status, ..Content::new("Jobs", &page)? })
}

async fn find(visit: &Visit<'_>) -> Result<Found, Fault> {
    let params = visit.params;
    let jobs = job_filter(&visit.site.client, params)?;
    let after = params.get("after").map(|_| params.job_id("after")).transpose()?;
    let page = jobs.list().after(after).limit(JOBS_ON_A_PAGE).time_limit(LIST_TIME).await?;

    // Only within one state, so that the list is of the jobs that would be changed.
    let offers: &[Verb] = match params.get("state").and_then(|state| state.parse::<JobState>().ok()) {
        _ if visit.site.is_read_only || page.items().is_empty() => &[],
        None | Some(JobState::Succeeded) => &[],
        Some(state) if state.is_finished() => &[Verb::Retry],
        Some(state) if state.is_waiting() => &[Verb::Edit, Verb::Cancel],
        Some(_) => &[Verb::Cancel],
    };
    let next = page.cursor().map(|id| params.link("jobs", &[("after", &id.to_string())]));
    Ok(Found { count: count(&jobs).await?, table: table(&page, params.get("error")).more("Older jobs", next), offers })
}

/// `3 jobs`, or `At least 10,000 jobs` if counting takes too long.
pub(super) async fn count(jobs: &JobFilter) -> Result<String, Fault> {
    let counted = jobs.count().time_limit(COUNT_TIME).await?;
    Ok(if counted.is_exact() { "" } else { "At least " }.to_owned() + &text::plural(counted.get(), "job"))
}
