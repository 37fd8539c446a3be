use evenkeel::Rate;

use super::*;
use crate::chaos::{
    history::{Settlement, Snooze, Use},
    protocol::CREDITS,
};

const POOL: &str = "pool";

fn east() -> Scope {
    Scope::Group("east".to_owned())
}

impl History {
    fn with_pool(change: Change) -> Self {
        let mut history = Self::with_limit(9);
        history.note_change("other", ms(0), 0, Change::Concurrency(Scope::Groups, None));
        history.note_change(POOL, ms(0), 0, change);
        history
    }

    /// Adds a job that uses the pool. Every second one is of another queue.
    fn using(self, key: &str, cost: u32, time: Range<u64>) -> Self {
        let job = self.runs.len() + 1;
        let used = Use { resource: POOL.to_owned(), key: key.to_owned(), cost };
        let mut history = self.success(job as i64, job % 2, time).store(job as i64, |stored| stored.uses.push(used));
        if job.is_multiple_of(2) {
            (history.runs[job - 1].queue, history.starts[job - 1].queue) = ("other".to_owned(), "other".to_owned());
        }
        history
    }
}

#[test]
fn a_keys_limit_counts_costs_across_queues() {
    let first = || History::with_pool(Change::Concurrency(Scope::Groups, Some(4))).using("east", 3, 10..30);
    first().using("east", 1, 20..40).breaks([]);
    first().using("east", 2, 20..40).breaks([WithinKeyLimit]);
    first().using("east", 2, 30..40).breaks([]);
    first().using("west", 2, 20..40).breaks([]);
    first().using("west", 5, 20..40).breaks([WithinKeyLimit]);
}

#[test]
fn a_keys_lowered_limit_binds_only_later_claims() {
    let lowered = |last_claim| {
        let mut history = History::with_pool(Change::Concurrency(Scope::Groups, Some(4)));
        history.note_change(POOL, ms(15), last_claim, Change::Concurrency(east(), Some(3)));
        history.using("east", 2, 10..30).using("east", 2, 20..40)
    };
    lowered(2).breaks([]);
    lowered(1).breaks([WithinKeyLimit]);
}

#[test]
fn a_keys_rate_counts_costs_across_queues() {
    let rate = Some(Rate::per_second(10).with_burst(4));
    let first = || History::with_pool(Change::Rate(Scope::Groups, rate)).using("east", 3, 10..11);
    first().using("east", 3, 210..211).breaks([]);
    first().using("east", 3, 209..211).breaks([WithinRate]);
    first().using("west", 3, 20..21).breaks([]);
}

/// Under a burst of 4, job 1 takes 3 at 10 and settles at each of these costs and times. Job 2 comes at 20.
fn after_settlements(settled: &[(u32, u64)], next_cost: u32) -> History {
    let mut history = History::with_limit(9).success(1, 0, 10..30).success(2, 1, 20..40);
    history.note_change(CREDITS, ms(0), 0, Change::Rate(Scope::Groups, Some(Rate::per_second(1).with_burst(4))));
    history.settlements =
        settled.iter().map(|&(cost, at)| Settlement { job: 1, claim: 1, cost, read_at: ms(at) }).collect();
    let credits = |cost| Use { resource: CREDITS.to_owned(), key: "east".to_owned(), cost };
    history.store(1, |job| job.uses.push(credits(3))).store(2, |job| job.uses.push(credits(next_cost)))
}

#[test]
fn a_lower_cost_gives_back_the_difference_once() {
    after_settlements(&[(1, 15)], 3).breaks([]);
    after_settlements(&[(1, 15)], 4).breaks([WithinRate]);
    after_settlements(&[(1, 15), (1, 16)], 4).breaks([WithinRate]);
    after_settlements(&[(1, 25)], 3).breaks([WithinRate]);
}

#[test]
fn a_higher_cost_binds_later_starts_and_the_last_one_counts() {
    after_settlements(&[(9, 15)], 1).breaks([WithinRate]);
    after_settlements(&[(9, 25)], 1).breaks([]);
    after_settlements(&[(9, 15), (3, 16)], 1).breaks([]);
}

#[test]
fn a_key_saves_up_no_more_than_its_burst_by_a_settlement() {
    after_settlements(&[(0, 15)], 4).breaks([]);
    after_settlements(&[(0, 15)], 5).breaks([WithinRate]);
}

#[test]
fn a_paused_or_snoozed_key_starts_nothing() {
    let paused = |scope| History::with_pool(Change::Paused(scope, true));
    paused(east()).using("west", 1, 10..11).breaks([]);
    paused(east()).using("east", 1, 10..11).breaks([PauseHolds]);
    paused(Scope::Queue).using("west", 1, 10..11).breaks([PauseHolds]);

    let snooze = Snooze { owner: POOL, group: "west".to_owned(), from: ms(10), until: ms(50) };
    let snoozed = || History { snoozes: vec![snooze.clone()], ..paused(east()) };
    snoozed().using("west", 1, 60..61).breaks([]);
    snoozed().using("west", 1, 30..31).breaks([SnoozeHolds]);
}
