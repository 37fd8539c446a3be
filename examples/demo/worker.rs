//! The worker processes, which are this same program run again.

use std::{
    future::poll_fn,
    io,
    net::Ipv4Addr,
    pin::pin,
    process::{self, ExitStatus, Stdio},
    task::Poll,
    time::Duration,
};

use anyhow::{Context as _, ensure};
use evenkeel::{Client, Job, Queue, Worker, handler};
use tokio::{
    process::{Child, ChildStdin, Command},
    sync::oneshot,
};

use crate::{
    journal::{Entry, Journal},
    story::{DECLARED_LIMIT, Export},
};

pub(crate) const PROCESSES: usize = 3;
pub(crate) const SLOTS: usize = 4;

#[handler]
async fn export(Export { tenant, takes, enqueued_at }: Export) -> io::Result<()> {
    let (pid, waited) = (process::id(), enqueued_at.elapsed().unwrap_or_default());
    Entry::Started { tenant: tenant.clone(), pid, waited }.write_to(io::stdout())?;
    tokio::time::sleep(takes).await;
    Entry::Finished { tenant, pid }.write_to(io::stdout())
}

/// Works until standard input closes, which it does however the demo ends.
pub(crate) async fn work(url: &str) -> anyhow::Result<()> {
    let worker = Worker::builder(Client::connect(url).await?)
        .slots(SLOTS)
        .queue(Queue::new(Export::KIND.queue()).group_concurrency(DECLARED_LIMIT))
        .shutdown_deadline(Duration::from_secs(3))
        .metrics_addr((Ipv4Addr::LOCALHOST, 0).into())
        .start()
        .await?;
    let metrics = worker.metrics_addr().context("the worker serves no metrics")?;
    Entry::Joined { pid: process::id(), metrics }.write_to(io::stdout())?;

    let (close, closed) = oneshot::channel();
    std::thread::spawn(|| close.send(io::copy(&mut io::stdin(), &mut io::sink())));
    tokio::select! {
        stopped = worker.stopped() => Ok(stopped?),
        _ = closed => Ok(worker.shutdown().await?),
    }
}

/// Dropping this kills the processes, and waits until they are gone.
pub(crate) struct Workers {
    children: Vec<Child>,
    /// Kept apart, because waiting for a child closes the input that it still holds.
    inputs: Vec<ChildStdin>,
}

impl Workers {
    pub(crate) fn spawn(url: &str, journal: &Journal) -> io::Result<Self> {
        let spawn = |_| {
            Command::new(std::env::current_exe()?)
                .args(["worker", url])
                .stdin(Stdio::piped())
                .stdout(journal.as_stdout()?)
                // Ctrl-C reaches only the demo, which then ends its workers.
                .process_group(0)
                .kill_on_drop(true)
                .spawn()
        };
        let mut children = (0..PROCESSES).map(spawn).collect::<io::Result<Vec<_>>>()?;
        let inputs = children.iter_mut().filter_map(|child| child.stdin.take()).collect();
        Ok(Self { children, inputs })
    }

    pub(crate) async fn first_exit(&mut self) -> io::Result<ExitStatus> {
        poll_fn(|cx| {
            let mut exits = self.children.iter_mut().map(|child| pin!(child.wait()).poll(cx));
            exits.find(Poll::is_ready).unwrap_or(Poll::Pending)
        })
        .await
    }

    /// Lets running jobs finish, and waits for every process.
    pub(crate) async fn stop(&mut self) -> anyhow::Result<()> {
        self.inputs.clear();
        for child in &mut self.children {
            let status = child.wait().await?;
            ensure!(status.success(), "a worker did not shut down cleanly ({status})");
        }
        Ok(())
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        for child in &mut self.children {
            if child.start_kill().is_ok() {
                while let Ok(None) = child.try_wait() {
                    std::thread::sleep(Duration::from_millis(1));
                }
            }
        }
    }
}
