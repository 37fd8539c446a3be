use std::time::SystemTime;

use evenkeel_core::{JobFilter, JobId, JobState};
use serde_json::value::RawValue;

use crate::{
    app::App,
    failure::{Failure, Result},
    guard::{IfNew, known_group, known_queue},
    parse,
};

/// A job must meet every condition, with any of the values of one that is given several times.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Filter", about = None, long_about = None)]
pub(super) struct Filter {
    /// In this queue
    #[arg(long, short)]
    queue: Vec<String>,
    /// Of this kind
    #[arg(long, short)]
    kind: Vec<String>,
    /// Of this group
    #[arg(long, short, value_parser = parse::key, value_name = "KEY", allow_negative_numbers = true)]
    group: Vec<String>,
    /// Without a group
    #[arg(long)]
    ungrouped: bool,
    /// With this sequence key
    #[arg(long, value_parser = parse::key, value_name = "KEY")]
    sequence: Vec<String>,
    /// The children of this job
    #[arg(long, value_parser = parse::job_id, value_name = "ID")]
    parent: Option<JobId>,
    /// Running on the worker with this id, as `worker list` shows it
    #[arg(long, value_name = "ID")]
    worker: Option<i64>,
    /// Scheduled, suspended, ready, running, succeeded, dead or cancelled, or several with commas
    #[arg(long, short, value_delimiter = ',')]
    state: Vec<JobState>,
    /// Enqueued at this time or later, such as `2h ago`, `yesterday` or `2031-05-17 03:00`
    #[arg(long, value_parser = parse::past, value_name = "TIME", allow_hyphen_values = true)]
    created_since: Option<SystemTime>,
    /// Enqueued before this time
    #[arg(long, value_parser = parse::past, value_name = "TIME", allow_hyphen_values = true)]
    created_before: Option<SystemTime>,
    /// Finished at this time or later
    #[arg(long, value_parser = parse::past, value_name = "TIME", allow_hyphen_values = true)]
    finished_since: Option<SystemTime>,
    /// Finished before this time
    #[arg(long, value_parser = parse::past, value_name = "TIME", allow_hyphen_values = true)]
    finished_before: Option<SystemTime>,
    /// With a payload that contains this JSON, such as '{"report": 7}'
    #[arg(long, value_name = "JSON")]
    payload: Option<String>,
    /// With a failure whose error has this text in it, in any letter case
    #[arg(long, value_name = "TEXT")]
    error: Option<String>,
}

impl Filter {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) async fn jobs(&self, app: &App) -> Result<JobFilter> {
        for queue in &self.queue {
            known_queue(app, queue, IfNew::Refuse).await?;
        }
        let mut jobs = app.client.jobs();
        jobs = self.queue.iter().fold(jobs, JobFilter::queue);
        jobs = self.kind.iter().fold(jobs, JobFilter::kind);
        jobs = self.group.iter().fold(jobs, JobFilter::group);
        jobs = self.sequence.iter().fold(jobs, JobFilter::sequence);
        jobs = self.parent.into_iter().fold(jobs, JobFilter::parent);
        jobs = self.worker.into_iter().fold(jobs, JobFilter::worker);
        jobs = self.state.iter().copied().fold(jobs, JobFilter::state);
        jobs = self.created_since.into_iter().fold(jobs, JobFilter::created_since);
        jobs = self.created_before.into_iter().fold(jobs, JobFilter::created_before);
        jobs = self.finished_since.into_iter().fold(jobs, JobFilter::finished_since);
        jobs = self.finished_before.into_iter().fold(jobs, JobFilter::finished_before);
        jobs = self.error.iter().fold(jobs, JobFilter::error_contains);
        if self.ungrouped {
            jobs = jobs.ungrouped();
        }
        if let Some(part) = &self.payload {
            let part = serde_json::from_str::<&RawValue>(part);
            jobs =
                jobs.payload_contains(part.map_err(|fault| Failure::usage(format!("--payload is not JSON: {fault}")))?);
        }
        Ok(jobs)
    }

    /// For when nothing matched.
    pub(super) async fn check_groups(&self, app: &App) -> Result {
        for group in &self.group {
            known_group(app, None, group, IfNew::Refuse).await?;
        }
        Ok(())
    }
}
