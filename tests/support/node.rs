//! Workers in processes of their own.

use std::{
    path::PathBuf,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use evenkeel::{Client, Queue, Worker, WorkerBuilder};
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};
use tokio::process::{Child, Command};

use crate::{Declared, Journal, QUEUE, elsewhere, other, step, vital_step, within_patience, work};

/// The settings of a worker for [`Work`](crate::Work) and its siblings. `None` leaves a default.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[expect(missing_docs, reason = "these are the settings of `WorkerBuilder`")]
pub struct NodeSpec {
    pub url: String,
    pub schema: String,
    pub journal: Journal,
    /// Of `work`, `other`, `elsewhere`, `step` and `vital_step`.
    pub kinds: Vec<String>,
    pub slots: usize,
    pub headroom: Option<usize>,
    /// Declared as the group concurrency of [`QUEUE`].
    pub limit: Option<u32>,
    /// The whole declaration of [`QUEUE`], in place of `limit`.
    pub declared: Option<Declared>,
    pub name: Option<String>,
    pub lease: Option<Duration>,
    pub poll_interval: Option<Duration>,
    pub shutdown_deadline: Option<Duration>,
    pub exit_when_cut_off: bool,
    pub lock_directory: Option<PathBuf>,
}

impl NodeSpec {
    /// The worker, to be run in this process.
    pub fn builder(&self) -> WorkerBuilder {
        let client = Client::builder().url(&self.url).schema(&self.schema).build().unwrap();
        let mut worker = Worker::builder(client)
            .slots(self.slots)
            .exit_when_cut_off(self.exit_when_cut_off)
            .share(self.journal.clone());
        for kind in &self.kinds {
            worker = match kind.as_str() {
                "work" => worker.handler(work),
                "other" => worker.handler(other),
                "elsewhere" => worker.handler(elsewhere),
                "step" => worker.handler(step),
                "vital_step" => worker.handler(vital_step),
                _ => panic!("no test handler serves {kind}"),
            };
        }
        worker = set(worker, self.limit, |worker, limit| worker.queue(Queue::new(QUEUE).group_concurrency(limit)));
        worker = set(worker, self.declared.as_ref().map(Declared::queue), WorkerBuilder::queue);
        worker = set(worker, self.headroom, WorkerBuilder::headroom);
        worker = set(worker, self.name.clone(), WorkerBuilder::name);
        worker = set(worker, self.lock_directory.clone(), WorkerBuilder::lock_directory);
        worker = set(worker, self.lease, WorkerBuilder::lease);
        worker = set(worker, self.poll_interval, WorkerBuilder::poll_interval);
        set(worker, self.shutdown_deadline, WorkerBuilder::shutdown_deadline)
    }

    /// The command that runs the worker in a process of its own.
    pub fn command(&self) -> Command {
        let test = std::env::current_exe().unwrap();
        let mut command = Command::new(test.parent().unwrap().with_file_name("test-node"));
        command.arg(serde_json::to_string(self).unwrap());
        command
    }

    /// Runs the worker in a process of its own.
    pub fn spawn(&self) -> Node {
        Node::spawn(self.command())
    }
}

/// Applies a builder's setting if there is a value for it.
pub(crate) fn set<B, T>(builder: B, value: Option<T>, with: impl FnOnce(B, T) -> B) -> B {
    match value {
        Some(value) => with(builder, value),
        None => builder,
    }
}

/// A worker process, which is killed when this is dropped.
#[derive(Debug)]
pub struct Node {
    child: Child,
    pid: u32,
    /// The process ends when this closes, and so never outlives the test's.
    _lifeline: Option<tokio::process::ChildStdin>,
}

impl Node {
    /// Runs a [`NodeSpec::command`].
    pub fn spawn(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        Self { pid: child.id().unwrap(), _lifeline: child.stdin.take(), child }
    }

    /// The id that the process's records carry.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Sends a signal, such as `Signal::STOP` to freeze the process.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid.cast_signed()).unwrap(), signal).unwrap();
    }

    /// Kills the process, and waits until it is gone.
    pub async fn kill(&mut self) {
        self.child.kill().await.unwrap();
    }

    /// Waits until the process has ended.
    pub async fn exited(&mut self) -> ExitStatus {
        within_patience("the node's exit", self.child.wait()).await.unwrap()
    }
}
