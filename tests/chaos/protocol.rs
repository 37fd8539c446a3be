//! What the suite tells its worker processes, and what they write down.

use std::{path::PathBuf, time::Duration};

use evenkeel::Job;
use serde::{Deserialize, Serialize};

pub(crate) const LEASE: Duration = Duration::from_secs(2);
/// How often a process shows that it is awake, and a waiting handler wakes.
pub(crate) const BEAT: Duration = Duration::from_millis(20);

#[derive(Serialize, Deserialize)]
pub(crate) struct NodeSettings {
    pub(crate) url: String,
    pub(crate) journal: PathBuf,
    pub(crate) slots: usize,
    pub(crate) serves_rare: bool,
}

/// The kind that every worker serves.
#[derive(Serialize, Deserialize, Job)]
#[job(kind = "common", queue = "chaos")]
pub(crate) struct Common(#[job(group)] pub(crate) Option<String>, pub(crate) Script);

/// The kind that only some do.
#[derive(Serialize, Deserialize, Job)]
#[job(kind = "rare", queue = "chaos")]
pub(crate) struct Rare(#[job(group)] pub(crate) Option<String>, pub(crate) Script);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Script {
    pub(crate) takes: Duration,
    /// The time is spent in `Context::spawn_blocking`, deaf to any stop.
    pub(crate) blocks: bool,
    pub(crate) plot: Plot,
}

/// What a handler does when its time is up. Unless this says otherwise, it succeeds.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Plot {
    Succeed,
    FailTimes(u32),
    PanicOnce,
    GiveUp,
    SnoozeUntil(Duration),
}

/// A line of a process's journal, after its time on the machine's monotonic clock.
#[derive(Serialize, Deserialize)]
pub(crate) enum Record {
    Beat,
    Started { job: i64, claim: i64, attempt: u32, group: Option<String>, blocks: bool },
    Ended { job: i64, claim: i64, ending: Ending },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Ending {
    Succeeded,
    Failed,
    Panicked,
    GaveUp,
    Snoozed,
    TimedOut,
    Cancelled,
    Shutdown,
    LeaseLost,
    /// The future was dropped, and the worker gave no reason.
    Dropped,
    /// The journal has no end, because the process died first.
    Vanished,
}
