//! What a worker does when the application's runtime has no thread free, as when handlers block them all.

use std::{
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use tokio::task::JoinHandle;

use super::{Dispatcher, claimer::Claimer, ledger::Spawned, slots::Seat};
use crate::attempt::Reports;

/// How often a worker that has jobs sends the runtime a probe.
pub(super) const PROBE_EVERY: Duration = Duration::from_millis(500);
/// How long a probe may wait for a thread.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const MOST_JOBS_NAMED: usize = 16;

/// Returns when the probe was sent, once it has run.
pub(super) async fn returned(probe: &mut Option<(Instant, JoinHandle<()>)>) -> Instant {
    let Some((sent_at, task)) = probe else { return std::future::pending().await };
    let _ = task.await;
    *sent_at
}

impl Dispatcher {
    pub(super) fn probe_runtime(&mut self) {
        match &self.probe {
            None => self.probe = Some((Instant::now(), self.runtime.spawn(async {}))),
            Some((sent_at, _)) if sent_at.elapsed() >= LONGEST_WAIT && !self.is_starved() => self.starve(),
            Some(_) => {}
        }
    }

    pub(super) fn probe_returned(&mut self, sent_at: Instant) {
        self.probe = None;
        if self.process.is_starved.swap(false, Ordering::Relaxed) {
            tracing::info!(waited = ?sent_at.elapsed(), "the runtime has a free thread again, and the worker claims again");
        }
    }

    fn is_starved(&self) -> bool {
        self.process.is_starved.load(Ordering::Relaxed)
    }

    /// Stops claiming until the probe returns, and hands back the jobs that have not begun.
    fn starve(&mut self) {
        self.process.is_starved.store(true, Ordering::Relaxed);
        let withdrawn =
            self.claimers.iter_mut().map(|claimer| claimer.withdraw_unstarted(&mut self.slots.seat(claimer.seat)));
        let handed_back: usize = withdrawn.sum();
        tracing::warn!(
            handed_back,
            "no thread of the runtime has been free for a second, so the worker claims nothing until one is"
        );
        let attempts = (self.claimers.iter())
            .flat_map(|claimer| claimer.ledger.spawned().map(|spawned| (&claimer.installation, &spawned.attempt)));
        for (installation, attempt) in
            attempts.filter(|(_, attempt)| attempt.call.is_being_polled()).take(MOST_JOBS_NAMED)
        {
            tracing::warn!(
                id = i64::from(attempt.job.id),
                kind = attempt.kind.name(),
                group = attempt.job.group.as_deref(),
                installation = installation.name.as_deref(),
                "this job's handler holds a thread of the runtime: run blocking work with `ctx.spawn_blocking`"
            );
        }
    }
}

impl Claimer {
    fn withdraw_unstarted(&mut self, seat: &mut Seat<'_>) -> usize {
        let withdrawn: Vec<_> = (self.ledger.spawned().filter(|spawned| spawned.attempt.call.take_up()))
            .map(|Spawned { attempt, riders, .. }| {
                Reports::unstarted(attempt.job.id, riders.iter().copied(), attempt.job.claim)
            })
            .collect();
        let jobs = withdrawn.iter().flat_map(Reports::iter).count();
        for reports in withdrawn {
            reports.iter().for_each(|report| self.installation.running.remove(report.id, report.claim));
            self.note_end(reports, seat);
        }
        jobs
    }
}
