//! What can be asked of the SQL, and what it can answer. A worker is known by the order of its joining.

use evenkeel::Cancellation;
use evenkeel_core::engine::Ending;

pub(crate) type Name = &'static str;

pub(crate) const QUEUES: [Name; 2] = ["main", "side"];
pub(crate) const KINDS: [Name; 2] = ["mail", "scan"];
/// Jobs without a group have this key.
pub(crate) const NO_GROUP: Name = "";

/// What claimers declare for a kind.
pub(crate) fn declared_attempts(kind: Name) -> u32 {
    if kind == "mail" { 2 } else { 4 }
}

#[derive(Debug)]
pub(crate) enum Operation {
    Enqueue(Vec<NewJob>),
    Join(&'static [Name]),
    Renew(usize),
    Exchange { worker: usize, call: i64, reports: Vec<Report>, ask: Option<Ask> },
    Fetch(Ask),
    FinishFetched(Report),
    Abandon { worker: usize, calls: Vec<i64> },
    Leave(usize),
    Tend { worker: usize, rescue: bool },
    Purge,
    Cancel(i64),
    Retry(i64),
    SetLimit { queue: Name, scope: Scope, limit: Option<u32> },
    // The rest move time.
    ExpireWorker(usize),
    ExpireFetched(Vec<i64>),
    FallDue(Vec<i64>),
    Age { jobs: Vec<i64>, days: u32 },
}

#[derive(Debug, Clone)]
pub(crate) struct NewJob {
    pub(crate) queue: Name,
    pub(crate) kind: Name,
    pub(crate) group: Name,
    pub(crate) priority: i16,
    pub(crate) is_delayed: bool,
    pub(crate) max_attempts: Option<u32>,
}

#[derive(Debug)]
pub(crate) struct Ask {
    pub(crate) queue: Name,
    /// A fetch may name none, which means all.
    pub(crate) kinds: &'static [Name],
    pub(crate) want: usize,
    pub(crate) only_groups: Option<Vec<Name>>,
}

#[derive(Debug)]
pub(crate) struct Report {
    pub(crate) job: i64,
    pub(crate) claim: i64,
    pub(crate) ending: Ending,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Group(Name),
    Queue,
    Declared,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Answer {
    Nothing,
    Ids(Vec<i64>),
    Worked(bool),
    Purged(usize),
    Cancellation(Cancellation),
    Claimed { recorded: usize, status: Status, jobs: Vec<Handed> },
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
