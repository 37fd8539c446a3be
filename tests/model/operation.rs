//! What can be asked of the SQL, and what it can answer. A worker is known by the order of its joining.

use std::time::Duration;

use evenkeel::Cancellation;
use evenkeel_core::engine::Ending;

pub(crate) type Name = &'static str;

pub(crate) const QUEUES: [Name; 2] = ["main", "side"];
pub(crate) const KINDS: [Name; 2] = ["mail", "scan"];
/// Their limits are set as a queue's are, and their keys are its groups.
pub(crate) const RESOURCES: [Name; 3] = ["pool", "tokens", "wide"];
/// The only kind whose declaration is stored. Its dead jobs hold up their sequences.
pub(crate) const HOLDING_KIND: Name = "scan";
/// Jobs without a group have this key.
pub(crate) const NO_GROUP: Name = "";

/// The least that a start costs. Handlers take whole ticks.
pub(crate) const TICK: Duration = Duration::from_secs(60 * 60);
pub(crate) const TICKS_A_DAY: u32 = 24;
/// The period of every rate. Rates and snoozes go by whole days, beside which the time that a test takes changes no answer.
pub(crate) const PERIOD_DAYS: u32 = 6;
/// As a limit, and as the claims of a rate.
pub(crate) const UNLIMITED: u32 = u32::MAX;

/// What claimers declare for a kind.
pub(crate) fn declared_attempts(kind: Name) -> u32 {
    if kind == "mail" { 2 } else { 4 }
}

/// How long each of a group's jobs takes, where jobs are steady.
pub(crate) fn steady_ticks(group: Name) -> u32 {
    match group {
        "a" => 3,
        "ab" => 6,
        _ => 1,
    }
}

#[derive(Debug)]
pub(crate) enum Operation {
    Enqueue(Vec<NewJob>),
    Join { kinds: &'static [Name], group_slots: Option<usize> },
    Renew(usize),
    Exchange { worker: usize, call: i64, reports: Vec<Report>, ask: Option<Ask> },
    // Claims all that it can from each queue, and lets grants run out, until nothing more starts.
    Drain { worker: usize, call: i64 },
    Fetch(Ask),
    FinishFetched(Report),
    Abandon { worker: usize, calls: Vec<i64> },
    Leave(usize),
    Tend { worker: usize, rescue: bool },
    Purge,
    Cancel(i64),
    Retry(i64),
    Control(Control),
    // The rest move time.
    ExpireWorker(usize),
    ExpireFetched(Vec<i64>),
    FallDue(Vec<i64>),
    Age { jobs: Vec<i64>, days: u32 },
}

#[derive(Debug)]
pub(crate) enum Control {
    Set { queue: Name, scope: Scope, setting: Setting },
    Declare { queue: Name, terms: Vec<(Scope, Terms)> },
    Assign { groups: Vec<Name>, tier: Option<Name> },
    Snooze { queue: Name, group: Name, days: u32 },
    // Moves the time of rates, snoozes, grants and running jobs.
    Pass { days: u32 },
}

#[derive(Debug, Clone)]
pub(crate) struct NewJob {
    pub(crate) queue: Name,
    pub(crate) kind: Name,
    pub(crate) group: Name,
    pub(crate) sequence: Option<Name>,
    pub(crate) priority: i16,
    pub(crate) is_delayed: bool,
    pub(crate) max_attempts: Option<u32>,
    /// By resource and key.
    pub(crate) uses: Vec<Use>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Use {
    pub(crate) resource: Name,
    pub(crate) key: Name,
    pub(crate) cost: u32,
}

#[derive(Debug)]
pub(crate) struct Ask {
    pub(crate) queue: Name,
    /// A fetch may name none, which means all.
    pub(crate) kinds: &'static [Name],
    pub(crate) want: usize,
    /// How many of those may be of groups that already run on the worker.
    pub(crate) spare: usize,
}

#[derive(Debug)]
pub(crate) struct Report {
    pub(crate) job: i64,
    pub(crate) claim: i64,
    pub(crate) ending: Ending,
    /// In ticks. Only a worker says it.
    pub(crate) ran: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Queue,
    Groups,
    Tier(Name),
    Group(Name),
}

/// `None` clears it.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Setting {
    Concurrency(Option<u32>),
    Rate(Option<Rate>),
    Weight(Option<u32>),
    Paused(bool),
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Terms {
    pub(crate) concurrency: Option<u32>,
    pub(crate) rate: Option<Rate>,
    pub(crate) weight: Option<u32>,
    pub(crate) paused: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Rate {
    pub(crate) claims: u32,
    pub(crate) burst: u32,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Answer {
    Nothing,
    Ids(Vec<i64>),
    Worked(bool),
    Purged(usize),
    Cancellation(Cancellation),
    Claimed { recorded: usize, status: Status, jobs: Vec<Handed>, next_due: Option<Duration> },
    Drained(Vec<(Name, Vec<Handed>)>),
    Tended { rescued: usize, promoted: usize, to_stop: Vec<i64> },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Status {
    Done,
    Busy,
    Unleased,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Handed {
    pub(crate) job: i64,
    pub(crate) claim: i64,
    pub(crate) attempt: u32,
}

/// A job as the views `jobs` and `failures` show it.
#[derive(Debug, PartialEq)]
pub(crate) struct Row {
    /// Its queue, kind and group.
    pub(crate) names: [String; 3],
    pub(crate) state: String,
    pub(crate) priority: i16,
    pub(crate) attempt: u32,
    pub(crate) output: Option<String>,
    /// Each as `attempt: error`. The error of a rescue is `lost`.
    pub(crate) failures: Vec<String>,
}

impl Ask {
    pub(crate) fn all(queue: Name) -> Self {
        Self { queue, kinds: &KINDS, want: 1000, spare: 1000 }
    }
}

impl Use {
    pub(crate) fn has_key_of(&self, other: &Self) -> bool {
        (self.resource, self.key) == (other.resource, other.key)
    }
}

impl Operation {
    pub(crate) fn may_rescue(&self) -> bool {
        matches!(self, Self::Fetch(_) | Self::Tend { .. })
    }
}
