//! What the benchmark's measured processes share: their job, and the log by which they are judged.

use std::{fs::File, io, io::Write, path::Path, time::Duration};

use evenkeel::{Job, Kind};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// The queue of [`Work`].
pub const QUEUE: &str = "bench";

/// The resource that some workloads' jobs use.
pub const RESOURCE: &str = "provider";

/// The size of a large payload, in bytes.
pub const LARGE_PAYLOAD: usize = 32_000;

/// How many groups are paused or throttled beside those that are measured.
pub const HELD_GROUPS: usize = 10_000;

/// The key of one of those. Ten of them sort after each of the measured groups.
pub fn held_group(number: usize) -> String {
    format!("t{}-held{number}", number % 1000)
}

/// The one job of every workload.
#[derive(Debug, Serialize, Deserialize)]
pub struct Work {
    /// Its number in the log.
    pub n: i64,
    /// Its group, or `-` for none.
    pub g: String,
    /// How long its handler sleeps.
    pub ms: u64,
}

impl Job for Work {
    const KIND: Kind = Kind::new("work").with_queue(QUEUE);

    fn group(&self) -> Option<String> {
        (self.g != "-").then(|| self.g.clone())
    }
}

impl Work {
    /// Logs `S`. A job that sleeps then logs `E`, or `X` if this future is dropped first.
    pub async fn perform(&self, log: &Log) {
        log.mark('S', self);
        if self.ms > 0 {
            let mut end = End(log, 'X', self);
            tokio::time::sleep(Duration::from_millis(self.ms)).await;
            end.1 = 'E';
        }
    }
}

/// The time on `CLOCK_MONOTONIC`, which all processes share.
pub fn now() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().expect("the monotonic clock is not negative")
}

/// One line for each event: `WHAT n group CLOCK_MONOTONIC-nanoseconds pid`.
#[derive(Debug)]
pub struct Log {
    file: File,
    pid: u32,
}

impl Log {
    /// Appends to the file at `path`, which other processes may share.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self { file: File::options().create(true).append(true).open(path)?, pid: std::process::id() })
    }

    /// Records an event in one write, so that lines never mix.
    pub fn mark(&self, what: char, job: &Work) {
        let line = format!("{what} {} {} {} {}\n", job.n, job.g, now().as_nanos(), self.pid);
        (&self.file).write_all(line.as_bytes()).expect("the log is writable");
    }
}

/// Marks the end of a handler, also when its future is dropped.
struct End<'a>(&'a Log, char, &'a Work);

impl Drop for End<'_> {
    fn drop(&mut self) {
        self.0.mark(self.1, self.2);
    }
}
