//! The worker's side of its lease: for how long its own clock lets it run handlers.
//!
//! The database counts a lease from when a renewal is executed, and the worker from when it was sent.
//! So the worker's count always ends first, whatever the two clocks read.

mod keeper;
mod lock_file;

use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use evenkeel_core::engine::WorkerId;
pub(crate) use keeper::{Keeper, KeeperThread};
pub(crate) use lock_file::LockFile;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub(crate) struct Lease {
    latest: watch::Sender<Option<Arc<Tenure>>>,
    is_failing: AtomicBool,
    /// Renewal is to end.
    pub(crate) released: CancellationToken,
}

impl Lease {
    pub(crate) fn tenure(&self) -> Option<Arc<Tenure>> {
        self.latest.borrow().clone().filter(|tenure| !tenure.has_lapsed())
    }

    pub(crate) async fn held(&self) -> Arc<Tenure> {
        let mut changes = self.changes();
        loop {
            if let Some(tenure) = self.tenure() {
                return tenure;
            }
            let _ = changes.changed().await;
        }
    }

    pub(crate) fn changes(&self) -> watch::Receiver<Option<Arc<Tenure>>> {
        self.latest.subscribe()
    }

    /// Whether the lease is held, and its latest renewal worked.
    pub(crate) fn is_healthy(&self) -> bool {
        self.tenure().is_some() && !self.is_failing.load(Ordering::Relaxed)
    }

    /// Ends renewal, and returns the identity whose lease is left to end.
    pub(crate) fn give_up(&self) -> Option<WorkerId> {
        self.released.cancel();
        self.latest.borrow().as_ref().map(|tenure| tenure.worker)
    }
}

/// An unbroken stretch for which the lease is known to hold. A handler lives within the one in which
/// its claim was sent.
pub(crate) struct Tenure {
    pub(crate) worker: WorkerId,
    lapses_at: Mutex<Instant>,
    rescues_from: Instant,
}

impl Tenure {
    pub(crate) fn lapses_at(&self) -> Instant {
        *self.lapses_at.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn has_lapsed(&self) -> bool {
        Instant::now() >= self.lapses_at()
    }

    /// After an outage the other workers get a moment to come back too, before their jobs are taken.
    pub(crate) fn may_rescue(&self) -> bool {
        Instant::now() >= self.rescues_from
    }

    /// Moves the end, unless that has already come.
    fn move_end(&self, to: Instant) -> bool {
        let mut lapses_at = self.lapses_at.lock().unwrap_or_else(PoisonError::into_inner);
        let is_in_time = Instant::now() < *lapses_at;
        if is_in_time {
            *lapses_at = to;
        }
        is_in_time
    }
}

/// The parts of a lease, counted from when the last successful renewal was sent.
#[derive(Clone, Copy)]
pub(crate) struct Timing(pub(crate) Duration);

impl Timing {
    fn renew_after(self) -> Duration {
        self.0 / 6
    }

    /// Leaves time for a second try on a new connection.
    fn renewal_timeout(self) -> Duration {
        self.0 * 2 / 5
    }

    /// Handlers are told to stop.
    fn lapse_after(self) -> Duration {
        self.0 * 8 / 10
    }

    /// How long a handler that was told to stop has, before its future is dropped.
    pub(crate) fn grace(self) -> Duration {
        (self.0 / 10).min(Duration::from_secs(1))
    }

    /// From the lapse until the process is ended, if it is to be.
    fn exit_after_lapse(self) -> Duration {
        self.0 * 3 / 20
    }
}
