//! One call of a handler: telling it to stop, and knowing when it has. It is for one job, or for a batch.

mod drive;
mod running;

use std::{
    collections::BTreeSet,
    fmt,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

pub(crate) use drive::Handled;
use evenkeel_core::JobId;
pub(crate) use running::Running;
use tokio::{sync::Notify, time::timeout_at};

use crate::lease::Tenure;

/// Why a handler should stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StopReason {
    /// The attempt has outlasted its timeout, and counts as failed.
    TimedOut,
    /// The job was cancelled.
    Cancelled,
    /// The worker's shutdown deadline has come. The job will run again, and no attempt is used.
    Shutdown,
    /// The worker cannot renew its lease, or the database has lost this claim, so another may soon start this job.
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
            Self::LeaseLost => "the worker cannot renew its lease, or has lost its claim",
            Self::Returned => "the handler has returned",
        })
    }
}

impl std::error::Error for StopReason {}

/// What a handler and the worker share while it runs.
pub(crate) struct Call {
    /// Absent for a kind that keeps running without a lease.
    tenure: Option<Arc<Tenure>>,
    jobs: usize,
    state: Mutex<State>,
    changed: Notify,
    is_taken_up: AtomicBool,
    is_being_polled: AtomicBool,
}

#[derive(Default)]
struct State {
    stop: Option<StopReason>,
    is_watched: bool,
    has_started: bool,
    blocking_calls: usize,
    cancelled: BTreeSet<JobId>,
    completing: BTreeSet<JobId>,
    is_closed: bool,
}

impl Call {
    pub(crate) fn new(tenure: Option<Arc<Tenure>>, jobs: usize) -> Self {
        Self {
            tenure,
            jobs,
            state: Mutex::default(),
            changed: Notify::new(),
            is_taken_up: false.into(),
            is_being_polled: false.into(),
        }
    }

    /// Only the first caller gets `true`: the call's task as it begins, or the worker that has waited too long for that.
    pub(crate) fn take_up(&self) -> bool {
        !self.is_taken_up.swap(true, Ordering::Relaxed)
    }

    pub(crate) fn while_polling<T>(&self, poll: impl FnOnce() -> T) -> T {
        self.is_being_polled.store(true, Ordering::Relaxed);
        let polled = poll();
        self.is_being_polled.store(false, Ordering::Relaxed);
        polled
    }

    /// Whether the call has one of the runtime's threads just now.
    pub(crate) fn is_being_polled(&self) -> bool {
        self.is_being_polled.load(Ordering::Relaxed)
    }

    /// The first reason stands.
    pub(crate) fn stop(&self, reason: StopReason) {
        self.state().stop.get_or_insert(reason);
        self.changed.notify_waiters();
    }

    /// The handler goes on for as long as any of its jobs is wanted.
    pub(crate) fn cancel(&self, id: JobId) {
        let mut state = self.state();
        state.cancelled.insert(id);
        if state.cancelled.len() == self.jobs {
            drop(state);
            self.stop(StopReason::Cancelled);
        }
    }

    pub(crate) fn is_cancelled(&self, id: JobId) -> bool {
        self.state().cancelled.contains(&id)
    }

    /// Stops the handler as if its lease had run out, and returns whether that is news to it.
    pub(crate) fn lose_claim(&self) -> bool {
        let must_stop = self.tenure.is_some() && self.stop_reason().is_none();
        if must_stop {
            self.stop(StopReason::LeaseLost);
        }
        must_stop
    }

    /// Reads the clock itself, so that a process which thaws need not wait for its lease thread.
    pub(crate) fn stop_reason(&self) -> Option<StopReason> {
        let stop = self.state().stop;
        if stop.is_none() && self.has_lapsed() {
            self.stop(StopReason::LeaseLost);
            return self.state().stop;
        }
        stop
    }

    /// Has a timer of its own, because the lease thread can be held up, as by a log that blocks.
    pub(crate) async fn stopped(&self) -> StopReason {
        loop {
            let changed = self.changed.notified();
            if let Some(reason) = self.stop_reason() {
                return reason;
            }
            match &self.tenure {
                Some(tenure) => timeout_at(tenure.lapses_at().into(), changed).await.unwrap_or_default(),
                None => changed.await,
            }
        }
    }

    /// Notes that the handler looks out for a stop, and so should get time to tidy up.
    pub(crate) fn watch(&self) {
        self.state().is_watched = true;
    }

    fn is_watched(&self) -> bool {
        self.state().is_watched
    }

    pub(crate) fn has_started(&self) -> bool {
        self.state().has_started
    }

    /// Notes that a transaction may complete the job. Once the call is over none may, and this is `false`.
    pub(crate) fn begin_completion(&self, id: JobId) -> bool {
        let mut state = self.state();
        if !state.is_closed {
            state.completing.insert(id);
        }
        !state.is_closed
    }

    pub(crate) fn is_completing(&self, id: JobId) -> bool {
        self.state().completing.contains(&id)
    }

    /// Keeps the slot taken for as long as the result lives. Once the call is over there is no slot to keep.
    pub(crate) fn begin_blocking(self: &Arc<Self>) -> Result<Blocking, StopReason> {
        let mut state = self.state();
        if let Some(reason) = state.stop {
            return Err(reason);
        }
        state.blocking_calls += 1;
        Ok(Blocking(Arc::clone(self)))
    }

    /// Bars new blocking work, and waits for all that has begun.
    pub(crate) async fn close(&self) {
        self.stop(StopReason::Returned);
        loop {
            let changed = self.changed.notified();
            if self.state().blocking_calls == 0 {
                break;
            }
            changed.await;
        }
        self.state().is_closed = true;
    }

    fn has_lapsed(&self) -> bool {
        self.tenure.as_ref().is_some_and(|tenure| tenure.has_lapsed())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Blocking(Arc<Call>);

impl Drop for Blocking {
    fn drop(&mut self) {
        self.0.state().blocking_calls -= 1;
        self.0.changed.notify_waiters();
    }
}
