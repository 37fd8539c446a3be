use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use super::{error, json, validate};
use crate::{BoxError, Error, JobId};

/// How an attempt ended, and so what becomes of its job.
///
/// A handler that returns `Ok` succeeds and one that returns `Err` fails. It returns an `Outcome`
/// to say anything else:
///
/// ```
/// # use std::time::Duration;
/// # use evenkeel_core::Outcome;
/// fn after_webhook(status: u16, retry_after: Duration) -> Outcome {
///     match status {
///         200 => Outcome::success(),
///         202 => Outcome::snooze(retry_after),
///         410 => Outcome::give_up("the endpoint is gone"),
///         429 => Outcome::snooze_group(retry_after),
///         503 => Outcome::retry_after(retry_after, "the endpoint is down"),
///         _ => Outcome::fail(format!("the status is {status}")),
///     }
/// }
/// ```
///
/// Middleware and tests can look into one:
///
/// ```
/// # use evenkeel_core::{Outcome, OutcomeKind};
/// let outcome = Outcome::give_up("no such account");
/// assert_eq!((outcome.kind(), outcome.error()), (OutcomeKind::GaveUp, Some("no such account")));
/// assert_eq!(Outcome::output(&7).output_as::<u8>()?, Some(7));
/// # Ok::<(), evenkeel_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Outcome(pub(crate) Ending);

/// Which sort of [`Outcome`] one is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OutcomeKind {
    /// From [`Outcome::success`] or [`Outcome::output`].
    Succeeded,
    /// From [`Outcome::fail`] or [`Outcome::retry_after`].
    Failed,
    /// From [`Outcome::give_up`].
    GaveUp,
    /// From [`Outcome::snooze`].
    Snoozed,
    /// From [`Outcome::snooze_group`].
    SnoozedGroup,
    /// From [`Outcome::snooze_resource`].
    SnoozedResource,
}

/// The cases of an [`Outcome`], with those that only a worker can report.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    /// The job is done.
    Succeeded {
        /// What the handler returned, as JSON.
        output: Option<String>,
    },
    /// The job is done, but its output cannot be stored.
    OutputOmitted {
        /// Why not.
        reason: String,
    },
    /// The attempt is used up, and the job is retried if it has more.
    Failed {
        /// Why.
        error: String,
        /// The wait before the retry, in place of the backoff.
        delay: Option<Duration>,
    },
    /// The job is dead, whatever attempts it has left.
    GaveUp {
        /// Why.
        error: String,
    },
    /// The job waits, and its attempt is not used.
    Snoozed {
        /// For how long.
        delay: Duration,
    },
    /// The job's whole group waits, and the attempt is not used.
    SnoozedGroup {
        /// For how long.
        delay: Duration,
    },
    /// All jobs that share this job's key of a resource wait, and the attempt is not used.
    SnoozedResource {
        /// The resource's name.
        resource: String,
        /// For how long.
        delay: Duration,
    },
    /// The job waits until one of its waits is over, and the attempt is not used.
    Suspended {
        /// Their names, as JSON.
        waits: String,
    },
    /// The worker stopped the handler, or never started it. The attempt is not used.
    Interrupted,
    /// The call for the job's batch panicked or timed out. The job runs again by itself, and the attempt is not used.
    BatchFailed {
        /// Why.
        error: String,
    },
    /// The job lacks keys that its type gives it, and waits again with them. It never started, and the attempt is not used.
    PutBack {
        /// What it gets, as JSON that `_put_back` reads.
        keys: String,
    },
}

impl Outcome {
    /// The job succeeded.
    pub fn success() -> Self {
        Self(Ending::Succeeded { output: None })
    }

    /// The job succeeded, and `output` is stored with it.
    ///
    /// The work is done, so an output that cannot be stored does not fail the job. Whoever asks for it gets the
    /// error [`OutputOmitted`](crate::ErrorKind::OutputOmitted).
    pub fn output<T: Serialize + ?Sized>(output: &T) -> Self {
        Self(match json::encode(output) {
            Ok(json) => Ending::Succeeded { output: (json != "null").then_some(json) },
            Err(fault) => Ending::OutputOmitted { reason: validate::error_text(&format!("the output {fault}")) },
        })
    }

    /// The attempt failed. The job is retried after a backoff, or dies if this was its last attempt.
    pub fn fail(error: impl Into<BoxError>) -> Self {
        Self(Ending::Failed { error: storable(error), delay: None })
    }

    /// As [`fail`](Self::fail), with `delay` in place of the backoff.
    pub fn retry_after(delay: Duration, error: impl Into<BoxError>) -> Self {
        Self(Ending::Failed { error: storable(error), delay: Some(delay) })
    }

    /// The attempt failed and no other could succeed: the job is dead.
    pub fn give_up(error: impl Into<BoxError>) -> Self {
        Self(Ending::GaveUp { error: storable(error) })
    }

    /// Nothing failed, but the job should run again after `delay`. This uses no attempt.
    pub fn snooze(delay: Duration) -> Self {
        Self(Ending::Snoozed { delay })
    }

