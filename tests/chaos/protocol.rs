//! What the suite tells its worker processes, and what they write down.

use std::{path::PathBuf, time::Duration};

use evenkeel::{Job, Rate};
use serde::{Deserialize, Serialize};

pub(crate) const LEASE: Duration = Duration::from_secs(2);
/// How often a process shows that it is awake, and a waiting handler wakes.
pub(crate) const BEAT: Duration = Duration::from_millis(20);

pub(crate) const GROUP_SNOOZE: Duration = Duration::from_millis(150);

/// The queue that has tenant controls. Every worker declares the following of it.
pub(crate) const METERED: &str = Metered::KIND.queue();
pub(crate) const CAP: usize = 4;
pub(crate) const QUEUE_RATE: Rate = Rate::per_second(60).with_burst(12);
pub(crate) const GROUP_LIMIT: usize = 2;
pub(crate) const GROUP_RATE: Rate = Rate::per_second(10);
/// Each with its limit, rate and weight.
pub(crate) const TIERS: [(&str, usize, Rate, u32); 2] =
    [("pro", 4, Rate::per_second(40).with_burst(5), 3), ("trial", 1, Rate::new(1, Duration::from_secs(3)), 1)];

#[derive(Serialize, Deserialize)]
pub(crate) struct NodeSettings {
    pub(crate) url: String,
    pub(crate) journal: PathBuf,
    pub(crate) shape: Shape,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub(crate) slots: usize,
    pub(crate) serves_rare: bool,
    pub(crate) share: Option<Share>,
}

/// How many of a worker's slots the metered queue may use, and each of its groups.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Share {
    pub(crate) slots: usize,
    pub(crate) group_slots: usize,
}

/// The kind that every worker serves.
#[derive(Serialize, Deserialize, Job)]
#[job(kind = "common", queue = "chaos")]
pub(crate) struct Common(#[job(group)] pub(crate) Option<String>, pub(crate) Script);

/// The kind that only some do.
#[derive(Serialize, Deserialize, Job)]
#[job(kind = "rare", queue = "chaos")]
pub(crate) struct Rare(#[job(group)] pub(crate) Option<String>, pub(crate) Script);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "metered", queue = "metered")]
pub(crate) struct Metered(
    #[job(group)] pub(crate) Option<String>,
    pub(crate) Script,
    #[job(sequence)] pub(crate) Option<String>,
);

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
    SnoozeGroupUntil(Duration),
}

/// A line of a process's journal, after its time on the machine's monotonic clock.
#[derive(Serialize, Deserialize)]
pub(crate) enum Record {
    Beat,
    Started { job: i64, claim: i64, attempt: u32, queue: String, group: Option<String>, blocks: bool },
    Ended { job: i64, claim: i64, ending: Ending },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Ending {
    Succeeded,
    Failed,
    Panicked,
    GaveUp,
    Snoozed,
    SnoozedGroup,
    TimedOut,
    Cancelled,
    Shutdown,
    LeaseLost,
    /// The future was dropped, and the worker gave no reason.
    Dropped,
    /// The journal has no end, because the process died first.
    Vanished,
}
