//! The checker, on made-up histories. Times are in milliseconds.

mod batches;
mod controls;
mod once;
mod resources;

use std::{collections::BTreeSet, ops::Range, time::Duration};

use evenkeel::Cancellation;

use super::{Promise, Promise::*, check};
use crate::chaos::{
    history::{Cancel, History, Inflicted, Process, Run, Start, StoredFailure, StoredJob},
    limits::{Change, Scope},
    protocol::{Ending, METERED, Share},
    schedule::Fault,
};

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

impl History {
    /// Two processes of two slots that never freeze, and one group.
    fn with_limit(limit: usize) -> Self {
        let process = || Process { slots: 2, share: None, beats: (0..10_000).step_by(20).map(ms).collect() };
        Self { processes: vec![process(), process()], ..Self::default() }.limit(0, 0, limit)
    }

    fn limit(self, sent_at: u64, last_claim: i64, limit: usize) -> Self {
        self.change(sent_at, last_claim, Change::Concurrency(Scope::Groups, Some(limit)))
    }

    fn change(mut self, sent_at: u64, last_claim: i64, change: Change) -> Self {
        self.note_change(METERED, ms(sent_at), last_claim, change);
        self
    }

    /// Adds a run under the next claim, and stores what a correct engine would.
    fn run(mut self, job: i64, process: usize, time: Range<u64>, ending: Ending) -> Self {
        let claim = self.runs.len() as i64 + 1;
        let new = StoredJob { state: "ready".to_owned(), ..StoredJob::default() };
        let stored = self.stored.entry(job).or_insert(new);
        let (attempt, from, until) = (stored.attempts_used_before(claim) + 1, ms(time.start), ms(time.end));
        stored.attempt = attempt;
        match ending {
            Ending::Succeeded => {
                (stored.state, stored.output, stored.finished_at) = ("succeeded".to_owned(), Some(claim), Some(until));
            }
            Ending::Failed => {
                stored.failures.push(StoredFailure { claim, attempt, is_rescue: false, is_of_batch: false, at: until })
            }
            _ => {}
        }
        let (queue, group) = (METERED.to_owned(), Some("acme".to_owned()));
        self.starts.push(Start { job, claim, queue: queue.clone(), group: group.clone(), at: from });
        self.runs.push(Run {
            job,
            claim,
            attempt,
            queue,
            group,
            blocks: false,
            batch: None,
            process,
            from,
            until,
            ending,
        });
        self
    }

    fn success(self, job: i64, process: usize, time: Range<u64>) -> Self {
        self.run(job, process, time, Ending::Succeeded)
    }

    /// Of the latest run.
    fn rescue(mut self, at: u64) -> Self {
        let Run { job, claim, attempt, .. } = *self.runs.last().unwrap();
        let failure = StoredFailure { claim, attempt, is_rescue: true, is_of_batch: false, at: ms(at) };
        self.stored.get_mut(&job).unwrap().failures.push(failure);
        self
    }

    fn freeze(mut self, process: usize, time: Range<u64>) -> Self {
        self.processes[process].beats.retain(|beat| !(ms(time.start)..ms(time.end)).contains(beat));
        self
    }

    fn cancel(mut self, job: i64, last_claim: i64, answer: Cancellation) -> Self {
        self.cancels.push(Cancel { job, sent_at: ms(0), answer: Some(answer), last_claim });
        self
    }

    fn store(mut self, job: i64, change: impl FnOnce(&mut StoredJob)) -> Self {
        change(self.stored.get_mut(&job).unwrap());
        self
    }

    fn state(self, job: i64, state: &str) -> Self {
        self.store(job, |stored| stored.state = state.to_owned())
    }

    #[track_caller]
    fn breaks<const N: usize>(&self, promises: [Promise; N]) {
        let violations = check(self);
        let broken: BTreeSet<_> = violations.iter().map(|violation| violation.promise).collect();
        assert_eq!(broken, promises.into(), "{violations:#?}");
    }
}

#[test]
fn a_group_may_reach_its_limit_but_not_pass_it() {
    let two_at_once = |limit| History::with_limit(limit).success(1, 0, 10..30).success(2, 1, 20..40);
    two_at_once(2).breaks([]);
    two_at_once(1).breaks([StrictLimit]);
}

#[test]
fn a_lowered_limit_binds_only_later_claims() {
    let lowered = |last_claim| History::with_limit(2).limit(15, last_claim, 1);
    lowered(2).success(1, 0, 10..90).success(2, 1, 50..90).breaks([]);
    lowered(1).success(1, 0, 10..90).success(2, 1, 50..90).breaks([StrictLimit]);
    lowered(1).success(1, 0, 60..90).success(2, 1, 50..90).breaks([StrictLimit]);
}

#[test]
fn a_raised_limit_covers_nothing_before_it_was_sent() {
    let raised = |at| History::with_limit(1).limit(at, 2, 2).success(1, 0, 10..90).success(2, 1, 50..90);
    raised(40).breaks([]);
    raised(60).breaks([StrictLimit]);
}

#[test]
fn a_process_may_not_pass_its_slots() {
    History::with_limit(9).success(1, 0, 1..9).success(2, 0, 2..9).success(3, 0, 3..9).breaks([WithinSlots]);
}

