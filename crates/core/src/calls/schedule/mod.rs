//! Jobs that recur.
//!
//! The database keeps each schedule's place and tells the time. Workers work out the ticks (`plan.rs`).

mod cron;
mod handle;
mod info;
mod list;
pub(crate) mod plan;
mod set;
mod skipped;
mod timing;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use handle::{RemoveSchedule, ScheduleHandle};
pub use info::ScheduleInfo;
pub use list::ListSchedules;
pub use set::SetSchedule;
pub use timing::Timing;

use crate::{
    Error, NewJob,
    types::{options::Options, validate},
};

/// A job that is enqueued at each tick of a [`Timing`]: once, however many workers there are.
///
/// Declare it on a worker's builder, or store it with [`Client::set_schedule`](crate::Client::set_schedule).
/// It is known by its name together with its job's group, so each tenant can have its own `"digest"`.
///
/// ```
/// # use evenkeel_core::{Client, Error, Job, MissedTicks, Overlap, Schedule, Timing};
/// # async fn example(client: Client, digest: impl Job) -> Result<(), Error> {
/// let mornings = Timing::cron("0 9 * * mon-fri", "Europe/Berlin")?;
/// let schedule = Schedule::new("digest", mornings, digest).overlap(Overlap::Skip).missed_ticks(MissedTicks::Skip);
/// client.set_schedule(schedule).await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use = "a schedule ticks only once it is stored or declared"]
pub struct Schedule {
    name: String,
    timing: Timing,
    job: NewJob,
    missed_ticks: MissedTicks,
    overlap: Overlap,
}

/// What becomes of ticks that passed while no worker could act on them, as in an outage.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MissedTicks {
    /// The latest gets a job, however late, and the others none.
    #[default]
    Latest,
    /// Each gets a job, oldest first.
    All,
    /// None gets a job, but for the latest if it is less than a minute late.
    Skip,
}

/// What a tick does while the job of an earlier one has not finished.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Overlap {
    /// It gets a job all the same.
    #[default]
    Allow,
    /// It gets no job while the schedule's last one is scheduled, ready or running. So of missed ticks, at
    /// most the latest gets one.
    Skip,
}

impl Schedule {
    /// A schedule for a job, or for a [`NewJob`] with options. A job's delay counts from when its tick enqueues it.
    ///
    /// Whatever is wrong with the name or the job is reported when the schedule is stored, or its worker starts.
    pub fn new(name: impl Into<String>, timing: Timing, job: impl Into<NewJob>) -> Self {
        Self {
            name: name.into(),
            timing,
            job: job.into(),
            missed_ticks: MissedTicks::default(),
            overlap: Overlap::default(),
        }
    }

    /// What becomes of missed ticks. By default the latest gets a job.
    pub fn missed_ticks(mut self, missed_ticks: MissedTicks) -> Self {
        self.missed_ticks = missed_ticks;
        self
    }

    /// What a tick does while the last job has not finished. By default it gets a job all the same.
    pub fn overlap(mut self, overlap: Overlap) -> Self {
        self.overlap = overlap;
        self
    }

    /// Validates the schedule, and returns it as `_put_schedule` takes it.
    pub(crate) fn into_definition(self) -> Result<Value, Error> {
        validate::name("schedule", &self.name)?;
        let in_context = |fault: Error| fault.while_trying(format_args!("set the schedule {:?}", self.name));
        if self.job.has_prerequisites() {
            return Err(in_context(Error::invalid(
                "its job runs `after` other jobs, which later ticks would not find",
            )));
        }
        let has_fixed_deadline = self.job.has_fixed_deadline();
        // Ticks outlive the trace of whoever sets the schedule, so they inherit nothing.
        let job = self.job.into_row(&Options::default()).map_err(in_context)?;
        if job.run_at.is_some() {
            return Err(in_context(Error::invalid("its job has a `run_at`, but the ticks say when it runs")));
        }
        if has_fixed_deadline {
            return Err(in_context(Error::invalid(
                "its job has a `deadline`, which later ticks would miss: use `deadline_after`",
            )));
        }
        let timing = self.timing.to_columns();
        Ok(json!({
            "group_key": job.group_key,
            "name": self.name,
            "cron": timing.cron,
            "time_zone": timing.time_zone,
            "every_ms": timing.every_ms,
            "missed_ticks": self.missed_ticks,
            "overlap": self.overlap,
            "queue": job.queue,
            "kind": job.kind,
            "priority": job.priority,
            "delay_seconds": job.delay,
            "options": job.options,
            "payload": job.payload,
        }))
    }
}
