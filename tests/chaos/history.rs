//! All that the checker knows of a round. Times are on the machine's monotonic clock.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    time::Duration,
};

use evenkeel::{Cancellation, observe::DayUsage};
use serde::Deserialize;

use crate::chaos::{
    limits::{Change, Limits, Scope, Terms},
    protocol::{Ending, Record, Share},
    schedule::Fault,
};

pub(crate) const UNIQUE_PERIOD: Duration = Duration::from_millis(400);

#[derive(Default)]
pub(crate) struct History {
    pub(crate) began_at: Duration,
    pub(crate) processes: Vec<Process>,
    pub(crate) runs: Vec<Run>,
    /// The job and the claim of each time that the work of a tree's first step began.
    pub(crate) step_works: Vec<(i64, i64)>,
    pub(crate) faults: Vec<Inflicted>,
    /// In order of time.
    pub(crate) starts: Vec<Start>,
    /// In the order in which they were made.
    pub(crate) settlements: Vec<Settlement>,
    /// Each queue's and each resource's in order, and the first before any worker started.
    pub(crate) limit_changes: BTreeMap<&'static str, Vec<LimitChange>>,
    /// The operator's.
    pub(crate) snoozes: Vec<Snooze>,
    pub(crate) cancels: Vec<Cancel>,
    pub(crate) acknowledged: Vec<i64>,
    /// The job that each was answered with, and when it was sent.
    pub(crate) unique_enqueues: Vec<(i64, Duration)>,
    pub(crate) stored: BTreeMap<i64, StoredJob>,
    pub(crate) usage: Vec<DayUsage>,
    /// The part of the usage's time that is of the kinds which run in batches.
    pub(crate) batch_time: Duration,
    /// What the round waited for in vain, and when it gave up.
    pub(crate) standstills: Vec<(Duration, String)>,
}

/// Others name a process by its place among the history's.
#[derive(Default)]
pub(crate) struct Process {
    pub(crate) slots: usize,
    pub(crate) share: Option<Share>,
    pub(crate) beats: Vec<Duration>,
}

/// One job in a handler, from its start until that had really stopped.
#[derive(Debug, Clone)]
pub(crate) struct Run {
    pub(crate) job: i64,
    pub(crate) claim: i64,
    pub(crate) attempt: u32,
    pub(crate) queue: String,
    pub(crate) group: Option<String>,
    pub(crate) blocks: bool,
    /// The first job of its call, if the handler takes batches.
    pub(crate) batch: Option<i64>,
    pub(crate) process: usize,
    pub(crate) from: Duration,
    pub(crate) until: Duration,
    pub(crate) ending: Ending,
}

impl Run {
    /// The job and the claim that name its call of the handler.
    pub(crate) fn call(&self) -> (i64, i64) {
        (self.batch.unwrap_or(self.job), self.claim)
    }
}

/// A job that a claim committed as running, whether or not its handler ever ran.
pub(crate) struct Start {
    pub(crate) job: i64,
    pub(crate) claim: i64,
    pub(crate) queue: String,
    pub(crate) group: Option<String>,
    pub(crate) at: Duration,
}

/// A true cost that the database has committed.
pub(crate) struct Settlement {
    pub(crate) job: i64,
    pub(crate) claim: i64,
    pub(crate) cost: u32,
    /// When a holder of the resource's lock took it into account.
    pub(crate) read_at: Duration,
}

pub(crate) struct Inflicted {
    pub(crate) fault: Fault,
    /// Absent for a fault of the database.
    pub(crate) process: Option<usize>,
    pub(crate) from: Duration,
    pub(crate) until: Duration,
}

/// A time in which a group or a key was certainly snoozed.
#[derive(Clone)]
pub(crate) struct Snooze {
    pub(crate) owner: &'static str,
    pub(crate) group: String,
    pub(crate) from: Duration,
    pub(crate) until: Duration,
}

/// What has limits: a queue or a resource as a whole, or one of its groups or keys.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Bound<'a> {
    pub(crate) owner: &'a str,
    pub(crate) scope: Scope,
}

impl fmt::Display for Bound<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {}", self.scope, self.owner)
    }
}

#[derive(Debug, Deserialize)]
pub(crate) struct Use {
    pub(crate) resource: String,
    pub(crate) key: String,
    pub(crate) cost: u32,
}

#[derive(Default)]
pub(crate) struct LimitChange {
    pub(crate) sent_at: Duration,
    /// Claims with a larger token were made after the call returned.
    pub(crate) last_claim: i64,
    /// Absent for the workers' declaration.
    pub(crate) change: Option<Change>,
    /// All the queue's limits, as they are after the change.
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

#[derive(Debug, Default)]
pub(crate) struct StoredJob {
    pub(crate) group: Option<String>,
    pub(crate) created_at: Duration,
    pub(crate) state: String,
    pub(crate) attempt: u32,
    /// The claim token that the handler returned.
    pub(crate) output: Option<i64>,
    /// Its group and its key.
    pub(crate) sequence: Option<String>,
    pub(crate) finished_at: Option<Duration>,
    /// Its key, and a time just after it took that.
    pub(crate) unique: Option<(Hold, Duration)>,
    /// Since 1970.
    pub(crate) tick: Option<Duration>,
    pub(crate) runs_at_most_once: bool,
    pub(crate) uses: Vec<Use>,
    /// If it completes in its own transaction, the claims whose writes are there.
    pub(crate) writes: Option<Vec<i64>>,
    /// By claim.
    pub(crate) failures: Vec<StoredFailure>,
}

/// How long a unique key is held. Each way has one key, which is its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hold {
    UntilStarted,
    UntilFinished,
    ForPeriod,
    Debounced,
}