/// Job 1 is rescued at 2000, and runs again on the other process from 2100.
fn outlives_its_lease(until: u64) -> History {
    History::with_limit(1).run(1, 0, 10..until, Ending::LeaseLost).rescue(2000).success(1, 1, 2100..5000)
}

#[test]
fn a_handler_must_stop_before_its_job_runs_elsewhere() {
    outlives_its_lease(1600).breaks([]);
    outlives_its_lease(3000).breaks([StrictLimit, NeverBesideItself]);
}

#[test]
fn a_freeze_excuses_only_a_handler_that_stops_as_it_thaws() {
    outlives_its_lease(3030).freeze(0, 100..3000).breaks([]);
    outlives_its_lease(3200).freeze(0, 100..3000).breaks([StrictLimit, NeverBesideItself]);
    outlives_its_lease(3000).freeze(0, 2500..3000).breaks([StrictLimit, NeverBesideItself]);
    outlives_its_lease(3000).freeze(1, 100..3000).breaks([StrictLimit, NeverBesideItself]);
}

#[test]
fn a_freeze_excuses_nothing_before_the_rescue() {
    outlives_its_lease(3000).freeze(0, 100..3000).success(2, 1, 500..600).breaks([StrictLimit]);
}

#[test]
fn blocking_work_is_excused_only_once_it_is_rescued() {
    let blocking = |mut history: History| {
        history.runs[0].blocks = true;
        history
    };
    blocking(outlives_its_lease(3000)).breaks([]);
    blocking(outlives_its_lease(3000)).success(2, 1, 500..600).breaks([StrictLimit]);
}

#[test]
fn an_acknowledged_job_must_end_as_its_records_explain() {
    History { acknowledged: vec![1], ..History::with_limit(1) }.breaks([NothingLost]);
    let failed = || History::with_limit(1).run(1, 0, 1..2, Ending::Failed);
    failed().breaks([Progress]);
    failed().state(1, "dead").breaks([NothingLost]);
    failed().state(1, "cancelled").breaks([NothingLost]);
    failed().run(1, 0, 3..4, Ending::Failed).run(1, 0, 5..6, Ending::Failed).state(1, "dead").breaks([]);
}

#[test]
fn a_job_runs_again_only_for_a_reason() {
    let after = |ending| History::with_limit(1).run(1, 0, 1..2, ending);
    after(Ending::Snoozed).success(1, 1, 5..6).breaks([]);
    after(Ending::Succeeded).rescue(3).success(1, 1, 5..6).breaks([]);
    after(Ending::Succeeded).success(1, 1, 5..6).breaks([RunsAgainForAReason, NothingLost]);
    after(Ending::Vanished).success(1, 1, 5..6).breaks([RunsAgainForAReason]);

    let mut shut_down = after(Ending::Shutdown).success(1, 1, 5..6);
    shut_down.breaks([RunsAgainForAReason]);
    shut_down.faults.push(Inflicted { fault: Fault::Terminate, process: Some(0), from: ms(1), until: ms(3) });
    shut_down.breaks([]);
}

#[test]
fn a_stale_success_may_not_be_stored() {
    let twice = History::with_limit(1).success(1, 0, 1..2).rescue(3).success(1, 1, 5..6);
    twice.store(1, |job| job.output = Some(1)).breaks([SuccessOfLatestClaim, NothingLost]);
}

#[test]
fn a_cancelled_job_starts_under_no_later_claim() {
    let stopped = || History::with_limit(1).run(1, 0, 1..2, Ending::Cancelled).state(1, "cancelled");
    stopped().cancel(1, 1, Cancellation::Stopping).breaks([]);
    stopped().cancel(1, 0, Cancellation::Stopping).breaks([CancelHolds]);
    History::with_limit(1).success(1, 0, 1..2).cancel(1, 1, Cancellation::Cancelled).breaks([CancelHolds]);
}

#[test]
fn attempts_and_failures_must_add_up() {
    let after = |ending| History::with_limit(1).run(1, 0, 1..2, ending).success(1, 0, 3..4);
    after(Ending::Failed).breaks([]);
    after(Ending::Failed).store(1, |job| job.attempt = 3).breaks([AttemptsAddUp]);
    after(Ending::Failed).store(1, |job| job.failures[0].attempt = 2).breaks([AttemptsAddUp]);
    after(Ending::Panicked).breaks([AttemptsAddUp]);

    let mut charged_snooze = after(Ending::Failed);
    charged_snooze.runs[0].ending = Ending::Snoozed;
    charged_snooze.breaks([AttemptsAddUp]);
}

#[test]
fn only_a_third_rescue_may_use_an_attempt() {
    let crash = |history: History, at| history.run(1, 0, at..at + 1, Ending::Vanished).rescue(at + 2);
    let twice = || crash(crash(History::with_limit(1), 1), 4);
    assert_eq!(twice().success(1, 0, 10..11).stored[&1].attempt, 1);
    assert_eq!(crash(twice(), 7).success(1, 0, 10..11).stored[&1].attempt, 2);
    crash(twice(), 7).success(1, 0, 10..11).breaks([]);
    twice().success(1, 0, 10..11).store(1, |job| job.attempt = 3).breaks([AttemptsAddUp]);
}
