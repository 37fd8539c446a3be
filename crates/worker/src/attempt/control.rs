//! Telling handlers to stop, and knowing when they have.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use tokio::sync::watch;

use crate::lease::Tenure;

/// Why a handler should stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// The attempt has outlasted its timeout, and counts as failed.
    TimedOut,
    /// The job was cancelled.
    Cancelled,
    /// The worker's shutdown deadline has come. The job will run again, and no attempt is used.
    Shutdown,
    /// The worker cannot renew its lease, so another may soon start this job.
    LeaseLost,
    /// The handler has returned. Only work that it left behind sees this.
    Returned,
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TimedOut => "the attempt timed out",
            Self::Cancelled => "the job was cancelled",
            Self::Shutdown => "the worker is shutting down",
            Self::LeaseLost => "the worker cannot renew its lease",
            Self::Returned => "the handler has returned",
        })
    }
}

impl std::error::Error for StopReason {}

/// The state of one attempt that its handler and the worker share.
pub(crate) struct Control {
    /// Absent for a kind that keeps running without a lease.
    pub(super) tenure: Option<Arc<Tenure>>,
    state: watch::Sender<State>,
    is_watched: AtomicBool,
}

#[derive(Default)]
struct State {
    stop: Option<StopReason>,
    blocking_calls: usize,
}

impl Control {
    pub(super) fn new(tenure: Option<Arc<Tenure>>) -> Self {
        Self { tenure, state: watch::Sender::default(), is_watched: AtomicBool::new(false) }
    }

    /// The first reason stands.
    pub(super) fn stop(&self, reason: StopReason) {
        self.state.send_if_modified(|state| {
            let is_first = state.stop.is_none();
            state.stop.get_or_insert(reason);
            is_first
        });
    }

    /// Reads the clock itself, so that a process which thaws need not wait for its lease thread.
    pub(crate) fn stop_reason(&self) -> Option<StopReason> {
        if self.has_lapsed() {
            self.stop(StopReason::LeaseLost);
        }
        self.state.borrow().stop
    }

    pub(crate) async fn stopped(&self) -> StopReason {
        let mut changes = self.state.subscribe();
        loop {
            if let Some(reason) = self.stop_reason() {
                return reason;
            }
            let _ = changes.changed().await;
        }
    }

    /// Notes that the handler looks out for a stop, and so should get time to tidy up.
    pub(crate) fn watch(&self) {
        self.is_watched.store(true, Ordering::Release);
    }

    pub(super) fn is_watched(&self) -> bool {
        self.is_watched.load(Ordering::Acquire)
    }

    /// Keeps the slot taken for as long as the result lives. Once the attempt is over there is no slot to keep.
    pub(crate) fn begin_blocking(self: &Arc<Self>) -> Result<Blocking, StopReason> {
        let mut stop = None;
        self.state.send_if_modified(|state| {
            stop = state.stop;
            state.blocking_calls += usize::from(stop.is_none());
            false
        });
        stop.map_or_else(|| Ok(Blocking(Arc::clone(self))), Err)
    }

    /// Bars new blocking work, and waits for all that has begun.
    pub(super) async fn close(&self) {
        self.stop(StopReason::Returned);
        let _ = self.state.subscribe().wait_for(|state| state.blocking_calls == 0).await;
    }

    pub(super) fn has_lapsed(&self) -> bool {
        self.tenure.as_ref().is_some_and(|tenure| tenure.has_lapsed())
    }
}

pub(crate) struct Blocking(Arc<Control>);

impl Drop for Blocking {
    fn drop(&mut self) {
        self.0.state.send_modify(|state| state.blocking_calls -= 1);
    }
}
