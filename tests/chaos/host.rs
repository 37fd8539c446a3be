//! One worker after another behind one link, and the faults that befall them.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom},
    path::Path,
    sync::Mutex,
};

use evenkeel_testing::faults::{Link, Trap};
use evenkeel_tests::{Node, PATIENCE, monotonic};
use futures::FutureExt;
use rustix::process::Signal;
use tokio::{
    process::Command,
    time::{sleep, timeout},
};

use crate::chaos::{
    history::{History, Inflicted, Process},
    protocol::{BEAT, LEASE, NodeSettings, Shape},
    schedule::{Fault, Step},
    workload::BAIT,
};

pub(crate) struct Host<'a> {
    history: &'a Mutex<History>,
    journals: &'a Path,
    link: Link,
    shape: Shape,
    worker: Option<(usize, Node)>,
}

impl<'a> Host<'a> {
    pub(crate) fn start(history: &'a Mutex<History>, journals: &'a Path, url: &str, shape: Shape) -> Self {
        let mut host = Self { history, journals, link: Link::to(url), shape, worker: None };
        host.start_worker();
        host
    }

    fn start_worker(&mut self) {
        let processes = &mut self.history.lock().unwrap().processes;
        let process = processes.len();
        processes.push(Process { slots: self.shape.slots, share: self.shape.share, beats: Vec::new() });

        let journal = self.journals.join(process.to_string());
        File::create(&journal).unwrap();
        let settings = NodeSettings { url: self.link.url().to_owned(), journal, shape: self.shape };
        let mut command = Command::new(env!("CARGO_BIN_EXE_chaos-node"));
        command.arg(serde_json::to_string(&settings).unwrap());
        self.worker = Some((process, Node::spawn(command)));
    }

    pub(crate) async fn suffer(&mut self, steps: &[Step]) {
        for step in steps {
            sleep(step.after).await;
            if let Err(standstill) = self.inflict(step).await {
                return self.history.lock().unwrap().standstills.push((monotonic(), standstill));
            }
        }
    }

    pub(crate) async fn stop(&mut self) {
        let Some((process, mut node)) = self.worker.take() else { return };
        match node.exited().now_or_never() {
            Some(status) => {
                let standstill = format!("process {process} ended by itself: {status}");
                self.history.lock().unwrap().standstills.push((monotonic(), standstill));
            }
            None => node.kill().await,
        }
    }

    async fn inflict(&mut self, &Step { fault, lasts, .. }: &Step) -> Result<(), String> {
        if matches!(fault, Fault::Kill | Fault::LongFreeze | Fault::LongSilence) {
            let _ = timeout(LEASE, self.takes_bait()).await;
        }
        let (process, node) = self.worker.as_mut().unwrap();
        let process = *process;
        if let Some(status) = node.exited().now_or_never() {
            self.worker = None;
            return Err(format!("process {process} ended by itself: {status}"));
        }
        let mut from = monotonic();
        match fault {
            Fault::Kill | Fault::Terminate => {
                node.signal(if fault == Fault::Kill { Signal::KILL } else { Signal::TERM });
                node.exited().await;
                sleep(lasts).await;
                self.start_worker();
            }
            Fault::ShortFreeze | Fault::LongFreeze => {
                node.signal(Signal::STOP);
                sleep(lasts).await;
                node.signal(Signal::CONT);
            }
            Fault::ShortSilence | Fault::LongSilence => {
                self.link.silence();
                sleep(lasts).await;
                self.link.resume();
            }
            Fault::Sever => self.link.sever(),
            Fault::LostReply(text) | Fault::LateReply(text) | Fault::LateRequest(text) => {
                let _trap = self.spring(fault, text).await?;
                from = monotonic();
                sleep(lasts).await;
            }
            Fault::DatabaseCrash => unreachable!("the database has steps of its own"),
        }
        self.history.lock().unwrap().faults.push(Inflicted { fault, process: Some(process), from, until: monotonic() });
        Ok(())
    }

    /// Waits until the worker starts a job that would still be running after a rescue.
    async fn takes_bait(&self) {
        let (process, _) = self.worker.as_ref().unwrap();
        let mut journal = File::open(self.journals.join(process.to_string())).unwrap();
        journal.seek(SeekFrom::End(0)).unwrap();
        while !io::read_to_string(&journal).unwrap().contains(BAIT) {
            sleep(BEAT).await;
        }
    }

    /// Sets the trap until it springs. One stays silent if a crash closes the connection that it caught.
    async fn spring(&self, fault: Fault, text: &str) -> Result<Trap, String> {
        for _ in 0..PATIENCE.as_secs() / LEASE.as_secs() {
            let trap = match fault {
                Fault::LostReply(_) => self.link.lose_reply_to(text),
                Fault::LateReply(_) => self.link.hold_reply_to(text),
                _ => self.link.hold_request(text),
            };
            if timeout(LEASE, trap.happened()).await.is_ok() {
                return Ok(trap);
            }
        }
        Err(format!("the worker with {} slots sent no {text:?} for {PATIENCE:?}", self.shape.slots))
    }
}
