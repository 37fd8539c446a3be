//! SIGTERM and Ctrl-C, which are a worker's only while it runs.

#[cfg(unix)]
mod others;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use evenkeel_core::Error;

#[cfg(unix)]
use self::unix::Listener;
#[cfg(windows)]
use self::windows::Listener;
use crate::error::worker_error;

/// The signals that ask a process to stop, caught from the moment that this is made until it is dropped.
pub(crate) struct Signals(Listener);

impl Signals {
    pub(crate) fn new() -> Result<Self, Error> {
        Listener::new().map(Self).map_err(|error| worker_error(format!("cannot catch signals: {error}")))
    }

    pub(crate) async fn next(&mut self) {
        self.0.next().await;
    }
}
