//! Safe code cannot take a signal's handler away again. So one thread receives the signals for good, gives each to
//! the workers that run, and when there are none does what the process would have done without it.

use std::{
    io, process,
    sync::{Mutex, PoisonError},
    thread,
};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
    low_level::emulate_default_handler,
};
use tokio::sync::broadcast;

use super::others::OtherHandlers;

static WORKERS: Mutex<Option<broadcast::Sender<()>>> = Mutex::new(None);

pub(super) struct Listener(broadcast::Receiver<()>);

impl Listener {
    pub(super) fn new() -> io::Result<Self> {
        let mut workers = WORKERS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(workers) = &*workers {
            return Ok(Self(workers.subscribe()));
        }
        let (sender, receiver) = broadcast::channel(2);
        start_relay(sender.clone())?;
        *workers = Some(sender);
        Ok(Self(receiver))
    }

    pub(super) async fn next(&mut self) {
        // The sender is never dropped, so an error only says that more signals came than were kept.
        let _ = self.0.recv().await;
    }
}

fn start_relay(workers: broadcast::Sender<()>) -> io::Result<()> {
    let (mut signals, mut others) = OtherHandlers::beside(|| Signals::new([SIGINT, SIGTERM]))?;
    let relay = move || {
        for signal in &mut signals {
            // A container's first process is not ended by a signal that it has no handler for.
            if workers.send(()).is_err() && process::id() != 1 && !others.may_catch(signal) {
                let _ = emulate_default_handler(signal);
            }
        }
    };
    thread::Builder::new().name("evenkeel-signals".to_owned()).spawn(relay).map(drop)
}
