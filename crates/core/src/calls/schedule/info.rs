use std::time::{Duration, SystemTime};

use serde::Deserialize;

use super::{MissedTicks, Overlap};
use crate::{Error, JobId, types::json};

/// A schedule, as it was when it was read.
#[derive(Debug, Clone, Deserialize)]
pub struct ScheduleInfo {
    name: String,
    group: Option<String>,
    declared: bool,
    cron: Option<String>,
    time_zone: Option<String>,
    every_ms: Option<u64>,
    missed_ticks: MissedTicks,
    overlap: Overlap,
    queue: String,
    kind: String,
    priority: i16,
    payload: String,
    next_tick: Option<u64>,
    last_tick: Option<u64>,
    last_job_id: Option<JobId>,
    error: Option<String>,
}

impl ScheduleInfo {
    /// Its name, which is unique within its group.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The key of its job's group.
    pub fn group(&self) -> Option<&str> {
        self.group.as_deref()
    }

    /// Whether a worker declares it in code. Otherwise it is stored.
    pub fn is_declared(&self) -> bool {
        self.declared
    }

    /// Its cron expression as it was given, unless it has an interval.
    pub fn cron(&self) -> Option<&str> {
        self.cron.as_deref()
    }

    /// The IANA name of its cron expression's time zone.
    pub fn time_zone(&self) -> Option<&str> {
        self.time_zone.as_deref()
    }

    /// Its interval, unless it has a cron expression.
    pub fn every(&self) -> Option<Duration> {
        self.every_ms.map(Duration::from_millis)
    }

    /// What becomes of its missed ticks.
    pub fn missed_ticks(&self) -> MissedTicks {
        self.missed_ticks
    }

    /// What a tick does while its last job has not finished.
    pub fn overlap(&self) -> Overlap {
        self.overlap
    }

    /// The name of its job's queue.
    pub fn queue(&self) -> &str {
        &self.queue
    }

    /// The name of its job's kind.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Its job's priority.
    pub fn priority(&self) -> i16 {
        self.priority
    }

    /// Its job's payload as `T`.
    pub fn payload<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        json::decode("payload", &self.payload)
    }

    /// Its next tick, which is in the past if no worker has acted on it. `None` while there is an
    /// [`error`](Self::error), and for a moment after it is declared.
    pub fn next_tick(&self) -> Option<SystemTime> {
        self.next_tick.and_then(from_micros)
    }

    /// The latest tick that got a job.
    pub fn last_tick(&self) -> Option<SystemTime> {
        self.last_tick.and_then(from_micros)
    }

    /// The job of that tick, which may since have been purged.
    pub fn last_job_id(&self) -> Option<JobId> {
        self.last_job_id
    }

    /// Why a tick that is due has no job. Workers go on trying.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }
}

fn from_micros(micros: u64) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_micros(micros))
}
