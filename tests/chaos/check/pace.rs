//! The promises about when jobs may be claimed, judged by the database's own times.

use std::{collections::BTreeMap, time::Duration};

use evenkeel::Rate;

use super::{Promise, Violation};
use crate::chaos::{
    history::{Bound, History, Snooze, Start},
    limits::Scope,
    protocol::{CREDITS, Ending, GROUP_SNOOZE, METERED},
};

/// The database keeps whole microseconds.
const ROUNDING: f64 = 0.001;

pub(super) fn check(history: &History) -> Vec<Violation> {
    let snoozes = snoozes(history);
    let mut changes = settled_changes(history).into_iter().peekable();
    let mut windows = BTreeMap::<_, Window>::new();
    let mut violations = Vec::new();
    for start in &history.starts {
        let Start { job, claim, ref queue, ref group, at } = *start;
        while let Some((_, bound, change)) = changes.next_if(|&(read_at, ..)| read_at <= at) {
            windows.entry(bound).and_modify(|window| window.spent += change);
        }
        let mut violate = |promise, what| {
            let what = format!("job {job} started under claim {claim} {what}");
            violations.push(Violation { promise, at, what, jobs: vec![job] });
        };
        for (bound, cost) in history.bounds_of(job, queue, group.as_ref()) {
            let mut current = snoozes.iter().filter(|snooze| snooze.from < at && at < snooze.until);
            if current.any(|snooze| snooze.owner == bound.owner && Scope::Group(snooze.group.clone()) == bound.scope) {
                violate(Promise::SnoozeHolds, format!("while {bound} was snoozed"));
            }
            let possible = history.possible_terms(&bound, claim, at);
            if possible.iter().all(|terms| terms.paused) {
                violate(Promise::PauseHolds, format!("while {bound} was paused"));
            }
            // A window holds only starts that were certainly made under one rate.
            let earlier = windows.remove(&bound);
            let Some(rate) = possible[0].rate.filter(|&rate| possible.iter().all(|terms| terms.rate == Some(rate)))
            else {
                continue;
            };
            let mut window = earlier
                .filter(|window| window.rate == rate && window.excess(at) > 0.0)
                .unwrap_or(Window { rate, from: at, spent: 0 });
            window.spent += cost.cast_signed();
            if window.excess(at) > f64::from(rate.burst()) + ROUNDING {
                let (spent, length, burst) = (window.spent, at - window.from, rate.burst());
                violate(
                    Promise::WithinRate,
                    format!("and brought the costs to {spent} in {length:?}: {bound} has {rate}, burst {burst}"),
                );
            }
            windows.insert(bound, window);
        }
    }
    violations
}

/// Of all windows that end with the latest start, the one that is furthest ahead of its rate.
struct Window {
    rate: Rate,
    from: Duration,
    spent: i32,
}

impl Window {
    /// The costs beyond its share of the rate.
    fn excess(&self, until: Duration) -> f64 {
        f64::from(self.spent) - (until - self.from).div_duration_f64(self.rate.period()) * f64::from(self.rate.claims())
    }
}

/// What each settlement adds to the costs of its key, in the order in which they were read.
fn settled_changes(history: &History) -> Vec<(Duration, Bound<'_>, i32)> {
    let (mut latest, mut changes) = (BTreeMap::new(), Vec::new());
    for settled in &history.settlements {
        for used in history.stored[&settled.job].uses.iter().filter(|used| used.resource == CREDITS) {
            let earlier = latest.insert((settled.job, settled.claim, &used.key), settled.cost).unwrap_or(used.cost);
            let bound = Bound { owner: CREDITS, scope: Scope::Group(used.key.clone()) };
            changes.push((settled.read_at, bound, settled.cost.cast_signed() - earlier.cast_signed()));
        }
    }
    changes.sort_by_key(|&(read_at, ..)| read_at);
    changes
}

/// The operator's, and those of handlers whose reports arrived.
fn snoozes(history: &History) -> Vec<Snooze> {
    let of_handlers = history.runs.iter().filter(|run| run.ending == Ending::SnoozedGroup).filter_map(|run| {
        let was_rescued = history.stored.get(&run.job)?.failure(run.claim).is_some();
        let group = run.group.clone().filter(|_| !was_rescued)?;
        Some(Snooze { owner: METERED, group, from: run.until, until: run.until + GROUP_SNOOZE })
    });
    of_handlers.chain(history.snoozes.iter().cloned()).collect()
}
