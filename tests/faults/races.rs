//! Cancels, retries, rescues, limit changes and completions that meet on the same jobs.

use std::time::Duration;

use evenkeel::{Cancellation, ErrorKind, Fetched, FetchedJob, JobId, JobState, NewJob, Outcome};
use evenkeel_tests::{Act, Fixture, NodeSpec, QUEUE, Work, eventually, within_patience};
use futures::future::join_all;

use crate::faults::kit::*;

fn only(fetched: Fetched) -> FetchedJob {
    match fetched {
        Fetched::Jobs(mut jobs) if jobs.len() == 1 => jobs.remove(0),
        other => panic!("expected one job, and got {other:?}"),
    }
}

/// Cancels the job, and commits `transaction` once the cancel waits for it.
async fn cancel_behind(fixture: &Fixture, id: JobId, transaction: deadpool_postgres::Transaction<'_>) -> Cancellation {
    let pid: i32 = transaction.query_one("select pg_backend_pid()", &[]).await.unwrap().get(0);
    let commit = async {
        let blocks = format!("select exists (select from pg_stat_activity where {pid} = any(pg_blocking_pids(pid)))");
        eventually("the cancel waits", async || fixture.value(&blocks).await).await;
        transaction.commit().await.unwrap();
    };
    tokio::join!(async { fixture.client.job(id).cancel().await.unwrap() }, commit).0
}

#[tokio::test]
async fn a_cancel_follows_a_job_that_is_being_claimed() {
    let fixture = Fixture::new().await;
    let id = enqueue(&fixture, "acme", Act::Nothing).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let job = only(fixture.client.queue(QUEUE).fetch(1).on(&transaction).await.unwrap());

    assert_eq!(cancel_behind(&fixture, id, transaction).await, Cancellation::Stopping);
    job.fail("would be retried").await.unwrap();
    assert_eq!(fixture.job(id).await.state(), JobState::Cancelled);
}

#[tokio::test]
async fn a_cancel_follows_a_job_whose_attempt_is_ending() {
    let fixture = Fixture::new().await;
    for (outcome, answer, state) in [
        (Outcome::retry_after(Duration::ZERO, "to ready"), Cancellation::Cancelled, JobState::Cancelled),
        (Outcome::snooze(HOUR), Cancellation::Cancelled, JobState::Cancelled),
        (Outcome::success(), Cancellation::AlreadyFinished, JobState::Succeeded),
        (Outcome::give_up("to dead"), Cancellation::AlreadyFinished, JobState::Dead),
    ] {
        let id = enqueue(&fixture, "acme", Act::Nothing).await;
        let job = only(fixture.client.queue(QUEUE).fetch(1).await.unwrap());
        let mut connection = fixture.connection().await;
        let transaction = connection.transaction().await.unwrap();
        job.finish(outcome).on(&transaction).await.unwrap();

        assert_eq!(cancel_behind(&fixture, id, transaction).await, answer);
        assert_eq!(fixture.job(id).await.state(), state);
    }
}

const GROUPS: [&str; 3] = ["acme", "globex", "initech"];

#[tokio::test(flavor = "multi_thread")]
async fn racing_operations_never_deadlock_and_no_cancel_misses_its_job() {
    let fixture = Fixture::new().await;
    // These never end by themselves, and move between states as fast as they can.
    let restless = || (0..6).map(|n| NewJob::new(&Work::of(GROUPS[n % 3], Act::Fail)).max_attempts(1_000_000));
    let watched = fixture.client.enqueue_many(restless()).await.unwrap();
    let contested = fixture.client.enqueue_many(restless()).await.unwrap();
    let spec = NodeSpec { slots: 3, limit: Some(4), poll_interval: Some(Duration::from_millis(10)), ..fixture.node() };
    let _nodes = [spec.spawn(), spec.spawn()];
    fixture.workers_become(2).await;

    let checked = join_all(watched.iter().map(|&id| cancel_and_retry(&fixture, id)));
    let rivals =
        async { tokio::join!(meddle(&fixture, &contested), meddle(&fixture, &contested), fetch_carelessly(&fixture)) };
    tokio::select! {
        _ = within_patience("every round of cancels", checked) => {}
        _ = rivals => unreachable!("the rivals go on for ever"),
    }

    let counts = "select array[count(*), count(distinct id)] from evenkeel.jobs";
    assert_eq!(fixture.value::<Vec<i64>>(counts).await, [12, 12]);
    assert!(GROUPS.iter().all(|group| fixture.journal.peak(group) <= 4));
}

/// Nothing else cancels or retries this job, so each answer is known.
async fn cancel_and_retry(fixture: &Fixture, id: JobId) {
    let job = fixture.client.job(id);
    for _ in 0..15 {
        tokio::time::sleep(Duration::from_millis(fastrand::u64(0..20))).await;
        let answer = job.cancel().await.unwrap();
        assert!(matches!(answer, Cancellation::Cancelled | Cancellation::Stopping), "{answer:?}");
        fixture.job_becomes(id, JobState::Cancelled).await;
        assert!(job.retry().await.unwrap());
    }
}

async fn meddle(fixture: &Fixture, jobs: &[JobId]) {
    loop {
        let job = fixture.client.job(*fastrand::choice(jobs).unwrap());
        let group = fixture.client.queue(QUEUE).group(fastrand::choice(GROUPS).unwrap());
        match fastrand::u8(0..5) {
            0 => assert_ne!(job.cancel().await.unwrap(), Cancellation::NotFound),
            1 | 2 => drop(job.retry().await.unwrap()),
            3 => group.set_concurrency(fastrand::u32(1..=4)).await.unwrap(),
            _ => group.clear_concurrency().await.unwrap(),
        }
    }
}

/// Its leases run out at once, so its reports race with rescue.
async fn fetch_carelessly(fixture: &Fixture) {
    loop {
        let fetched = fixture.client.queue(QUEUE).fetch(3).lease(Duration::from_millis(1)).await.unwrap();
        let Fetched::Jobs(jobs) = fetched else { continue };
        for job in jobs {
            tokio::time::sleep(Duration::from_millis(fastrand::u64(0..30))).await;
            if let Err(error) = job.finish(Outcome::snooze(Duration::ZERO)).await {
                assert_eq!(error.kind(), ErrorKind::StaleClaim, "{error}");
            }
        }
    }
}
