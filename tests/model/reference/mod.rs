//! The reference model. It predicts every answer but for ids, tokens and the order of groups and of lines.

mod claim;
mod controls;
mod ending;
mod manage;
mod resources;
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use controls::Controls;
use evenkeel_tests::DAY;

use crate::model::{
    operation::{Answer, Ask, KINDS, Name, NewJob, Operation, QUEUES, Row, Status},
    turns::Turns,
};

#[derive(Default)]
pub(crate) struct Model {
    pub(crate) jobs: BTreeMap<i64, Job>,
    pub(crate) workers: Vec<Worker>,
    /// Every job that was ever handed out, with its claim's token.
    pub(crate) claims: Vec<(i64, i64, Holder)>,
    pub(crate) last_id: i64,
    pub(crate) steps: usize,
    /// Each job takes its group's `steady_ticks`, so that shares of time can be judged.
    has_steady_jobs: bool,
    controls: Controls,
    /// The resources and keys that have had less room than the ready jobs need.
    ever_short: BTreeSet<(Name, Name)>,
    /// The jobs that have been ready with a cost that could never fit.
    ever_oversized: BTreeSet<i64>,
    /// By queue.
    turns: BTreeMap<Name, Turns>,
}

pub(crate) struct Job {
    pub(crate) state: State,
    pub(crate) spec: NewJob,
    attempt: u32,
    rescues: u32,
    /// From its first start, it is first in its sequence whatever its id.
    has_started: bool,
    /// It was first in its sequence when an older job was retried.
    was_overtaken: bool,
    failures: Vec<String>,
}