impl Hold {
    pub(crate) const ALL: [Self; 4] = [Self::UntilStarted, Self::UntilFinished, Self::ForPeriod, Self::Debounced];
}

#[derive(Debug)]
pub(crate) struct StoredFailure {
    pub(crate) claim: i64,
    pub(crate) attempt: u32,
    pub(crate) is_rescue: bool,
    /// A call with several jobs has panicked or timed out.
    pub(crate) is_of_batch: bool,
    pub(crate) at: Duration,
}

impl StoredJob {
    /// Its failures under claims below this one that have used an attempt. The first two rescues use none, nor do those of a batch.
    pub(crate) fn attempts_used_before(&self, claim: i64) -> u32 {
        let earlier = || self.failures.iter().filter(|failure| failure.claim < claim && !failure.is_of_batch);
        let free =
            if self.runs_at_most_once { 0 } else { earlier().filter(|failure| failure.is_rescue).count().min(2) };
        (earlier().count() - free) as u32
    }

    pub(crate) fn was_completed_by(&self, claim: i64) -> bool {
        self.writes.as_ref().is_some_and(|writes| writes.contains(&claim))
    }

    pub(crate) fn failure(&self, claim: i64) -> Option<&StoredFailure> {
        self.failures.iter().find(|failure| failure.claim == claim)
    }
}

impl History {
    pub(crate) fn note_change(&mut self, queue: &'static str, sent_at: Duration, last_claim: i64, change: Change) {
        let changes = self.limit_changes.entry(queue).or_default();
        let limits = changes.last().map(|latest| latest.limits.clone()).unwrap_or_default().after(change.clone());
        changes.push(LimitChange { sent_at, last_claim, change: Some(change), limits });
    }

    /// All whose limits a job must keep, each with the job's cost there.
    pub(crate) fn bounds_of<'a>(
        &'a self,
        job: i64,
        queue: &'a str,
        group: Option<&'a String>,
    ) -> impl Iterator<Item = (Bound<'a>, u32)> {
        let uses = self.stored.get(&job).into_iter().flat_map(|stored| &stored.uses);
        let uses = uses.map(|used| (used.resource.as_str(), Some(&used.key), used.cost));
        let owners = [(queue, group, 1)].into_iter().chain(uses);
        owners.flat_map(|(owner, key, cost)| Scope::around(key).map(move |scope| (Bound { owner, scope }, cost)))
    }

    /// All that can have held when this claim was made, which was no later than `at`.
    pub(crate) fn possible_terms(&self, Bound { owner, scope }: &Bound<'_>, claim: i64, at: Duration) -> Vec<Terms> {
        let changes = &self.limit_changes[owner];
        let sent = &changes[..changes.partition_point(|change| change.sent_at <= at)];
        let certain = sent.iter().rposition(|change| change.last_claim < claim).unwrap_or(0);
        sent[certain..].iter().map(|change| change.limits.terms(scope)).collect()
    }

    /// The runs of each call of a handler.
    pub(crate) fn calls(&self) -> impl Iterator<Item = Vec<&Run>> {
        let mut calls = BTreeMap::<_, Vec<_>>::new();
        self.runs.iter().for_each(|run| calls.entry(run.call()).or_default().push(run));
        calls.into_values()
    }

    pub(crate) fn was_rescued(&self, run: &Run) -> bool {
        self.stored.get(&run.job).and_then(|job| job.failure(run.claim)).is_some_and(|failure| failure.is_rescue)
    }

    pub(crate) fn sequence_of(&self, job: i64) -> Option<&String> {
        self.stored.get(&job)?.sequence.as_ref()
    }

    /// Takes in the journal of a process that has ended.
    pub(crate) fn read_journal(&mut self, process: usize, text: &str) {
        let mut open = HashMap::new();
        let mut last_sign_of_life = Duration::ZERO;
        for line in text.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
            let (at, record): (Duration, Record) = serde_json::from_str(line).unwrap();
            last_sign_of_life = last_sign_of_life.max(at);
            match record {
                Record::Beat => self.processes[process].beats.push(at),
                Record::StepWorks { job, claim } => self.step_works.push((job, claim)),
                Record::Started { job, claim, attempt, queue, group, blocks, batch } => {
                    open.insert((job, claim), self.runs.len());
                    let ending = Ending::Vanished;
                    self.runs.push(Run {
                        job,
                        claim,
                        attempt,
                        queue,
                        group,
                        blocks,
                        batch,
                        process,
                        from: at,
                        until: at,
                        ending,
                    });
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
