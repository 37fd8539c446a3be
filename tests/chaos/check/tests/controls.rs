use evenkeel::Rate;

use super::*;
use crate::chaos::history::Snooze;

fn acme() -> Scope {
    Scope::Group("acme".to_owned())
}

impl History {
    /// One short job after another, at these times.
    fn starts_at(self, times: &[u64]) -> Self {
        (1..).zip(times).fold(self, |history, (job, &at)| history.success(job, 0, at..at + 1))
    }

    /// Of the latest run.
    fn in_group(mut self, group: Option<&str>) -> Self {
        self.runs.last_mut().unwrap().group = group.map(str::to_owned);
        self.starts.last_mut().unwrap().group = group.map(str::to_owned);
        self
    }

    fn in_one_sequence(mut self) -> Self {
        self.stored.values_mut().for_each(|job| job.sequence = Some("acme/a".to_owned()));
        self
    }
}

#[test]
fn a_cap_counts_every_group_and_jobs_without_one() {
    let capped = |cap| History::with_limit(9).change(0, 0, Change::Concurrency(Scope::Queue, Some(cap)));
    let two_at_once = |cap| capped(cap).success(1, 0, 10..30).success(2, 1, 20..40).in_group(None);
    two_at_once(2).breaks([]);
    two_at_once(1).breaks([WithinCap]);
}

#[test]
fn a_tier_wins_over_the_queue_and_loses_to_the_group() {
    let two_at_once = |history: History| history.success(1, 0, 10..30).success(2, 1, 20..40);
    let pro = || History::with_limit(1).change(0, 0, Change::Concurrency(Scope::Tier("pro"), Some(2)));
    let member = || pro().change(0, 0, Change::Assign(vec!["acme".to_owned()], "pro"));
    two_at_once(pro()).breaks([StrictLimit]);
    two_at_once(member()).breaks([]);
    two_at_once(member().change(0, 0, Change::Concurrency(acme(), Some(1)))).breaks([StrictLimit]);
}

#[test]
fn a_process_may_not_pass_its_share_for_a_queue_or_a_group() {
    let two_at_once = |slots, group_slots, other_group| {
        let mut history = History::with_limit(9).success(1, 0, 1..9).success(2, 0, 2..9).in_group(other_group);
        history.processes[0].share = Some(Share { slots, group_slots });
        history
    };
    two_at_once(2, 1, Some("other")).breaks([]);
    two_at_once(1, 1, Some("other")).breaks([WithinQueueSlots]);
    two_at_once(2, 1, Some("acme")).breaks([WithinGroupSlots]);
}

#[test]
fn a_pause_binds_from_its_return_until_the_resume_is_sent() {
    for scope in [Scope::Queue, acme()] {
        let paused = |last_claim, resumed_at| {
            let paused = History::with_limit(1).change(10, last_claim, Change::Paused(scope.clone(), true));
            paused.change(resumed_at, 1, Change::Paused(scope.clone(), false)).starts_at(&[50])
        };
        paused(0, 60).breaks([PauseHolds]);
        paused(1, 60).breaks([]);
        paused(0, 40).breaks([]);
    }
}

#[test]
fn no_window_holds_more_than_the_burst_and_its_share_of_the_rate() {
    for scope in [Scope::Queue, acme()] {
        let rate = Some(Rate::per_second(10).with_burst(2));
        let rated = || History::with_limit(1).change(0, 0, Change::Rate(scope.clone(), rate));
        rated().starts_at(&[10, 12, 110, 210, 310]).breaks([]);
        rated().starts_at(&[10, 12, 110, 210, 309]).breaks([WithinRate]);
        rated().starts_at(&[10, 5000, 5002, 5004]).breaks([WithinRate]);
    }
}

#[test]
fn a_rate_binds_only_claims_that_were_certainly_made_under_it() {
    let rated =
        |last_claim| History::with_limit(1).change(0, last_claim, Change::Rate(acme(), Some(Rate::per_second(1))));
    rated(0).starts_at(&[10, 20]).breaks([WithinRate]);
    rated(1).starts_at(&[10, 20]).breaks([]);
    rated(0).change(15, 2, Change::Rate(acme(), None)).starts_at(&[10, 20]).breaks([]);
    rated(0).change(15, 2, Change::Concurrency(acme(), Some(5))).starts_at(&[10, 20]).breaks([WithinRate]);
}

#[test]
fn a_snoozed_group_starts_nothing() {
    let snoozes = || vec![Snooze { owner: METERED, group: "acme".to_owned(), from: ms(10), until: ms(50) }];
    History { snoozes: snoozes(), ..History::with_limit(1) }.starts_at(&[5, 60]).breaks([]);
    History { snoozes: snoozes(), ..History::with_limit(1) }.starts_at(&[30]).breaks([SnoozeHolds]);

    let snoozed = || History::with_limit(1).run(1, 0, 1..2, Ending::SnoozedGroup);
    snoozed().success(1, 0, 500..501).breaks([]);
    snoozed().success(1, 0, 20..21).breaks([SnoozeHolds]);
    snoozed().rescue(10).success(1, 0, 20..21).breaks([]);
}

#[test]
fn a_sequence_runs_in_order_and_waits_for_a_retry() {
    let failed = || History::with_limit(9).run(1, 0, 1..2, Ending::Failed);
    failed().success(1, 0, 3..4).success(2, 0, 5..6).in_one_sequence().breaks([]);
    failed().success(2, 0, 3..4).success(1, 0, 5..6).in_one_sequence().breaks([InOrder]);
    History::with_limit(9).success(2, 0, 1..2).success(1, 0, 3..4).in_one_sequence().breaks([InOrder]);
}

#[test]
fn a_sequence_waits_for_the_handler_and_not_only_for_its_row() {
    let overlapping = History::with_limit(9).success(1, 0, 10..30).success(2, 1, 20..40).in_one_sequence();
    overlapping.store(1, |job| job.finished_at = Some(ms(15))).breaks([OneAtATime]);
}

#[test]
fn no_handler_starts_on_a_claim_that_the_database_forgot() {
    History { starts: Vec::new(), ..History::with_limit(1).starts_at(&[1]) }.breaks([ClaimsAreKept]);
}
