//! What a worker does when the application's runtime has no thread free, as when handlers block them all.

use std::{
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use super::{Dispatcher, Event, ledger::Spawned};
use crate::attempt::Reports;

/// How often a worker that has jobs sends the runtime a probe.
pub(super) const PROBE_EVERY: Duration = Duration::from_millis(500);
/// How long a probe may wait for a thread.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const MOST_JOBS_NAMED: usize = 16;

impl Dispatcher {
    pub(super) fn probe_runtime(&mut self) {
        match self.probe_sent_at {
            None => {
                self.probe_sent_at = Some(Instant::now());
                let events = self.handlers.events.clone();
                self.handlers.runtime.spawn(async move { events.send(Event::Probed).is_ok() });
            }
            Some(sent_at) if sent_at.elapsed() >= LONGEST_WAIT && !self.is_starved() => self.starve(),
            Some(_) => {}
        }
    }

    pub(super) fn probe_returned(&mut self) {
        let sent_at = self.probe_sent_at.take();
        if self.process.is_starved.swap(false, Ordering::Relaxed) {
            let waited = sent_at.map(|at| at.elapsed());
            tracing::info!(?waited, "the runtime has a free thread again, and the worker claims again");
        }
    }

    fn is_starved(&self) -> bool {
        self.process.is_starved.load(Ordering::Relaxed)
    }

    /// Stops claiming until the probe returns, and hands back the jobs that have not begun.
    fn starve(&mut self) {
        let Self { process, claimer, slots, .. } = self;
        process.is_starved.store(true, Ordering::Relaxed);
        let withdrawn: Vec<_> = (claimer.ledger.spawned().filter(|spawned| spawned.attempt.call.take_up()))
            .map(|Spawned { attempt, riders, .. }| {
                Reports::unstarted(attempt.job.id, riders.iter().copied(), attempt.job.claim)
            })
            .collect();
        tracing::warn!(
            handed_back = withdrawn.iter().flat_map(Reports::iter).count(),
            "no thread of the runtime has been free for a second, so the worker claims nothing until one is"
        );
        let attempts = claimer.ledger.spawned().map(|spawned| &spawned.attempt);
        for attempt in attempts.filter(|attempt| attempt.call.is_being_polled()).take(MOST_JOBS_NAMED) {
            tracing::warn!(
                id = i64::from(attempt.job.id),
                kind = attempt.kind.name(),
                group = attempt.job.group.as_deref(),
                "this job's handler holds a thread of the runtime: run blocking work with `ctx.spawn_blocking`"
            );
        }
        for reports in withdrawn {
            reports.iter().for_each(|report| claimer.installation.running.remove(report.id, report.claim));
            claimer.note_end(reports, slots);
        }
    }
}
