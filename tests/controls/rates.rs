//! No window holds more claims than the burst and its share of the rate, and a backlog gets all of that.

use std::time::Duration;

use evenkeel::{JobId, NewJob, Outcome, Rate};
use evenkeel_tests::{Act, Declared, Event, Fixture, NodeSpec, Work, eventually, monotonic};
use evenkeel_tests::{
    HOUR, MINUTE,
    scene::{
        add, add_held, all_succeed, assert_empty, groups, let_a_claim_pass, queue, started, take, unpolled,
        with_equal_jobs,
    },
};

use crate::controls::common::{
    assert_untouched, claim, declaring, let_a_worker_try, let_time_pass, only, spawn, starts,
};

/// The default burst is a tenth of this.
const PER_SECOND: u32 = 40;

fn least_time_for(starts: usize) -> Duration {
    (Duration::from_secs(1) * u32::try_from(starts).unwrap().saturating_sub(PER_SECOND / 10)) / PER_SECOND
}

/// A handler can start late but never early, so its record is judged by the time since its job was added.
fn assert_handlers_kept_the_rate(fixture: &Fixture, ids: &[JobId], added_at: Duration) {
    let records = fixture.journal.all(Event::Started);
    for (before, record) in records.iter().filter(|record| ids.contains(&record.id)).enumerate() {
        assert!(record.at - added_at >= least_time_for(before + 1), "start {} came early", before + 1);
    }
}

async fn assert_every_window_kept_the_rate(fixture: &Fixture, ids: &[JobId]) {
    let mut times = Vec::new();
    for &id in ids {
        times.push(fixture.job(id).await.started_at().unwrap());
    }
    times.sort();
    for (first, from) in times.iter().enumerate() {
        for (more, until) in times[first..].iter().enumerate() {
            let window = until.duration_since(*from).unwrap();
            assert!(window >= least_time_for(more + 1), "{} starts in {window:?}", more + 1);
        }
    }
}

/// One claim each six minutes, for the group `acme` or for the whole queue, with a backlog.
async fn with_ten_an_hour(for_the_queue: bool, burst: u32) -> Fixture {
    let fixture = Fixture::new().await;
    let rate = Rate::per_hour(10).with_burst(burst);
    match for_the_queue {
        true => queue(&fixture).set_rate(rate).await.unwrap(),
        false => queue(&fixture).group("acme").set_rate(rate).await.unwrap(),
    }
    add(&fixture, "acme", 30).await;
    fixture
}

#[tokio::test]
async fn three_processes_keep_each_group_to_its_rate() {
    let fixture = Fixture::new().await;
    let declared = Declared { group_rate: Some(PER_SECOND), ..Declared::default() };
    let _nodes = spawn(&fixture, 3, declaring(&fixture, declared)).await;
    let added_at = monotonic();
    for ids in [add(&fixture, "a", 40).await, add(&fixture, "b", 40).await] {
        all_succeed(&fixture, &ids).await;
        assert_handlers_kept_the_rate(&fixture, &ids, added_at);
        assert_every_window_kept_the_rate(&fixture, &ids).await;
    }
}

#[tokio::test]
async fn three_processes_keep_a_whole_queue_to_its_rate() {
    let fixture = Fixture::new().await;
    let _nodes =
        spawn(&fixture, 3, declaring(&fixture, Declared { rate: Some(PER_SECOND), ..Declared::default() })).await;
    let added_at = monotonic();
    let groups = [Some("a"), Some("b"), None].into_iter().cycle().take(45);
    let ids =
        fixture.client.enqueue_many(groups.map(|group| Work(group.map(str::to_owned), Act::Nothing))).await.unwrap();
    all_succeed(&fixture, &ids).await;
    assert_handlers_kept_the_rate(&fixture, &ids, added_at);
    assert_every_window_kept_the_rate(&fixture, &ids).await;
}

#[tokio::test]
async fn retries_count_against_a_rate() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_rate(only(3)).await.unwrap();
    let _nodes = spawn(&fixture, 2, unpolled(&fixture)).await;
    let id = fixture.client.enqueue(&Work::of("acme", Act::Fail)).await.unwrap();
    eventually("three failures", async || fixture.job(id).await.failures().len() >= 3).await;
    let_a_claim_pass(&fixture).await;
    assert_eq!(starts(&fixture, &[id]).len(), 3);
}

#[tokio::test]
async fn a_backlog_gets_all_that_has_accrued_up_to_the_burst() {
    for for_the_queue in [false, true] {
        let fixture = with_ten_an_hour(for_the_queue, 3).await;
        // Parts of a claim are kept, and a lull is worth no more than the burst.
        for (minutes, jobs) in [(0, 3), (0, 0), (9, 1), (3, 1), (3, 0), (9, 2), (600, 3)] {
            let_time_pass(&fixture, minutes * MINUTE).await;
            assert_eq!(claim(&fixture, 10).await.0, jobs, "after {minutes} minutes");
        }
    }
}

#[tokio::test]
async fn a_claim_says_when_the_next_is_due() {
    for for_the_queue in [false, true] {
        let fixture = with_ten_an_hour(for_the_queue, 1).await;
        let began_at = monotonic();
        for (minutes, jobs, due_in) in [(0, 1, 6), (0, 0, 6), (4, 0, 2), (2, 1, 6)] {
            let_time_pass(&fixture, minutes * MINUTE).await;
            let (claimed, due) = claim(&fixture, 10).await;
            assert_eq!(claimed, jobs);
            let expected = (due_in * MINUTE).saturating_sub(monotonic() - began_at)..=due_in * MINUTE;
            assert!(expected.contains(&due.unwrap()), "due in {due:?}, and not in {expected:?}");
        }
    }
}

