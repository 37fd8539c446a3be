use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use evenkeel_core::JobId;
use tokio::sync::Notify;

use super::{Control, StopReason};

/// A worker's attempts, each from before its first poll until it has really stopped.
#[derive(Default)]
pub(crate) struct Running {
    attempts: Mutex<Attempts>,
    emptied: Notify,
}

#[derive(Default)]
struct Attempts {
    by_claim: HashMap<(JobId, i64), Arc<Control>>,
    all_stopped: Option<StopReason>,
    /// A cancel can overtake the reply to the claim of its job.
    cancelled: Vec<(JobId, i64)>,
}

impl Running {
    pub(super) fn insert(&self, id: JobId, claim: i64, control: &Arc<Control>) {
        let mut attempts = self.lock();
        if let Some(reason) = attempts.all_stopped {
            control.stop(reason);
        } else if attempts.cancelled.contains(&(id, claim)) {
            control.stop(StopReason::Cancelled);
        }
        attempts.by_claim.insert((id, claim), Arc::clone(control));
    }

    pub(super) fn remove(&self, id: JobId, claim: i64) {
        let mut attempts = self.lock();
        attempts.by_claim.remove(&(id, claim));
        if attempts.by_claim.is_empty() {
            self.emptied.notify_waiters();
        }
    }

    /// Takes all of this worker's claims that the database now marks as cancelled.
    pub(crate) fn cancel(&self, cancelled: Vec<(JobId, i64)>) {
        let mut attempts = self.lock();
        for control in cancelled.iter().filter_map(|claim| attempts.by_claim.get(claim)) {
            control.stop(StopReason::Cancelled);
        }
        attempts.cancelled = cancelled;
    }

    /// Stops later attempts too.
    pub(crate) fn stop_all(&self, reason: StopReason) {
        let mut attempts = self.lock();
        attempts.all_stopped = Some(reason);
        attempts.by_claim.values().for_each(|control| control.stop(reason));
    }

    pub(crate) fn stop_lapsed(&self) {
        for control in self.lock().by_claim.values().filter(|control| control.has_lapsed()) {
            control.stop(StopReason::LeaseLost);
        }
    }

    pub(crate) fn any_lapsed(&self) -> bool {
        self.lock().by_claim.values().any(|control| control.has_lapsed())
    }

    pub(crate) async fn none_left(&self) {
        loop {
            let emptied = self.emptied.notified();
            if self.lock().by_claim.is_empty() {
                return;
            }
            emptied.await;
        }
    }

    fn lock(&self) -> MutexGuard<'_, Attempts> {
        self.attempts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
