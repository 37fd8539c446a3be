use super::*;
use crate::chaos::history::{Hold, UNIQUE_PERIOD};

/// Job 1 is added at 0 and runs from 10 to 30. Job 2 has the same key.
fn two_with_one_key(hold: Hold, second_added_at: Duration) -> History {
    let history = History::with_limit(1).success(1, 0, 10..30).success(2, 0, 5000..5001);
    history.store(1, |job| job.unique = Some((hold, ms(0)))).store(2, |job| job.unique = Some((hold, second_added_at)))
}

#[test]
fn a_key_passes_on_only_when_its_holder_lets_go() {
    for (hold, released_at) in Hold::ALL.into_iter().zip([ms(10), ms(30), UNIQUE_PERIOD, ms(10)]) {
        two_with_one_key(hold, released_at).breaks([]);
        two_with_one_key(hold, released_at - ms(1)).breaks([OneHolder]);
    }
}

#[test]
fn a_cancel_frees_the_key_of_a_job_that_still_runs() {
    let cancelled = |at| {
        let cancels = vec![Cancel { job: 1, sent_at: ms(at), answer: None, last_claim: i64::MAX }];
        History { cancels, ..two_with_one_key(Hold::UntilFinished, ms(20)) }
    };
    cancelled(15).breaks([]);
    cancelled(25).breaks([OneHolder]);
}

#[test]
fn each_group_has_its_own_keys() {
    two_with_one_key(Hold::UntilFinished, ms(1)).store(2, |job| job.group = Some("other".to_owned())).breaks([]);
}

#[test]
fn a_job_that_holds_its_key_while_it_waits_starts_after_each_duplicate() {
    let absorbed = |hold, at| History { unique_enqueues: vec![(1, ms(at))], ..two_with_one_key(hold, ms(4000)) };
    absorbed(Hold::UntilStarted, 5).breaks([]);
    absorbed(Hold::UntilStarted, 20).breaks([DuplicateIsCovered]);
    absorbed(Hold::UntilFinished, 20).breaks([]);
}

#[test]
fn a_tick_has_one_job_and_is_missed_only_by_choice() {
    let ticks = |schedule: &str, times: [u64; 2]| {
        (1..).zip(times).fold(History::with_limit(1), |history, (id, time)| {
            let history = history.success(id, 0, time + 1..time + 1);
            history.store(id, |job| (job.group, job.tick) = (Some(schedule.to_owned()), Some(ms(time))))
        })
    };
    ticks("every-tick", [1000, 2000]).breaks([]);
    ticks("every-tick", [1000, 3000]).breaks([OneJobForEachTick]);
    ticks("some-ticks", [1000, 3000]).breaks([]);
    ticks("some-ticks", [1000, 1000]).breaks([OneJobForEachTick]);
}

#[test]
fn a_job_that_runs_at_most_once_dies_rather_than_start_again() {
    let rescued = || {
        let history = History::with_limit(1).run(1, 0, 1..2, Ending::Vanished).rescue(3);
        history.store(1, |job| job.runs_at_most_once = true)
    };
    rescued().state(1, "dead").breaks([]);
    rescued().success(1, 1, 5..6).breaks([AtMostOnce]);
}

#[test]
fn a_write_is_there_once_if_its_job_succeeded_and_otherwise_not_at_all() {
    let wrote = |history: History, claims: &[i64]| history.store(1, |job| job.writes = Some(claims.to_vec()));
    let twice = || History::with_limit(1).run(1, 0, 1..2, Ending::Snoozed).success(1, 0, 3..4);
    wrote(twice(), &[2]).breaks([]);
    wrote(twice(), &[]).breaks([WritesOnce]);
    wrote(twice(), &[1, 2]).breaks([WritesOnce, RunsAgainForAReason, NothingLost]);

    let cancelled = || History::with_limit(1).run(1, 0, 1..2, Ending::Cancelled).cancel(1, 1, Cancellation::Stopping);
    wrote(cancelled().state(1, "cancelled"), &[]).breaks([]);
    wrote(cancelled().state(1, "cancelled"), &[1]).breaks([WritesOnce, NothingLost]);
    wrote(cancelled().state(1, "succeeded").store(1, |job| job.output = Some(1)), &[1]).breaks([]);
}
