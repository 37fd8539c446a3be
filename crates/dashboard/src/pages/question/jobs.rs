//! Before the jobs that match a filter are retried, cancelled or edited.

use std::time::Duration;

use askama::Template;
use evenkeel_core::JobState;

use super::{
    Answer,
    draft::{self, Draft},
};
use crate::{
    bulk::{JobsChange, Verb, ids},
    content::Content,
    fault::Fault,
    filter::job_filter,
    page::Page,
    pages::{job_table, jobs},
    parts::{Field, Table},
    text,
    visit::Visit,
};

const SEARCH_TIME: Duration = Duration::from_secs(5);
const JOBS_SHOWN: usize = 10;

#[derive(Template)]
#[template(path = "question/jobs.html")]
struct QuestionPage {
    change: JobsChange,
    count: String,
    is_empty: bool,
    is_complete: bool,
    answer: Answer,
    first_jobs: Table,
}

pub(super) async fn draft(visit: &Visit<'_>) -> Result<Draft, Fault> {
    let state: JobState = visit.params.require("state")?.parse()?;
    if !state.is_waiting() {
        return Err(Fault::invalid(format!("only jobs that wait can be edited, and the filter asks for {state} ones")));
    }
    let filter = job_filter(&visit.site.client, visit.params)?;
    let typed = draft::typed(visit);
    let fields = Field::of_edit(typed, "to").into_iter().filter(|field| field.name != "delay" || state.has_run_at());
    Ok(Draft {
        page: Page::Jobs,
        action: Verb::Edit.action(),
        title: "Edit jobs",
        lead: format!("{}: {filter}.", jobs::count(&filter).await?),
        fields: fields.collect(),
        hint: "What you leave empty stays as it is. An edit that changes the queue can change nothing else.",
    })
}

pub(super) async fn ask(visit: &Visit<'_>, verb: Verb) -> Result<Content, Fault> {
    let (client, params) = (&visit.site.client, visit.params);
    let change = JobsChange::read(visit.site, verb, params, params).await?;
    let found = change.of_all().preview().up_to(ids::MOST_JOBS).time_limit(SEARCH_TIME).await?;
    let (ids, jobs) = ids::write(found.ids());
    let first_jobs = client.jobs().ids(found.ids().iter().copied().take(JOBS_SHOWN)).list().await?;
    let count = text::plural(jobs as u64, "job");
    let page = QuestionPage {
        change,
        is_empty: jobs == 0,
        is_complete: found.is_complete() && jobs == found.ids().len(),
        answer: Answer::new(Page::Jobs, params, verb.action(), format!("{} {count}", verb.action())).with("jobs", ids),
        first_jobs: job_table::table(&first_jobs, params.get("error")),
        count,
    };
    Content::new(format!("{} {}?", verb.label(), page.count), &page)
}
