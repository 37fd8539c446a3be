//! Running the real binary.

use std::{ops::Deref, process::Stdio};

use evenkeel::{JobId, Queue, Worker};
use evenkeel_tests::{Act, Fixture, QUEUE, Work, within_patience, work};
use serde_json::Value;
use tokio::{io::AsyncWriteExt, process::Command};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_evenkeel");

/// The command, on a migrated schema of its own.
pub(crate) struct Cli(pub(crate) Fixture);

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Deref for Cli {
    type Target = Fixture;

    fn deref(&self) -> &Fixture {
        &self.0
    }
}

impl Cli {
    pub(crate) async fn new() -> Self {
        Self(Fixture::new().await)
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = command(line);
        command.env("DATABASE_URL", &self.url).env("EVENKEEL_SCHEMA", self.client.schema());
        command
    }

    pub(crate) async fn run(&self, line: &str) -> Ran {
        run(&mut self.command(line), b"").await
    }

    pub(crate) async fn feed(&self, line: &str, input: impl AsRef<[u8]>) -> Ran {
        run(&mut self.command(line), input.as_ref()).await
    }

    /// The answer of a command that must succeed.
    pub(crate) async fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).await.exits(0).json()
    }

    pub(crate) async fn jobs_of(&self, group: &str, jobs: usize) -> Vec<JobId> {
        self.client.enqueue_many(vec![Work::of(group, Act::Nothing); jobs]).await.unwrap()
    }

    /// A worker that runs one job of each group at a time.
    pub(crate) async fn worker(&self) -> Worker {
        let builder = Worker::builder(self.client.clone()).name("night-shift").slots(4).share(self.journal.clone());
        builder.handler(work).queue(Queue::new(QUEUE).group_concurrency(1)).start().await.unwrap()
    }
}

/// The binary, with no database. What stands between single quotes is one argument.
pub(crate) fn command(line: &str) -> Command {
    let mut command = Command::new(BINARY);
    for (index, part) in line.split('\'').enumerate() {
        if index % 2 == 1 {
            command.arg(part)
        } else {
            command.args(part.split_whitespace())
        };
    }
    for variable in ["DATABASE_URL", "EVENKEEL_SCHEMA", "EVENKEEL_LISTEN_URL", "EVENKEEL_DASHBOARD_PASSWORD"] {
        command.env_remove(variable);
    }
    command.env("TZ", "America/New_York").kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub(crate) async fn run(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    // A command that refuses its input need not read all of it.
    let write = async move { stdin.write_all(input).await.is_ok() };
    let (_, output) =
        within_patience("the command's end", async { tokio::join!(write, child.wait_with_output()) }).await;
    let output = output.unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code(), stdout, stderr }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Succeeded with this in its answer, however columns are padded.
    #[track_caller]
    pub(crate) fn says(self, phrase: &str) -> Self {
        let words = self.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(words.contains(phrase), "no {phrase:?} in:\n{}\n{}", self.stdout, self.stderr);
        self.exits(0)
    }

    #[track_caller]
    pub(crate) fn tells(self, code: i32, phrase: &str) -> Self {
        assert!(self.stderr.contains(phrase), "no {phrase:?} in:\n{}\n{}", self.stderr, self.stdout);
        self.exits(code)
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        assert_eq!(self.stdout.lines().count(), 1, "{self:?}");
        serde_json::from_str(&self.stdout).unwrap()
    }
}
