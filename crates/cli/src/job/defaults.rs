//! The flags of `job enqueue` that every job gets, unless its own line says otherwise.

use std::time::SystemTime;

use evenkeel_core::{JobId, NewJob};

use super::Options;
use crate::{failure::Result, parse};

#[derive(clap::Args)]
pub(super) struct Defaults {
    #[command(flatten)]
    pub(super) options: Options,
    /// Start it no sooner than this, such as `in 2h`, `tomorrow 9am` or `2031-05-17T03:00:00Z`
    #[arg(long, value_parser = parse::future, value_name = "TIME", conflicts_with = "delay")]
    run_at: Option<SystemTime>,
    /// Start no attempt after this time
    #[arg(long, value_parser = parse::future, value_name = "TIME")]
    deadline: Option<SystemTime>,
    /// Start it when these jobs have succeeded: an id, or several with commas
    #[arg(long, value_parser = parse::job_id, value_delimiter = ',', value_name = "ID")]
    after: Vec<JobId>,
    /// Start it when these jobs have finished, however they end
    #[arg(long, value_parser = parse::job_id, value_delimiter = ',', value_name = "ID")]
    after_finished: Vec<JobId>,
}

impl Defaults {
    pub(super) fn job(&self, line: &Options, kind: &str, payload: &str) -> Result<NewJob> {
        let job = self.run_at.into_iter().fold(self.options.job_for(line, kind, payload)?, NewJob::run_at);
        let job = job.after(self.after.iter().copied()).after_finished(self.after_finished.iter().copied());
        line.apply_to(self.deadline.into_iter().fold(job, NewJob::deadline))
    }
}