#[tokio::test]
async fn a_claim_that_a_rate_cuts_short_says_when_to_come_back_although_the_rate_refills_meanwhile() {
    for for_the_queue in [false, true] {
        let fixture = Fixture::new().await;
        let rate = Rate::per_second(1000).with_burst(900);
        match for_the_queue {
            true => queue(&fixture).set_rate(rate).await.unwrap(),
            false => queue(&fixture).set_group_rate(rate).await.unwrap(),
        }
        add(&fixture, "acme", 3000).await;
        claim(&fixture, 1).await;
        let half_spent = "update evenkeel._bucket set spent = 450, spent_at = clock_timestamp()";
        fixture.execute(half_spent).await;

        let (jobs, due) = claim(&fixture, 1000).await;
        assert!((450..=900).contains(&jobs));
        assert!(due.is_some(), "the rest would wait for a poll");
    }
}

#[tokio::test]
async fn a_worker_wakes_for_each_claim_that_falls_due_while_no_job_ends() {
    for per_second in [10, 500] {
        for declared in [
            Declared { group_rate: Some(per_second), ..Declared::default() },
            Declared { rate: Some(per_second), ..Declared::default() },
        ] {
            let fixture = Fixture::new().await;
            let _nodes = spawn(&fixture, 1, NodeSpec { slots: 120, ..declaring(&fixture, declared) }).await;
            let jobs = (0..per_second / 5 + 2).map(|_| Work::of("acme", Act::Sleep(3_600_000)));
            let ids = fixture.client.enqueue_many(jobs).await.unwrap();
            assert_eq!(started(&fixture, *ids.last().unwrap()).await.attempt, 1);
        }
    }
}

#[tokio::test]
async fn throttled_jobs_hold_no_slot_and_start_at_once_when_their_rate_is_raised() {
    let fixture = Fixture::new().await;
    let queue = queue(&fixture);
    let _nodes = spawn(&fixture, 2, NodeSpec { slots: 1, ..unpolled(&fixture) }).await;
    fixture.client.assign_tier("tiered", "free").await.unwrap();
    let throttle = async |group: &str, rate| match group {
        "own" => queue.group(group).set_rate(rate).await.unwrap(),
        "tiered" => queue.tier("free").set_rate(rate).await.unwrap(),
        "any" => queue.set_group_rate(rate).await.unwrap(),
        _ => queue.set_rate(rate).await.unwrap(),
    };
    for group in ["own", "tiered", "any", "all"] {
        throttle(group, only(1)).await;
        let ids = add(&fixture, group, 4).await;
        all_succeed(&fixture, &ids[..1]).await;
        let_a_worker_try(&fixture).await;
        assert_untouched(&fixture, &ids[1..]).await;
        throttle(group, Rate::per_second(1000)).await;
        all_succeed(&fixture, &ids).await;
    }
}

#[tokio::test]
async fn a_group_that_waits_for_its_limit_spends_nothing_of_its_rate() {
    let fixture = Fixture::new().await;
    let queue = queue(&fixture);
    queue.set_group_concurrency(1).await.unwrap();
    queue.set_group_rate(only(3)).await.unwrap();
    queue.set_rate(only(3)).await.unwrap();
    add_held(&fixture, "acme", 5).await;
    for _ in 0..3 {
        let jobs = take(&queue, 5).await;
        assert_eq!(jobs.len(), 1);
        assert_empty(queue.fetch(5).await.unwrap());
        jobs[0].finish(Outcome::snooze(HOUR)).await.unwrap();
    }
    assert_empty(queue.fetch(5).await.unwrap());
}

#[tokio::test]
async fn a_job_that_is_locked_spends_nothing_of_its_rate() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_rate(only(2)).await.unwrap();
    let ids = add(&fixture, "a", 2).await;
    add(&fixture, "b", 3).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let lock = format!("select from evenkeel._ready where id = {} for update", ids[1]);
    transaction.batch_execute(&fixture.sql(&lock)).await.unwrap();

    assert_eq!(groups(&take(&queue(&fixture), 10).await), "abb");
    transaction.rollback().await.unwrap();
    assert_eq!(groups(&take(&queue(&fixture), 10).await), "a");
}

#[tokio::test]
async fn groups_take_turns_for_a_queues_rate_and_a_group_rate_spares_jobs_without_a_group() {
    let fixture = with_equal_jobs().await;
    queue(&fixture).set_rate(Rate::per_hour(10)).await.unwrap();
    queue(&fixture).set_group_rate(Rate::new(1, 100 * HOUR).with_burst(2)).await.unwrap();
    for group in [None, Some("a"), Some("b")] {
        let job = NewJob::new(&Work(group.map(str::to_owned), Act::Nothing));
        fixture.client.enqueue_many(vec![job; 5]).await.unwrap();
    }
    let mut order = String::new();
    for _ in 0..9 {
        order += &groups(&take(&queue(&fixture), 10).await);
        let_time_pass(&fixture, 6 * MINUTE).await;
    }
    assert_eq!(order, "-ab-ab---");
}

#[tokio::test]
async fn the_most_extreme_rates_work() {
    let year = 366 * 24 * HOUR;
    let fastest = Rate::new(1_000_000_000, Duration::from_millis(1));
    for (rate, jobs) in [(fastest, 5), (Rate::new(1, year), 1), (Rate::new(1, year).with_burst(1_000_000_000), 5)] {
        let fixture = Fixture::new().await;
        queue(&fixture).set_rate(rate).await.unwrap();
        queue(&fixture).set_group_rate(rate).await.unwrap();
        add(&fixture, "acme", 5).await;
        assert_eq!(take(&queue(&fixture), 1000).await.len(), jobs, "{rate:?}");
        assert_empty(queue(&fixture).fetch(1).await.unwrap());
    }
}
