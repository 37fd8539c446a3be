//! The promises about what runs at the same time.

use std::time::Duration;

use super::{Promise, Violation, excused_from};
use crate::chaos::{
    history::{History, Process, Run},
    limits::Scope,
    protocol::METERED,
};

pub(super) fn check(history: &History) -> Vec<Violation> {
    let mut runs: Vec<_> =
        history.runs.iter().map(|run| (run, excused_from(history, run).unwrap_or(run.until))).collect();
    runs.sort_by_key(|(run, _)| run.from);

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
            if let Some(slots) = slots.filter(|&slots| runs.len() > slots) {
                violate(
                    promise,
                    format!("process {} runs {} handlers in {slots} slots", run.process, runs.len()),
                    &runs,
                );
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

        for scope in Scope::around(run.group.as_ref()) {
            let is_whole = scope == Scope::Queue;
            let mut peers: Vec<_> =
                counted().filter(|it| it.queue == run.queue && (is_whole || it.group == run.group)).collect();
            peers.sort_by_key(|peer| peer.claim);
            // Each was claimed while those before it held their slots, so its own limit must cover them too.
            let limits = peers.iter().map(|peer| highest_limit(history, peer, &scope));
            if let Some((handlers, limit)) = (1..).zip(limits).find(|(handlers, limit)| handlers > limit) {
                let what = format!("{scope:?} runs {handlers} handlers under a limit of {limit}");
                violate(if is_whole { Promise::WithinCap } else { Promise::StrictLimit }, what, &peers);
            }
        }
    }
    violations
}

/// The highest limit that can have been in force when the run was claimed.
fn highest_limit(history: &History, run: &Run, scope: &Scope) -> usize {
    let possible = history.possible_terms(&run.queue, scope, run.claim, run.from);
    possible.iter().map(|terms| terms.concurrency.unwrap_or(usize::MAX)).max().unwrap_or(0)
}
