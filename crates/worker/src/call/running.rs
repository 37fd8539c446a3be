use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use evenkeel_core::JobId;
use tokio::sync::Notify;

use super::{Call, StopReason};

/// The calls for one installation's claims, each from before its first poll until it has really stopped.
#[derive(Default)]
pub(crate) struct Running {
    calls: Mutex<Calls>,
    emptied: Notify,
}

#[derive(Default)]
struct Calls {
    by_claim: HashMap<(JobId, i64), Arc<Call>>,
    all_stopped: Option<StopReason>,
    /// A cancel can overtake the reply to the claim of its job.
    cancelled: Vec<(JobId, i64)>,
}

impl Running {
    pub(crate) fn insert(&self, id: JobId, claim: i64, call: &Arc<Call>) {
        let mut calls = self.lock();
        if let Some(reason) = calls.all_stopped {
            call.stop(reason);
        } else if calls.cancelled.contains(&(id, claim)) {
            call.cancel(id);
        }
        calls.by_claim.insert((id, claim), Arc::clone(call));
    }

    pub(crate) fn remove(&self, id: JobId, claim: i64) {
        let mut calls = self.lock();
        calls.by_claim.remove(&(id, claim));
        if calls.by_claim.is_empty() {
            self.emptied.notify_waiters();
        }
    }

    /// Takes all of this worker's claims that the database now marks as cancelled.
    pub(crate) fn cancel(&self, cancelled: Vec<(JobId, i64)>) {
        let mut calls = self.lock();
        for &(id, claim) in &cancelled {
            calls.by_claim.get(&(id, claim)).inspect(|call| call.cancel(id));
        }
        calls.cancelled = cancelled;
    }

    /// Stops later calls too.
    pub(crate) fn stop_all(&self, reason: StopReason) {
        let mut calls = self.lock();
        calls.all_stopped = Some(reason);
        calls.by_claim.values().for_each(|call| call.stop(reason));
    }

    pub(crate) fn stop_lapsed(&self) {
        for call in self.lock().by_claim.values().filter(|call| call.has_lapsed()) {
            call.stop(StopReason::LeaseLost);
        }
    }

    pub(crate) fn any_lapsed(&self) -> bool {
        self.lock().by_claim.values().any(|call| call.has_lapsed())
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

    fn lock(&self) -> MutexGuard<'_, Calls> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
