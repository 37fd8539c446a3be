//! Jobs as the rows of a table.

use evenkeel_core::{JobId, JobInfo, JobState, Page};

use crate::{
    parts::{Cell, Table},
    text,
};

const COLUMNS: &[&str] = &["Job", "State", "Kind", "Group", "Queue", "Attempts", "Created"];
const ERROR_CHARS: usize = 60;

pub(super) fn table(page: &Page<JobInfo, JobId>, sought_error: Option<&str>) -> Table {
    let row = |job: &JobInfo| {
        vec![
            Cell::job(job.id()),
            Cell::state(job.state()),
            Cell::text(job.kind()).note(error(job, sought_error)),
            Cell::group(job.queue(), job.group()),
            Cell::queue(job.queue()),
            Cell::text(job.attempts(" of ")),
            Cell::time(job.created_at()),
        ]
    };
    let when_empty = match page.cursor() {
        Some(_) => "None among the jobs searched so far. Older ones may match.",
        None => "No jobs match.",
    };
    Table::new(COLUMNS, page.items().iter().map(row).collect(), when_empty)
}

/// The error that a search has found the job by, or else its latest.
fn error(job: &JobInfo, sought: Option<&str>) -> Option<String> {
    let found = job.failures().iter().rev().find_map(|failure| {
        Some(format!("Attempt {}: {}", failure.attempt(), text::excerpt(failure.error(), sought?, ERROR_CHARS)?))
    });
    let latest = job.failures().last().filter(|_| job.state() != JobState::Succeeded);
    found.or_else(|| Some(text::shorten(latest?.error(), ERROR_CHARS)))
}
