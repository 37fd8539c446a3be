//! What handlers themselves record, in a file that all processes append to.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::Write,
    path::PathBuf,
    time::Duration,
};

use evenkeel::{Context, JobId};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use crate::eventually;

/// A directory that holds the records, and the gates at which handlers wait.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Journal(pub PathBuf);

/// What happened to a handler.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    /// It began.
    Started,
    /// It came to its end.
    Ended,
    /// Its future was dropped first, or it panicked.
    Dropped,
}

/// One line of the journal.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[expect(missing_docs, reason = "these are the fields of `Context`")]
pub struct Record {
    pub event: Event,
    pub id: JobId,
    pub kind: String,
    pub group: Option<String>,
    pub attempt: u32,
    pub claim: i64,
    pub pid: u32,
    /// By [`monotonic`].
    pub at: Duration,
}

/// A clock that all processes of this machine share.
pub fn monotonic() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().unwrap()
}

impl Journal {
    pub(crate) fn record(&self, event: Event, ctx: &Context) {
        let record = Record {
            event,
            id: ctx.id(),
            kind: ctx.kind().to_owned(),
            group: ctx.group().map(str::to_owned),
            attempt: ctx.attempt(),
            claim: ctx.claim_token(),
            pid: std::process::id(),
            at: monotonic(),
        };
        // The directory is gone if the test ended before this handler.
        if let Ok(mut file) = File::options().create(true).append(true).open(self.0.join("records")) {
            file.write_all((serde_json::to_string(&record).unwrap() + "\n").as_bytes()).unwrap();
        }
    }

    /// All records so far, oldest first.
    pub fn records(&self) -> Vec<Record> {
        let text = fs::read_to_string(self.0.join("records")).unwrap_or_default();
        let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let mut records: Vec<Record> = whole_lines.map(|line| serde_json::from_str(line).unwrap()).collect();
        records.sort_by_key(|record| record.at);
        records
    }

    /// The records of one event so far, oldest first.
    pub fn all(&self, event: Event) -> Vec<Record> {
        self.records().into_iter().filter(|record| record.event == event).collect()
    }

    /// Waits for at least `count` records of this event, and returns all of them.
    pub async fn wait_for(&self, count: usize, event: Event) -> Vec<Record> {
        eventually(&format!("{count} handlers {event:?}"), async || self.all(event).len() >= count).await;
        self.all(event)
    }

    /// The most handlers of this group that ran at once. Those of a killed process count as still running.
    pub fn peak(&self, group: &str) -> usize {
        self.peak_of(|record| record.group.as_deref() == Some(group))
    }

    /// As [`peak`](Self::peak), for any choice of handlers.
    pub fn peak_of(&self, counts: impl Fn(&Record) -> bool) -> usize {
        let (mut running, mut peak) = (HashSet::new(), 0);
        for record in self.records().into_iter().filter(counts) {
            match record.event {
                Event::Started => running.insert((record.id, record.claim)),
                Event::Ended | Event::Dropped => running.remove(&(record.id, record.claim)),
            };
            peak = peak.max(running.len());
        }
        peak
    }

    /// Lets every handler that waits at this gate go on, now and later.
    pub fn open(&self, gate: &str) {
        File::create(self.0.join(format!("gate-{gate}"))).unwrap();
    }

    /// Every gate is open once the test has ended, so that no thread outlives it.
    pub(crate) fn is_open(&self, gate: &str) -> bool {
        self.0.join(format!("gate-{gate}")).exists() || !self.0.exists()
    }
}
