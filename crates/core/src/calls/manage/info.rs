use std::{
    fmt,
    time::{Duration, SystemTime},
};

use jiff::Timestamp;
use serde::Deserialize;

use crate::{Error, JobId, JobState, Use, display::Fact, types::json};

/// A stored job, as it was when it was read.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// if let Some(job) = client.job(42).get().await? {
///     println!("{} is {}, with the output {:?}", job.kind(), job.state(), job.output::<String>()?);
///     for failure in job.failures() {
///         println!("attempt {}: {}", failure.attempt(), failure.error());
///     }
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Deserialize)]
pub struct JobInfo {
    id: JobId,
    queue: String,
    kind: String,
    group: Option<String>,
    sequence: Option<String>,
    uses: Vec<Use>,
    parent: Option<JobId>,
    state: JobState,
    priority: i16,
    attempt: u32,
    max_attempts: Option<u32>,
    snoozes: u64,
    unique_key: Option<String>,
    timeout: Option<u64>,
    deadline: Option<Micros>,
    worker: Option<String>,
    stopping: bool,
    payload: String,
    output: Option<String>,
    output_error: Option<String>,
    progress: Option<String>,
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

    /// The key of its sequence.
    pub fn sequence(&self) -> Option<&str> {
        self.sequence.as_deref()
    }

    /// The resources that it uses, by name and then by key. One that was stored without those of its type gets them
    /// when it is first claimed.
    pub fn uses(&self) -> &[Use] {
        &self.uses
    }

    /// The job whose handler enqueued it as a child.
    pub fn parent(&self) -> Option<JobId> {
        self.parent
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

    /// How many attempts it may use. That is unknown if it has no number of its own, is not running, and no worker
    /// has declared its kind.
    pub fn max_attempts(&self) -> Option<u32> {
        self.max_attempts
    }

    /// How often its handler has snoozed it, its group or a resource. Those runs use no attempt.
    pub fn snoozes(&self) -> u64 {
        self.snoozes
    }

    /// Its unique key, if it has one.
    pub fn unique_key(&self) -> Option<&str> {
        self.unique_key.as_deref()
    }

    /// The timeout that it was given in place of its kind's.
    pub fn timeout(&self) -> Option<Duration> {
        self.timeout.map(Duration::from_micros)
    }

    /// The time after which it does not start, if it has one.
    pub fn deadline(&self) -> Option<SystemTime> {
        self.deadline.map(Into::into)
    }

    /// The name of the worker that runs it. A fetched job has none.
    pub fn worker(&self) -> Option<&str> {
        self.worker.as_deref()
    }

    /// Whether it was cancelled or deleted while running, and has not stopped yet.
    pub fn is_stopping(&self) -> bool {
        self.stopping
    }

    /// Its payload as `T`.
    pub fn payload<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        json::decode("payload", &self.payload)
    }

    /// What its handler returned, as `T`, if it has succeeded with an output.
    ///
    /// # Errors
    /// [`OutputOmitted`](crate::ErrorKind::OutputOmitted) if that could not be stored.
    pub fn output<'a, T: Deserialize<'a>>(&'a self) -> Result<Option<T>, Error> {
        if let Some(reason) = &self.output_error {
            return Err(Error::output_omitted(reason));
        }
        self.output.as_deref().map(|output| json::decode("output", output)).transpose()
    }

    /// Why its output could not be stored, if it has succeeded with such an output.
    pub fn output_error(&self) -> Option<&str> {
        self.output_error.as_deref()
    }

    /// The progress that it last reported, in this attempt or an earlier one, as `T`.
    pub fn progress<'a, T: Deserialize<'a>>(&'a self) -> Result<Option<T>, Error> {
        self.progress.as_deref().map(|progress| json::decode("progress", progress)).transpose()
    }

    /// When it was enqueued.
    pub fn created_at(&self) -> SystemTime {
        self.created_at.into()
    }

    /// The earliest time for its next attempt, or for its latest if it no longer waits. A suspended job has none, and this is
    /// when it was enqueued.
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

    /// Its failed attempts and its rescues, oldest first.
    pub fn failures(&self) -> &[Failure] {
        &self.failures
    }

    /// The attempts that it has used and those that it may use, around `separator`.
    #[doc(hidden)]
    pub fn attempts(&self, separator: &str) -> String {
        let used = self.attempt;
        self.max_attempts.map_or_else(|| used.to_string(), |most| format!("{used}{separator}{most}"))
    }

    /// What its JSON, the command and the dashboard tell of it: each fact's name in JSON, its label if people see it,
    /// and its value if the job has one.
    #[doc(hidden)]
    pub fn facts(&self) -> impl Iterator<Item = (&'static str, Option<&'static str>, Option<Fact<'_>>)> {
        [
            ("sequence", Some("Sequence"), self.sequence().map(Fact::Text)),
            ("unique_key", Some("Unique key"), self.unique_key().map(Fact::Text)),
            ("uses", Some("Uses"), Some(Fact::Uses(&self.uses))),
            ("parent", Some("Parent"), self.parent.map(Fact::Job)),
            ("priority", Some("Priority"), Some(Fact::Number(self.priority.into()))),
            ("attempt", Some("Attempts"), Some(Fact::Attempts(self.attempt))),
            ("max_attempts", None, self.max_attempts.map(|most| Fact::Number(most.into()))),
            ("snoozes", Some("Snoozes"), Some(Fact::Count(self.snoozes))),
            ("timeout_seconds", Some("Timeout"), self.timeout().map(Fact::Duration)),
            ("deadline", Some("Deadline"), self.deadline().map(Fact::Time)),
            ("worker", Some("Worker"), self.worker().map(Fact::Text)),
            ("created_at", Some("Created"), Some(Fact::Time(self.created_at()))),
            ("run_at", Some("Due"), self.state.has_run_at().then(|| Fact::Time(self.run_at()))),
            ("started_at", Some("Started"), self.started_at().map(Fact::Time)),
            ("finished_at", Some("Finished"), self.finished_at().map(Fact::Time)),
        ]
        .into_iter()
    }
}

/// Leaves out what the job does not have, and shows JSON as it is.
impl fmt::Debug for JobInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut job = f.debug_struct("JobInfo");
        job.field("id", &self.id.0).field("state", &self.state).field("queue", &self.queue).field("kind", &self.kind);
        for (name, text) in [("group", &self.group), ("output_error", &self.output_error)] {
            if let Some(text) = text {
                job.field(name, text);
            }
        }
        for (name, _, fact) in self.facts() {
            match fact.filter(|fact| !fact.is_empty()) {
                None => continue,
                Some(Fact::Time(time)) => job.field(name, &Timestamp::try_from(time).unwrap_or(Timestamp::MAX)),
                Some(fact) => job.field(name, &format_args!("{}", serde_json::json!(fact))),
            };
        }
        if self.stopping {
            job.field("stopping", &true);
        }
        job.field("payload", &format_args!("{}", self.payload));
        for (name, json) in [("output", &self.output), ("progress", &self.progress)] {
            if let Some(json) = json {
                job.field(name, &format_args!("{json}"));
            }
        }
        job.field("failures", &self.failures).finish()
    }
}

/// One failed attempt.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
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
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
struct Micros(u64);

impl fmt::Debug for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match i64::try_from(self.0).map(Timestamp::from_microsecond) {
            Ok(Ok(time)) => write!(f, "{time}"),
            _ => write!(f, "{} µs after 1970", self.0),
        }
    }
}

impl From<Micros> for SystemTime {
    fn from(time: Micros) -> Self {
        Self::UNIX_EPOCH + Duration::from_micros(time.0)
    }
}
