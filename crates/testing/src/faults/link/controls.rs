use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use super::connection::Connection;
use super::requests::Request;
use super::trap::Snare;

/// What the test has asked of a link, shared with the relay's threads.
#[derive(Default)]
pub(super) struct Controls {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) is_silent: bool,
    pub(super) is_dropped: bool,
    pub(super) loses_cancels: bool,
    pub(super) delay: Duration,
    pub(super) snares: Vec<Arc<Snare>>,
    pub(super) connections: Vec<Weak<Connection>>,
}

impl Controls {
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Anything that a waiting thread looks at must change in here, or that thread may sleep on.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let outcome = change(&mut self.state());
        self.changed.notify_all();
        outcome
    }

    pub(super) fn wait_until(&self, is_over: impl Fn(&State) -> bool) {
        drop(self.changed.wait_while(self.state(), |state| !is_over(state)));
    }

    /// Takes the oldest snare that was set for this request.
    pub(super) fn spring(&self, request: &Request) -> Option<Arc<Snare>> {
        let snares = &mut self.state().snares;
        let position = snares.iter().position(|snare| request.runs(&snare.text))?;
        Some(snares.remove(position))
    }
}
