use std::{collections::HashMap, fmt, str::FromStr};

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::Error;

/// Where a job is in its life.
///
/// ```
/// # use evenkeel_core::JobState;
/// assert!("dead".parse::<JobState>()?.is_finished());
/// # Ok::<(), evenkeel_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// It waits for a sleep, a signal or other jobs, and holds nothing meanwhile.
    Suspended,
}

impl JobState {
    /// Every state, in the order of a job's life.
    pub const ALL: &[Self] =
        &[Self::Scheduled, Self::Suspended, Self::Ready, Self::Running, Self::Succeeded, Self::Dead, Self::Cancelled];

    pub(crate) const UNFINISHED: &[Self] = &[Self::Scheduled, Self::Suspended, Self::Ready, Self::Running];
    pub(crate) const WAITING: &[Self] = &[Self::Scheduled, Self::Suspended, Self::Ready];
    /// The waiting jobs that have a time to run at.
    pub(crate) const TIMED: &[Self] = &[Self::Scheduled, Self::Ready];
    /// A dead job can be cancelled only if it holds up its sequence.
    pub(crate) const CANCELLABLE: &[Self] = &[Self::Scheduled, Self::Suspended, Self::Ready, Self::Running, Self::Dead];
    pub(crate) const RETRYABLE: &[Self] = &[Self::Dead, Self::Cancelled];

    /// Whether the job has succeeded, died or been cancelled.
    pub fn is_finished(self) -> bool {
        !Self::UNFINISHED.contains(&self)
    }

    #[doc(hidden)]
    pub fn is_waiting(self) -> bool {
        Self::WAITING.contains(&self)
    }

    #[doc(hidden)]
    pub fn is_retryable(self) -> bool {
        Self::RETRYABLE.contains(&self)
    }

    /// Whether the job waits, and could not be claimed yet.
    #[doc(hidden)]
    pub fn is_deferred(self) -> bool {
        self.is_waiting() && self != Self::Ready
    }

    /// Whether only a feature brings a job into this state. The command mentions those only where there are such jobs.
    #[doc(hidden)]
    pub fn is_unusual(self) -> bool {
        self == Self::Suspended
    }

    /// Whether a job's `run_at` means anything in this state.
    #[doc(hidden)]
    pub fn has_run_at(self) -> bool {
        self != Self::Suspended
    }

    /// The word for the state in SQL and in metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Scheduled => "scheduled",
            Self::Suspended => "suspended",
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

/// Reads the words of [`as_str`](Self::as_str) in any letter case, and `canceled` too.
impl FromStr for JobState {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let word = text.trim().to_lowercase().replace("canceled", "cancelled");
        Self::ALL.iter().copied().find(|state| state.as_str() == word).ok_or_else(|| {
            Error::invalid(format!("{text:?} is not a job's state: use one of {}", Self::ALL.iter().format(", ")))
        })
    }
}

/// The columns of a row that count its jobs in each state.
#[derive(Debug, Clone)]
pub(crate) struct StateCounts(HashMap<JobState, u64>);

impl<'de> Deserialize<'de> for StateCounts {
    fn deserialize<D: Deserializer<'de>>(row: D) -> Result<Self, D::Error> {
        let row = Value::deserialize(row)?;
        Ok(Self(JobState::ALL.iter().filter_map(|&state| Some((state, row[state.as_str()].as_u64()?))).collect()))
    }
}

impl StateCounts {
    pub(crate) fn get(&self, state: JobState) -> u64 {
        self.0.get(&state).copied().unwrap_or_default()
    }
}
