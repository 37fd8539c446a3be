//! What the suite tells its worker processes, and what they write down.

use std::{path::PathBuf, time::Duration};

use evenkeel::{Job, JobId, NewJob, Rate};
use serde::{Deserialize, Serialize};

pub(crate) const LEASE: Duration = Duration::from_secs(2);
/// How often a process shows that it is awake, and a waiting handler wakes.
pub(crate) const BEAT: Duration = Duration::from_millis(20);

pub(crate) const MAX_ATTEMPTS: u32 = 3;
pub(crate) const GROUP_SNOOZE: Duration = Duration::from_millis(150);

/// Of every schedule. Those whose names begin with `every-tick` may miss none.
pub(crate) const TICK_INTERVAL: Duration = Duration::from_secs(1);
pub(crate) const DECLARED_SCHEDULE: &str = "every-tick-declared";

/// The queue that has tenant controls. Every worker declares the following of it.
pub(crate) const METERED: &str = Metered::KIND.queue();
pub(crate) const CAP: usize = 4;
pub(crate) const QUEUE_RATE: Rate = Rate::per_second(60).with_burst(12);
pub(crate) const GROUP_LIMIT: usize = 2;
pub(crate) const GROUP_RATE: Rate = Rate::per_second(10);
/// Each with its limit, rate and weight.
pub(crate) const TIERS: [(&str, usize, Rate, u32); 2] =
    [("pro", 4, Rate::per_second(40).with_burst(5), 3), ("trial", 1, Rate::new(1, Duration::from_secs(3)), 1)];

pub(crate) const BATCH_SIZE: usize = 4;
/// The resource whose costs handlers settle.
pub(crate) const CREDITS: &str = "credits";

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
    pub(crate) serves_trees: bool,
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

/// The kind of a queue without limits of its own.
#[derive(Serialize, Deserialize, Job)]
#[job(kind = "errand", queue = "errands")]
pub(crate) struct Errand(#[job(group)] pub(crate) Option<String>, pub(crate) Script);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "metered", queue = "metered")]
pub(crate) struct Metered(
    #[job(group)] pub(crate) Option<String>,
    pub(crate) Script,
    #[job(sequence)] pub(crate) Option<String>,
);

/// Runs in batches, which gather.
#[derive(Serialize, Deserialize, Job)]
#[job(kind = "bulk", queue = "chaos")]
pub(crate) struct Bulk(#[job(group)] pub(crate) Option<String>, pub(crate) Script);

/// Runs in batches, which the rates of its queue and its group cut.
#[derive(Serialize, Deserialize, Job)]
#[job(kind = "metered_bulk", queue = "metered")]
pub(crate) struct MeteredBulk(#[job(group)] pub(crate) Option<String>, pub(crate) Script);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "once", queue = "chaos", at_most_once)]
pub(crate) struct Once(#[job(group)] pub(crate) Option<String>, pub(crate) Script);

/// Writes a row and completes in one transaction, which stays open as long as the script takes. The script follows the
/// commit, and so must change nothing.
#[derive(Serialize, Deserialize, Job)]
#[job(kind = "booked", queue = "chaos")]
pub(crate) struct Booked {
    #[job(group)]
    pub(crate) group: Option<String>,
    pub(crate) script: Script,
    /// So many attempts roll back and fail.
    pub(crate) rollbacks: u32,
}

/// The children of each [`Branch`] above the leaves.
pub(crate) const BRANCHES: usize = 3;

/// A job of a tree. The leaves of one that is to be cancelled wait for ever, so any that escapes is seen.
#[derive(Clone, Copy, Serialize, Deserialize, Job)]
#[job(kind = "branch", queue = "trees", max_attempts = 1000)]
pub(crate) struct Branch {
    pub(crate) depth: u32,
    pub(crate) is_doomed: bool,
}

/// Runs after the root that it names.
#[derive(Serialize, Deserialize, Job)]
#[job(kind = "harvest", queue = "trees", max_attempts = 1000)]
pub(crate) struct Harvest(pub(crate) JobId);

/// A schedule's job is in the group of the schedule's name.
pub(crate) fn tick_job(schedule: &str) -> NewJob {
    let script = Script { takes: BEAT, blocks: false, plot: Plot::Succeed };
    NewJob::new(&Common(Some(schedule.to_owned()), script)).max_attempts(MAX_ATTEMPTS)
}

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
    Started {
        job: i64,
        claim: i64,
        attempt: u32,
        queue: String,
        group: Option<String>,
        blocks: bool,
        batch: Option<i64>,
    },
    Ended {
        job: i64,
        claim: i64,
        ending: Ending,
    },
    StepWorks {
        job: i64,
        claim: i64,
    },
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
