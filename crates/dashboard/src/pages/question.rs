//! The question before many jobs are changed. It has no field and is never refreshed, so it says what its form does.

use std::time::{Duration, SystemTime};

use askama::Template;

use super::job_table;
use crate::{
    bulk::{Verb, ids},
    content::Content,
    fault::Fault,
    filter::job_filter,
    parts::Table,
    text,
    visit::Visit,
};

const SEARCH_TIME: Duration = Duration::from_secs(5);
const JOBS_SHOWN: usize = 10;

#[derive(Template)]
#[template(path = "question.html")]
struct QuestionPage {
    verb: Verb,
    count: String,
    filter: String,
    /// Empty if no job matches.
    ids: String,
    is_complete: bool,
    asked: u128,
    /// The address of the list that it came from.
    list: String,
    first_jobs: Table,
}

pub(super) async fn read(visit: &Visit<'_>, action: &str) -> Result<Content, Fault> {
    let (client, params) = (&visit.site.client, visit.params);
    let verb = Verb::of_action(action)?;
    params.require("state")?;
    let filter = job_filter(client, params)?;
    let found = verb.on(&filter).preview().up_to(ids::MOST_JOBS).time_limit(SEARCH_TIME).await?;
    let (ids, count) = ids::write(found.ids());
    let first_jobs = client.jobs().ids(found.ids().iter().copied().take(JOBS_SHOWN)).list().await?;
    let page = QuestionPage {
        verb,
        count: text::plural(count as u64, "job"),
        filter: filter.to_string(),
        ids,
        is_complete: found.is_complete() && count == found.ids().len(),
        asked: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos(),
        list: params.link("jobs", &[("ask", ""), ("after", "")]),
        first_jobs: job_table::table(&first_jobs, params.get("error")),
    };
    Content::new(format!("{} {}?", verb.label(), page.count), &page)
}