    /// As [`snooze`](Self::snooze), and no other job of this job's group starts in that time either, on any worker.
    /// This is the answer to an HTTP 429 with `Retry-After`.
    ///
    /// The job keeps its place in its group. Handlers that already run go on, and a longer snooze is not
    /// shortened. A job without a group is snoozed alone.
    pub fn snooze_group(delay: Duration) -> Self {
        Self(Ending::SnoozedGroup { delay })
    }

    /// As [`snooze_group`](Self::snooze_group), for all jobs that use this job's key of `resource`, in any queue.
    ///
    /// If the job has several keys of that resource, each is snoozed. If it has none, the attempt fails with an error
    /// that says so, and is retried after `delay`.
    pub fn snooze_resource(resource: impl Into<String>, delay: Duration) -> Self {
        Self(Ending::SnoozedResource { resource: resource.into(), delay })
    }

    /// Which sort of outcome this is.
    pub fn kind(&self) -> OutcomeKind {
        match self.0 {
            Ending::Succeeded { .. } | Ending::OutputOmitted { .. } => OutcomeKind::Succeeded,
            Ending::Failed { .. } | Ending::BatchFailed { .. } => OutcomeKind::Failed,
            Ending::GaveUp { .. } => OutcomeKind::GaveUp,
            Ending::Snoozed { .. } | Ending::Suspended { .. } | Ending::Interrupted | Ending::PutBack { .. } => {
                OutcomeKind::Snoozed
            }
            Ending::SnoozedGroup { .. } => OutcomeKind::SnoozedGroup,
            Ending::SnoozedResource { .. } => OutcomeKind::SnoozedResource,
        }
    }

    /// Whether the job succeeded.
    pub fn is_success(&self) -> bool {
        self.kind() == OutcomeKind::Succeeded
    }

    /// The error with its causes, as it will be stored, if the attempt failed or gave up.
    pub fn error(&self) -> Option<&str> {
        self.0.detail().filter(|_| matches!(self.kind(), OutcomeKind::Failed | OutcomeKind::GaveUp))
    }

    /// The wait that a snooze or [`retry_after`](Self::retry_after) asks for.
    pub fn delay(&self) -> Option<Duration> {
        self.0.delay()
    }

    /// The output as `T`, if the job succeeded with one.
    pub fn output_as<'a, T: Deserialize<'a>>(&'a self) -> Result<Option<T>, Error> {
        match &self.0 {
            Ending::Succeeded { output: Some(output) } => json::decode("output", output).map(Some),
            Ending::OutputOmitted { reason } => Err(Error::output_omitted(reason)),
            _ => Ok(None),
        }
    }

    /// For a transaction, in which the work can still be undone.
    pub(crate) fn require_storable(&self, id: JobId) -> Result<(), Error> {
        match &self.0 {
            Ending::OutputOmitted { reason } => Err(Error::invalid(format!("cannot complete job {id}: {reason}"))),
            _ => Ok(()),
        }
    }
}

impl Ending {
    /// With as much of `error` as can be stored.
    pub fn batch_failed(error: &str) -> Self {
        Self::BatchFailed { error: validate::error_text(error) }
    }

    /// The word for it in `_finish_attempts`.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Succeeded { .. } => "succeeded",
            Self::OutputOmitted { .. } => "output_omitted",
            Self::Failed { .. } => "failed",
            Self::GaveUp { .. } => "gave_up",
            Self::Snoozed { .. } => "snoozed",
            Self::SnoozedGroup { .. } => "snoozed_group",
            Self::SnoozedResource { .. } => "snoozed_resource",
            Self::Suspended { .. } => "suspended",
            Self::Interrupted => "interrupted",
            Self::BatchFailed { .. } => "batch_failed",
            Self::PutBack { .. } => "put_back",
        }
    }

    /// The output, the error, the keys, the resource or the waits.
    pub fn detail(&self) -> Option<&str> {
        match self {
            Self::Succeeded { output } => output.as_deref(),
            Self::Failed { error, .. }
            | Self::GaveUp { error }
            | Self::BatchFailed { error }
            | Self::OutputOmitted { reason: error } => Some(error),
            Self::PutBack { keys } => Some(keys),
            Self::Suspended { waits } => Some(waits),
            Self::SnoozedResource { resource, .. } => Some(resource),
            Self::Snoozed { .. } | Self::SnoozedGroup { .. } | Self::Interrupted => None,
        }
    }

    pub(crate) fn delay_seconds(&self) -> Option<f64> {
        self.delay().map(validate::seconds)
    }

    fn delay(&self) -> Option<Duration> {
        match *self {
            Self::Failed { delay, .. } => delay,
            Self::Snoozed { delay } | Self::SnoozedGroup { delay } | Self::SnoozedResource { delay, .. } => Some(delay),
            _ => None,
        }
    }
}

impl From<Outcome> for Ending {
    fn from(outcome: Outcome) -> Self {
        outcome.0
    }
}

/// What a worker puts in the place of a handler's outcome, once all that the handler does is wait.
pub fn suspension(waits: &BTreeSet<String>) -> Outcome {
    Outcome(Ending::Suspended { waits: serde_json::json!(waits).to_string() })
}

fn storable(error: impl Into<BoxError>) -> String {
    validate::error_text(&error::with_causes(&*error.into()))
}
