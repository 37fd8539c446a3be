//! Every wait goes through here, so that Ctrl-C or SIGTERM unwinds the run and stops its processes.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tokio::{
    runtime::{Builder, Runtime},
    signal::unix::{SignalKind, signal},
    sync::watch,
};

pub(crate) struct Waiter {
    runtime: Runtime,
    interrupted: watch::Sender<bool>,
}

impl Waiter {
    pub(crate) fn new() -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let interrupted = watch::Sender::new(false);
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let _context = runtime.enter();
            let (mut signal, interrupted) = (signal(kind)?, interrupted.clone());
            runtime.spawn(async move {
                signal.recv().await;
                interrupted.send_replace(true);
            });
        }
        Ok(Self { runtime, interrupted })
    }

    pub(crate) fn check(&self) -> Result<()> {
        ensure!(!*self.interrupted.borrow(), "interrupted");
        Ok(())
    }

    pub(crate) fn block_on<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        let mut interrupted = self.interrupted.subscribe();
        self.runtime.block_on(async {
            tokio::select! {
                output = future => Ok(output),
                _ = interrupted.wait_for(|&interrupted| interrupted) => bail!("interrupted"),
            }
        })
    }

    pub(crate) fn sleep(&self, duration: Duration) -> Result<()> {
        self.block_on(async { tokio::time::sleep(duration).await })
    }
}
