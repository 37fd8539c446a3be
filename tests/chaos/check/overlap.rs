//! The promises about what runs at the same time.

use std::time::Duration;

use super::{Promise, Violation, excused_from};
use crate::history::{History, Run};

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
        let slots = history.processes[run.process].slots;
        let handlers = running.iter().filter(|(other, _)| other.process == run.process).count();
        if handlers > slots {
            let what = format!("process {} runs {handlers} handlers in {slots} slots", run.process);
            violate(Promise::WithinSlots, what, &[run]);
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

        let Some(group) = &run.group else { continue };
        let mut peers: Vec<_> = counted().filter(|other| other.group == run.group).collect();
        peers.sort_by_key(|peer| peer.claim);
        // Each was claimed while those before it held their slots, so its own limit must cover them too.
        let limits = peers.iter().map(|peer| highest_limit(history, peer, group));
        if let Some((handlers, limit)) = (1..).zip(limits).find(|(handlers, limit)| handlers > limit) {
            let what = format!("group {group} runs {handlers} handlers under a limit of {limit}");
            violate(Promise::StrictLimit, what, &peers);
        }
    }
    violations
}

/// The highest limit that can have been in force when the run was claimed.
fn highest_limit(history: &History, run: &Run, group: &str) -> usize {
    let sent = history.limit_changes.iter().take_while(|change| change.sent_at <= run.from);
    sent.fold(0, |highest, change| {
        let limit = change.limits.of_groups.get(group).copied().unwrap_or(change.limits.of_queue);
        if change.last_claim < run.claim { limit } else { limit.max(highest) }
    })
}
