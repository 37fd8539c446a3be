//! On Windows, tokio leaves an event that nobody listens for to the system.

use std::io;

use tokio::signal::windows::{CtrlC, CtrlShutdown, ctrl_c, ctrl_shutdown};

pub(super) struct Listener(CtrlC, CtrlShutdown);

impl Listener {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self(ctrl_c()?, ctrl_shutdown()?))
    }

    pub(super) async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
