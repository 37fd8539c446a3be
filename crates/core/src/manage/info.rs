use std::{
    fmt,
    time::{Duration, SystemTime},
};

use serde::Deserialize;

use crate::{Error, JobId, json};

/// Where a job is in its life.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum JobState {
    /// It waits for a time: its delay, a backoff or a snooze.
    Scheduled,
    /// It waits for its group's turn and a slot.
    Ready,
    /// It is claimed, and counts against its group's limit.
    Running,
    /// An attempt succeeded.
    Succeeded,
    /// Its last attempt failed, or its handler gave up.
    Dead,
    /// It was cancelled.
    Cancelled,
}

impl JobState {
    /// The word for the state in SQL and in metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Scheduled => "scheduled",
            Self::Ready => "ready",
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Dead => "dead",
            Self::Cancelled => "cancelled",
        }
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A stored job, as it was when it was read.
#[derive(Debug, Clone, Deserialize)]
pub struct JobInfo {
    id: JobId,
    queue: String,
    kind: String,
    group: Option<String>,
    state: JobState,
    priority: i16,
    attempt: u32,
    payload: String,
    output: Option<String>,
    created_at: Micros,
    run_at: Micros,
    started_at: Option<Micros>,
    finished_at: Option<Micros>,
    failures: Vec<Failure>,
}

impl JobInfo {
    /// The job's id.
    pub fn id(&self) -> JobId {
        self.id
    }

    /// The name of its queue.
    pub fn queue(&self) -> &str {
        &self.queue
    }

    /// The name of its kind, as it is stored.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The key of its group.
    pub fn group(&self) -> Option<&str> {
        self.group.as_deref()
    }

    /// Its state.
    pub fn state(&self) -> JobState {
        self.state
    }

    /// Its priority within its group.
    pub fn priority(&self) -> i16 {
        self.priority
    }

    /// How many attempts it has used, counting one that runs.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// Its payload as `T`.
    pub fn payload<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        json::decode("payload", &self.payload)
    }

    /// What its handler returned, as `T`, if it has succeeded with an output.
    pub fn output<'a, T: Deserialize<'a>>(&'a self) -> Result<Option<T>, Error> {
        self.output.as_deref().map(|output| json::decode("output", output)).transpose()
    }

    /// When it was enqueued.
    pub fn created_at(&self) -> SystemTime {
        self.created_at.into()
    }

    /// The earliest time for its next attempt, or for its latest if it no longer waits.
    pub fn run_at(&self) -> SystemTime {
        self.run_at.into()
    }

    /// When the attempt that runs, or that finished it, was claimed.
    pub fn started_at(&self) -> Option<SystemTime> {
        self.started_at.map(Into::into)
    }

    /// When it succeeded, died or was cancelled.
    pub fn finished_at(&self) -> Option<SystemTime> {
        self.finished_at.map(Into::into)
    }

    /// Its failed attempts, oldest first.
    pub fn failures(&self) -> &[Failure] {
        &self.failures
    }
}

/// One failed attempt.
#[derive(Debug, Clone, Deserialize)]
pub struct Failure {
    attempt: u32,
    failed_at: Micros,
    error: String,
}

impl Failure {
    /// The attempt's number, from 1.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// When it was recorded.
    pub fn failed_at(&self) -> SystemTime {
        self.failed_at.into()
    }

    /// The error, with its causes.
    pub fn error(&self) -> &str {
        &self.error
    }
}

/// A time in microseconds since 1970.
#[derive(Debug, Clone, Copy, Deserialize)]
struct Micros(u64);

impl From<Micros> for SystemTime {
    fn from(time: Micros) -> Self {
        Self::UNIX_EPOCH + Duration::from_micros(time.0)
    }
}
