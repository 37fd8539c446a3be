use std::time::Duration;

use evenkeel_core::NewJob;

use super::uses::Uses;
use crate::{
    app::App,
    failure::Result,
    guard::{IfNew, known_group, known_queue},
    parse,
};

/// What a new job has besides its kind and its payload.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct Options {
    /// The job's queue
    #[arg(long, short, default_value = "default")]
    pub(super) queue: String,
    /// The job's group. It is never read from the payload
    #[arg(long, short, value_parser = parse::key, value_name = "KEY", allow_negative_numbers = true)]
    pub(crate) group: Option<String>,
    /// Run it after the earlier jobs of its group that have this key
    #[arg(long, value_parser = parse::key, value_name = "KEY")]
    pub(super) sequence: Option<String>,
    /// Add it only if no job of its kind and group waits with this key
    #[arg(long, value_parser = parse::key, value_name = "KEY")]
    pub(super) unique_key: Option<String>,
    /// The resources that it uses besides its type's, such as `[{"resource": "tokens", "key": "acme", "cost": 900}]`
    #[arg(long, value_parser = Uses::parse, value_name = "JSON")]
    uses: Option<Uses>,
    /// Put it ahead of its group's jobs of a lower priority
    #[arg(long, allow_negative_numbers = true)]
    pub(super) priority: Option<i16>,
    /// Start it no sooner than this long after it is enqueued
    #[arg(long, value_parser = parse::duration, value_name = "DURATION")]
    pub(super) delay: Option<Duration>,
    /// Its attempts, in place of its kind's
    #[arg(long, value_name = "ATTEMPTS")]
    pub(super) max_attempts: Option<u32>,
    /// Its timeout, in place of its kind's
    #[arg(long, value_parser = parse::duration, value_name = "DURATION")]
    pub(super) timeout: Option<Duration>,
    /// Accept a queue that has neither jobs nor settings, or a key that looks misspelt
    #[arg(long)]
    pub(super) create: bool,
}

impl Options {
    pub(crate) fn job(&self, kind: &str, payload: &str) -> NewJob {
        self.job_in(&self.queue, kind, payload, None)
    }

    /// `uses` take the place of the flag's.
    pub(super) fn job_in(&self, queue: &str, kind: &str, payload: &str, uses: Option<&Uses>) -> NewJob {
        let mut job = NewJob::from_json(kind, queue, payload);
        job = job.group(&self.group).sequence(&self.sequence).unique_key(&self.unique_key);
        job = uses.or(self.uses.as_ref()).into_iter().fold(job, |job, uses| uses.add_to(job));
        job = self.priority.into_iter().fold(job, NewJob::priority);
        job = self.delay.into_iter().fold(job, NewJob::delay);
        job = self.max_attempts.into_iter().fold(job, NewJob::max_attempts);
        self.timeout.into_iter().fold(job, NewJob::timeout)
    }

    pub(crate) async fn check_names(&self, app: &App) -> Result {
        let if_new = IfNew::create(self.create);
        known_queue(app, &self.queue, if_new).await?;
        match &self.group {
            Some(group) => known_group(app, Some(&self.queue), group, if_new).await.map(drop),
            None => Ok(()),
        }
    }
}
