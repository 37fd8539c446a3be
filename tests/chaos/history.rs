//! All that the checker knows of a round. Times are on the machine's monotonic clock.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use evenkeel::Cancellation;

use crate::{
    protocol::{Ending, Record},
    schedule::Fault,
};

pub(crate) const MAX_ATTEMPTS: u32 = 3;

#[derive(Default)]
pub(crate) struct History {
    pub(crate) began_at: Duration,
    pub(crate) processes: Vec<Process>,
    pub(crate) runs: Vec<Run>,
    pub(crate) faults: Vec<Inflicted>,
    /// In order, and the first before any worker started.
    pub(crate) limit_changes: Vec<LimitChange>,
    pub(crate) cancels: Vec<Cancel>,
    pub(crate) acknowledged: Vec<i64>,
    pub(crate) stored: BTreeMap<i64, StoredJob>,
    /// What the round waited for in vain, and when it gave up.
    pub(crate) standstills: Vec<(Duration, String)>,
}

/// Others name a process by its place among the history's.
#[derive(Default)]
pub(crate) struct Process {
    pub(crate) slots: usize,
    pub(crate) beats: Vec<Duration>,
}

/// One handler, from its start until it had really stopped.
#[derive(Debug, Clone)]
pub(crate) struct Run {
    pub(crate) job: i64,
    pub(crate) claim: i64,
    pub(crate) attempt: u32,
    pub(crate) group: Option<String>,
    pub(crate) blocks: bool,
    pub(crate) process: usize,
    pub(crate) from: Duration,
    pub(crate) until: Duration,
    pub(crate) ending: Ending,
}

pub(crate) struct Inflicted {
    pub(crate) fault: Fault,
    /// Absent for a fault of the database.
    pub(crate) process: Option<usize>,
    pub(crate) from: Duration,
    pub(crate) until: Duration,
}

#[derive(Debug, Clone)]
pub(crate) struct Limits {
    pub(crate) of_queue: usize,
    pub(crate) of_groups: BTreeMap<String, usize>,
}

pub(crate) struct LimitChange {
    pub(crate) sent_at: Duration,
    /// Claims with a larger token were made after the call returned.
    pub(crate) last_claim: i64,
    /// All limits, as they are after the change.
    pub(crate) limits: Limits,
}

pub(crate) struct Cancel {
    pub(crate) job: i64,
    pub(crate) sent_at: Duration,
    /// Absent if the call failed, and so may or may not have worked.
    pub(crate) answer: Option<Cancellation>,
    /// Claims with a larger token were made after the call returned.
    pub(crate) last_claim: i64,
}

#[derive(Debug)]
pub(crate) struct StoredJob {
    pub(crate) state: String,
    pub(crate) attempt: u32,
    /// The claim token that the handler returned.
    pub(crate) output: Option<i64>,
    /// By claim.
    pub(crate) failures: Vec<StoredFailure>,
}

#[derive(Debug)]
pub(crate) struct StoredFailure {
    pub(crate) claim: i64,
    pub(crate) attempt: u32,
    pub(crate) is_rescue: bool,
    /// No later than the true time.
    pub(crate) at: Duration,
}

impl StoredJob {
    pub(crate) fn failure(&self, claim: i64) -> Option<&StoredFailure> {
        self.failures.iter().find(|failure| failure.claim == claim)
    }
}

impl History {
    /// Takes in the journal of a process that has ended.
    pub(crate) fn read_journal(&mut self, process: usize, text: &str) {
        let mut open = HashMap::new();
        let mut last_sign_of_life = Duration::ZERO;
        for line in text.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
            let (at, record): (Duration, Record) = serde_json::from_str(line).unwrap();
            last_sign_of_life = last_sign_of_life.max(at);
            match record {
                Record::Beat => self.processes[process].beats.push(at),
                Record::Started { job, claim, attempt, group, blocks } => {
                    open.insert((job, claim), self.runs.len());
                    let ending = Ending::Vanished;
                    self.runs.push(Run { job, claim, attempt, group, blocks, process, from: at, until: at, ending });
                }
                Record::Ended { job, claim, ending } => {
                    if let Some(run) = open.remove(&(job, claim)) {
                        (self.runs[run].until, self.runs[run].ending) = (at, ending);
                    }
                }
            }
        }
        for run in open.into_values() {
            self.runs[run].until = last_sign_of_life;
        }
    }
}
