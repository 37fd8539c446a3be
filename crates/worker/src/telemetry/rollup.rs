//! Counts that are kept in memory, and added to the database's rollups now and then.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use evenkeel_core::{
    Error,
    engine::{Counts, Session},
};

use super::Verdict;
use crate::catalog::ServedQueue;

/// Waits are rounded down to this many seconds, which is also how late a report can be.
const WAIT_STEP: u64 = 10;
/// Rollups are kept for no longer.
const LONGEST_WAIT: u64 = 7 * 24 * 60 * 60;

pub(crate) struct Rollups {
    /// In the order of the served queues.
    unreported: Vec<Unreported>,
    /// Held during a report, so that a worker that stops waits for one that is under way.
    reporting: tokio::sync::Mutex<()>,
}

/// What has happened in one queue since the last report.
#[derive(Default)]
struct Unreported {
    queue: &'static str,
    started: AtomicU64,
    succeeded: AtomicU64,
    failed: AtomicU64,
    waited_micros: AtomicU64,
    longest_wait_micros: AtomicU64,
    late_starts: Mutex<BTreeMap<u64, u64>>,
}

impl Rollups {
    pub(crate) fn new(queues: &[ServedQueue]) -> Self {
        let unreported = queues.iter().map(|queue| Unreported { queue: queue.name, ..Unreported::default() });
        Self { unreported: unreported.collect(), reporting: tokio::sync::Mutex::default() }
    }

    pub(crate) fn count_start(&self, queue: usize, waited: Duration) {
        let (counts, micros) = (&self.unreported[queue], waited.as_micros() as u64);
        counts.started.fetch_add(1, Relaxed);
        counts.waited_micros.fetch_add(micros, Relaxed);
        counts.longest_wait_micros.fetch_max(micros, Relaxed);
        if let steps @ 1.. = waited.as_secs().min(LONGEST_WAIT) / WAIT_STEP {
            *counts.late_starts().entry(steps * WAIT_STEP).or_default() += 1;
        }
    }

    pub(crate) fn count_end(&self, queue: usize, verdict: Verdict) {
        let count = match verdict {
            Verdict::Succeeded => &self.unreported[queue].succeeded,
            Verdict::Failed | Verdict::Dead => &self.unreported[queue].failed,
            Verdict::Snoozed | Verdict::Suspended | Verdict::Cancelled | Verdict::Interrupted => return,
        };
        count.fetch_add(1, Relaxed);
    }

    /// Makes no call if nothing has happened. A call that fails may have committed, so its counts are not sent again.
    pub(crate) async fn report(&self, session: &mut Session) -> Result<(), Error> {
        let _reporting = self.reporting.lock().await;
        let counts: Vec<_> = self.unreported.iter().filter_map(Unreported::take).collect();
        if counts.is_empty() { Ok(()) } else { session.add_rollups(&counts).await }
    }
}

impl Unreported {
    fn take(&self) -> Option<Counts> {
        let [started, succeeded, failed] = [&self.started, &self.succeeded, &self.failed].map(|n| n.swap(0, Relaxed));
        (started + succeeded + failed > 0).then(|| Counts {
            queue: self.queue,
            started,
            succeeded,
            failed,
            waited_micros: self.waited_micros.swap(0, Relaxed),
            longest_wait_micros: self.longest_wait_micros.swap(0, Relaxed),
            late_starts: std::mem::take(&mut self.late_starts()),
        })
    }

    fn late_starts(&self) -> MutexGuard<'_, BTreeMap<u64, u64>> {
        self.late_starts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
