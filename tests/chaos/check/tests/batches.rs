use evenkeel::Rate;

use super::*;
use crate::chaos::{history::Use, protocol::BATCH_SIZE};

impl History {
    /// Adds one call for these jobs, under one claim.
    fn batch(mut self, jobs: Range<i64>, process: usize, time: Range<u64>) -> Self {
        let claim = self.runs.len() as i64 + 1;
        for job in jobs.clone() {
            self = self.success(job, process, time.clone()).store(job, |stored| stored.output = Some(claim));
            let (run, start) = (self.runs.last_mut().unwrap(), self.starts.last_mut().unwrap());
            (run.batch, run.claim, start.claim) = (Some(jobs.start), claim, claim);
        }
        self
    }

    /// Has the jobs from 1 on use these keys of a pool, at these costs.
    fn in_pool(mut self, change: Change, uses: &[(&str, u32)]) -> Self {
        self.note_change("pool", ms(0), 0, change);
        (1..).zip(uses).fold(self, |history, (id, &(key, cost))| {
            history.store(id, |job| job.uses.push(Use { resource: "pool".to_owned(), key: key.to_owned(), cost }))
        })
    }
}

#[test]
fn a_batch_takes_one_slot_and_one_place() {
    let two_at_once = |limit| History::with_limit(limit).batch(1..4, 0, 10..30).batch(4..7, 0, 20..40);
    two_at_once(2).breaks([]);
    two_at_once(1).breaks([StrictLimit]);
    two_at_once(2).change(0, 0, Change::Concurrency(Scope::Queue, Some(1))).breaks([WithinCap]);
    two_at_once(3).batch(7..9, 0, 25..40).breaks([WithinSlots]);
}

#[test]
fn a_batch_holds_the_largest_cost_of_its_jobs() {
    let under = |limit| {
        let history = History::with_limit(9).batch(1..3, 0, 10..30).success(3, 1, 20..40);
        history.in_pool(Change::Concurrency(Scope::Groups, Some(limit)), &[("east", 1), ("east", 3), ("east", 1)])
    };
    under(4).breaks([]);
    under(3).breaks([WithinKeyLimit]);
}

#[test]
fn rates_count_each_job_of_a_batch() {
    let rate = |burst| Change::Rate(Scope::Groups, Some(Rate::per_second(1).with_burst(burst)));
    let two = || History::with_limit(1).batch(1..3, 0, 10..30);
    two().change(0, 0, rate(2)).breaks([]);
    two().change(0, 0, rate(1)).breaks([WithinRate]);
    two().in_pool(rate(5), &[("east", 2), ("east", 3)]).breaks([]);
    two().in_pool(rate(4), &[("east", 2), ("east", 3)]).breaks([WithinRate]);
}

#[test]
fn a_batch_is_of_one_group_and_one_set_of_keys() {
    let two = || History::with_limit(1).batch(1..3, 0, 10..30);
    two().in_pool(Change::Concurrency(Scope::Groups, None), &[("east", 1), ("west", 1)]).breaks([BatchOfOneFlow]);
    let mut mixed = two();
    mixed.runs[1].group = Some("other".to_owned());
    mixed.breaks([BatchOfOneFlow]);
}

#[test]
fn a_batch_may_reach_its_size_but_not_pass_it() {
    let of = |jobs: usize| History::with_limit(1).batch(0..jobs as i64, 0, 10..30);
    of(BATCH_SIZE).breaks([]);
    of(BATCH_SIZE + 1).breaks([WithinBatchSize]);
}

#[test]
fn the_time_of_a_batch_counts_once_and_not_for_each_job() {
    let charged = |time| History { batch_time: ms(time), ..History::with_limit(1) }.batch(1..3, 0, 110..210);
    charged(110).breaks([]);
    charged(200).breaks([TimeCountsOnce]);
    charged(200).freeze(0, 210..400).breaks([]);
}

#[test]
fn the_failure_of_a_whole_batch_uses_no_attempt() {
    let failed = History::with_limit(1).run(1, 0, 1..2, Ending::Failed);
    let again = failed.store(1, |job| job.failures[0].is_of_batch = true).success(1, 0, 3..4);
    again.breaks([]);
    again.store(1, |job| job.attempt = 2).breaks([AttemptsAddUp]);
}
