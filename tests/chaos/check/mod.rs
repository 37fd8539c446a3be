//! Holds a history against the promises. Nothing here depends on how fast the machine was.

mod batches;
mod excuse;
mod ledger;
mod once;
mod order;
mod overlap;
mod pace;
mod tests;

use std::time::Duration;

pub(crate) use excuse::excused_from;

use crate::chaos::history::History;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Promise {
    StrictLimit,
    WithinCap,
    WithinKeyLimit,
    NeverBesideItself,
    WithinSlots,
    WithinQueueSlots,
    WithinGroupSlots,
    WithinRate,
    PauseHolds,
    SnoozeHolds,
    OneAtATime,
    InOrder,
    BatchOfOneFlow,
    WithinBatchSize,
    TimeCountsOnce,
    ClaimsAreKept,
    OneHolder,
    DuplicateIsCovered,
    OneJobForEachTick,
    AtMostOnce,
    WritesOnce,
    NothingLost,
    RunsAgainForAReason,
    SuccessOfLatestClaim,
    CancelHolds,
    AttemptsAddUp,
    Progress,
}

#[derive(Debug)]
pub(crate) struct Violation {
    pub(crate) promise: Promise,
    pub(crate) at: Duration,
    pub(crate) what: String,
    /// The jobs whose histories show it.
    pub(crate) jobs: Vec<i64>,
}

/// All violations, earliest first.
pub(crate) fn check(history: &History) -> Vec<Violation> {
    let mut violations = overlap::check(history);
    violations.extend(pace::check(history));
    violations.extend(order::check(history));
    violations.extend(batches::check(history));
    violations.extend(once::check(history));
    violations.extend(ledger::check(history));
    violations.extend(history.standstills.iter().map(|(at, what)| Violation {
        promise: Promise::Progress,
        at: *at,
        what: what.clone(),
        jobs: Vec::new(),
    }));
    violations.sort_by_key(|violation| violation.at);
    violations
}
