//! The promises about what runs at the same time. A batch is one call, whatever the number of its jobs.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use super::{Promise, Violation, excused_from};
use crate::chaos::{
    history::{Bound, History, Process, Run},
    limits::Scope,
    protocol::METERED,
};

pub(super) fn check(history: &History) -> Vec<Violation> {
    let mut runs: Vec<_> =
        history.runs.iter().map(|run| (run, excused_from(history, run).unwrap_or(run.until))).collect();
    runs.sort_by_key(|(run, _)| run.from);

    let claimed_at: HashMap<_, _> = history.starts.iter().map(|start| ((start.job, start.claim), start.at)).collect();
    let mut violations = Vec::new();
    let mut running: Vec<(&Run, Duration)> = Vec::new();
    for (run, counts_until) in runs {
        let at = run.from;
        running.retain(|(other, _)| other.until > at);
        running.push((run, counts_until));
        let mut violate = |promise, what, runs: &[&Run]| {
            violations.push(Violation { promise, at, what, jobs: runs.iter().map(|run| run.job).collect() });
        };

        // Slots are the process's own affair, so nothing excuses it.
        let Process { slots, share, .. } = history.processes[run.process];
        let share = share.filter(|_| run.queue == METERED);
        let local: Vec<_> =
            running.iter().map(|&(other, _)| other).filter(|other| other.process == run.process).collect();
        let of_queue: Vec<_> = local.iter().copied().filter(|other| other.queue == run.queue).collect();
        let of_group: Vec<_> =
            of_queue.iter().copied().filter(|other| other.group.is_some() && other.group == run.group).collect();
        for (promise, slots, runs) in [
            (Promise::WithinSlots, Some(slots), local),
            (Promise::WithinQueueSlots, share.map(|share| share.slots), of_queue),
            (Promise::WithinGroupSlots, share.map(|share| share.group_slots), of_group),
        ] {
            let calls = runs.iter().map(|run| run.call()).collect::<HashSet<_>>().len();
            if let Some(slots) = slots.filter(|&slots| calls > slots) {
                violate(promise, format!("process {} runs {calls} handlers in {slots} slots", run.process), &runs);
            }
        }
        if counts_until <= at {
            continue;
        }

        let counted = || running.iter().filter(|&&(_, until)| until > at).map(|&(other, _)| other);
        let claims: Vec<_> = counted().filter(|other| other.job == run.job).map(|other| other.claim).collect();
        if claims.len() > 1 {
            let what = format!("job {} runs under the claims {claims:?} at once", run.job);
            violate(Promise::NeverBesideItself, what, &[run]);
        }

        if let Some(sequence) = history.sequence_of(run.job)
            && let Some(other) = counted().find(|it| it.job != run.job && history.sequence_of(it.job) == Some(sequence))
        {
            violate(Promise::OneAtATime, format!("two jobs of {sequence} run at once"), &[other, run]);
        }

        for (bound, _) in history.bounds_of(run.job, &run.queue, run.group.as_ref()) {
            let cost_of = |peer: &Run| {
                let mut bounds = history.bounds_of(peer.job, &peer.queue, peer.group.as_ref());
                bounds.find(|(other, _)| *other == bound).map(|(_, cost)| cost as usize)
            };
            let is_resource = bound.owner != run.queue;
            let mut peers: Vec<_> = counted().filter(|peer| cost_of(peer).is_some()).collect();
            // A claim takes its token before it locks a resource, so only its time tells its order among other queues'.
            peers.sort_by_key(|peer| (claimed_at.get(&peer.call()).filter(|_| is_resource), peer.claim, peer.call()));
            // Each was claimed while those before it held their places, so its own limit must cover them too.
            let mut held = 0;
            for call in peers.chunk_by(|one, next| one.call() == next.call()) {
                held += call.iter().filter_map(|peer| cost_of(peer)).max().unwrap_or(0);
                let limit = highest_limit(history, call[0], &bound);
                if held > limit {
                    let promise = match bound.scope {
                        _ if is_resource => Promise::WithinKeyLimit,
                        Scope::Queue => Promise::WithinCap,
                        _ => Promise::StrictLimit,
                    };
                    violate(promise, format!("{bound} has {held} places taken under a limit of {limit}"), &peers);
                    break;
                }
            }
        }
    }
    violations
}

/// The highest limit that can have been in force when the run was claimed.
fn highest_limit(history: &History, run: &Run, bound: &Bound<'_>) -> usize {
    let possible = history.possible_terms(bound, run.claim, run.from);
    possible.iter().map(|terms| terms.concurrency.unwrap_or(usize::MAX)).max().unwrap_or(0)
}