#[derive(PartialEq)]
pub(crate) enum State {
    Scheduled { is_due: bool },
    Ready,
    Running(Running),
    Finished { state: Name, output: Option<String>, days_ago: u32 },
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Running {
    claim: i64,
    holder: Holder,
    max_attempts: u32,
    started_on: u32,
    is_cancelling: bool,
    /// Of a fetch. A worker's jobs live by the worker's lease.
    has_expired: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holder {
    Worker { worker: usize, call: i64 },
    Fetch,
}

pub(crate) struct Worker {
    pub(crate) kinds: &'static [Name],
    group_slots: Option<usize>,
    pub(crate) lease: Lease,
    pub(crate) last_call: i64,
    abandoned_call: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lease {
    Held,
    Expired,
    Gone,
}

impl Model {
    pub(crate) fn of_steady_jobs() -> Self {
        Self { has_steady_jobs: true, ..Self::default() }
    }

    /// Makes the operation, and panics unless `answer` is a right one.
    pub(crate) fn apply(&mut self, operation: &Operation, answer: &Answer) {
        match (operation, answer) {
            (Operation::Enqueue(jobs), Answer::Ids(ids)) => {
                assert_eq!(ids.len(), jobs.len());
                ids.iter().zip(jobs).for_each(|(&id, spec)| self.enqueue(id, spec.clone()));
            }
            (
                &Operation::Exchange { worker, call, ref reports, ref ask },
                Answer::Claimed { recorded, status, jobs, next_due },
            ) => {
                assert_eq!(*recorded, reports.iter().filter(|report| self.report(report)).count(), "reports recorded");
                let caller = &mut self.workers[worker];
                caller.last_call = call;
                let may_claim = caller.lease == Lease::Held && call > caller.abandoned_call;
                match ask {
                    Some(ask) if may_claim => {
                        assert!(
                            *status == Status::Done || self.may_set_aside(ask),
                            "{status:?}, though nobody else is there"
                        );
                        if let Some(days) = self.claim(ask, Holder::Worker { worker, call }, jobs) {
                            assert!(
                                next_due.is_some_and(|due| due <= DAY * days),
                                "a job may start within {days} days"
                            );
                        }
                    }
                    Some(_) => assert_eq!((*status, jobs.len()), (Status::Unleased, 0)),
                    None => assert_eq!(jobs.len(), 0),
                }
            }
            (&Operation::Drain { worker, call }, Answer::Drained(claims)) => {
                self.workers[worker].last_call = call;
                for (queue, jobs) in claims {
                    self.claim(&Ask::all(queue), Holder::Worker { worker, call }, jobs);
                }
                self.check_nothing_is_stranded();
            }
            (Operation::Fetch(ask), Answer::Claimed { status, jobs, .. }) => {
                let is_unattended = self.workers.iter().all(|worker| worker.lease != Lease::Held);
                let rescued = if is_unattended { self.rescue_workers() } else { 0 };
                let upkeep = rescued + self.rescue_fetched(&[ask.queue]) + self.promote(&[ask.queue]);
                assert!(
                    *status == Status::Done || upkeep > 0 || self.may_set_aside(ask) || !self.ever_short.is_empty(),
                    "busy, though nobody else is there"
                );
                self.claim(ask, Holder::Fetch, jobs);
            }
            _ => assert_eq!(*answer, self.predict(operation), "the answer, as given and as modelled"),
        }
        self.steps += 1;
        if operation.may_rescue() {
            self.pardon_later_suspects();
        }
    }

    fn predict(&mut self, operation: &Operation) -> Answer {
        match *operation {
            Operation::Enqueue(_) | Operation::Exchange { .. } | Operation::Drain { .. } | Operation::Fetch(_) => {
                unreachable!()
            }
            Operation::FinishFetched(ref report) => return Answer::Worked(self.report(report)),
            Operation::Cancel(id) => return Answer::Cancellation(self.cancel(id)),
            Operation::Retry(id) => return Answer::Worked(self.retry(id)),
            Operation::Purge => return Answer::Purged(self.purge()),
            Operation::Renew(worker) => return Answer::Worked(self.move_lease(worker, Lease::Held)),
            Operation::Tend { worker, rescue } => {
                let may_rescue = rescue && self.workers[worker].lease == Lease::Held;
                let rescued = if may_rescue { self.rescue_workers() + self.rescue_fetched(&QUEUES) } else { 0 };
                let to_stop = self.running(|_, running| running.is_cancelling && running.is_of(worker));
                return Answer::Tended { rescued, promoted: self.promote(&QUEUES), to_stop };
            }
            Operation::Abandon { worker, ref calls } => {
                let abandoned_call = &mut self.workers[worker].abandoned_call;
                *abandoned_call = calls.iter().copied().fold(*abandoned_call, i64::max);
                self.hand_back(|running| calls.iter().any(|&call| running.holder == Holder::Worker { worker, call }));
                return Answer::Worked(true);
            }
            Operation::Leave(worker) => {
                self.move_lease(worker, Lease::Gone);
                self.hand_back(|running| running.is_of(worker));
                return Answer::Worked(true);
            }
            Operation::Join { kinds, group_slots } => {
                self.workers.push(Worker { kinds, group_slots, lease: Lease::Held, last_call: 0, abandoned_call: 0 });
            }
            Operation::Control(ref control) => self.controls.apply(control),
            Operation::ExpireWorker(worker) => drop(self.move_lease(worker, Lease::Expired)),
            Operation::ExpireFetched(ref jobs) | Operation::FallDue(ref jobs) | Operation::Age { ref jobs, .. } => {
                for id in jobs {
                    match (&mut self.jobs.get_mut(id).unwrap().state, operation) {
                        (State::Running(running), _) => running.has_expired = running.holder == Holder::Fetch,
                        (State::Scheduled { is_due }, _) => *is_due = true,
                        (State::Finished { days_ago, .. }, Operation::Age { days, .. }) => *days_ago = *days,
                        _ => unreachable!(),
                    }
                }
            }
        }
        Answer::Nothing
    }

    fn enqueue(&mut self, id: i64, spec: NewJob) {
        assert!(id > self.last_id, "ids must rise");
        self.last_id = id;
        let state = if spec.is_delayed { State::Scheduled { is_due: false } } else { State::Ready };
        self.jobs.insert(
            id,
            Job { state, spec, attempt: 0, rescues: 0, has_started: false, was_overtaken: false, failures: Vec::new() },
        );
    }

    /// Nothing brings back a lease that is gone.
    fn move_lease(&mut self, worker: usize, to: Lease) -> bool {
        let lease = &mut self.workers[worker].lease;
        let is_there = *lease != Lease::Gone;
        if is_there {
            *lease = to;
        }
        is_there
    }

    fn promote(&mut self, queues: &[Name]) -> usize {
        let is_due =
            |job: &&mut Job| job.state == State::Scheduled { is_due: true } && queues.contains(&job.spec.queue);
        let mut promoted = 0;
        for job in self.jobs.values_mut().filter(is_due) {
            job.state = State::Ready;
            promoted += 1;
        }
        promoted
    }

    pub(crate) fn rows(&self) -> BTreeMap<i64, Row> {
        let row = |job: &Job| {
            let (state, output) = match &job.state {
                State::Scheduled { .. } => ("scheduled", None),
                State::Ready => ("ready", None),
                State::Running(_) => ("running", None),
                State::Finished { state, output, .. } => (*state, output.clone()),
            };
            Row {
                names: [job.spec.queue, job.spec.kind, job.spec.group].map(str::to_owned),
                state: state.to_owned(),
                priority: job.spec.priority,
                attempt: job.attempt,
                output,
                failures: job.failures.clone(),
            }
        };
        self.jobs.iter().map(|(&id, job)| (id, row(job))).collect()
    }

    pub(crate) fn holds(&self, id: i64, claim: i64) -> bool {
        matches!(self.jobs.get(&id), Some(Job { state: State::Running(running), .. }) if running.claim == claim)
    }

    fn running(&self, is_wanted: impl Fn(&NewJob, &Running) -> bool) -> Vec<i64> {
        let is_wanted = |job: &Job| matches!(&job.state, State::Running(running) if is_wanted(&job.spec, running));
        self.jobs.iter().filter(|(_, job)| is_wanted(job)).map(|(&id, _)| id).collect()
    }
}

impl Worker {
    pub(crate) fn serves_all(&self) -> bool {
        self.kinds == KINDS && self.group_slots.is_none()
    }
}

impl State {
    fn finished(state: Name, output: Option<String>) -> Self {
        Self::Finished { state, output, days_ago: 0 }
    }
}

impl Running {
    fn is_of(&self, wanted: usize) -> bool {
        matches!(self.holder, Holder::Worker { worker, .. } if worker == wanted)
    }
}
