//! Changes that meet claims, completions, rescues and each other.

use std::time::Duration;

use evenkeel::{Changed, Deletion, Fetched, JobState, call::ChangeMany};
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, QUEUE, Work, eventually, within_patience};
use tokio::{sync::watch, task::JoinHandle};

use crate::manage::common::*;

/// Starts a change, and returns once it has come upon one locked job.
async fn until_it_skips(change: ChangeMany<'_>) -> JoinHandle<Changed> {
    let (report, mut reports) = watch::channel(Changed::default());
    let change = change.on_progress(move |so_far| _ = report.send_replace(so_far));
    let running = tokio::spawn(async move { change.await.unwrap() });
    within_patience("a skipped job", reports.wait_for(|so_far| so_far.skipped() == 1)).await.unwrap();
    running
}

#[tokio::test]
async fn a_change_of_many_follows_a_job_that_is_being_claimed() {
    let fixture = Fixture::new().await;
    let ids = add(&fixture, "acme", 2).await;
    let mut connection = fixture.connection().await;
    let claim = connection.transaction().await.unwrap();
    assert!(matches!(fixture.client.queue(QUEUE).fetch(1).on(&claim).await.unwrap(), Fetched::Jobs(_)));

    let cancel = until_it_skips(fixture.client.jobs().group("acme").cancel()).await;
    claim.commit().await.unwrap();
    let changed = cancel.await.unwrap();
    assert_eq!((changed.jobs(), changed.stopping(), changed.skipped()), (2, 1, 0));
    assert!(fixture.job(ids[0]).await.is_stopping());
}

#[tokio::test]
async fn a_change_of_many_does_not_deadlock_with_outcomes_in_any_order() {
    for first in [0, 1] {
        let fixture = Fixture::new().await;
        let jobs = [add_fetched(&fixture, "acme").await, add_fetched(&fixture, "acme").await];
        let mut connection = fixture.connection().await;
        let outcomes = connection.transaction().await.unwrap();
        jobs[first].fail("no").on(&outcomes).await.unwrap();

        let delete = until_it_skips(fixture.client.jobs().group("acme").delete()).await;
        jobs[1 - first].complete().on(&outcomes).await.unwrap();
        outcomes.commit().await.unwrap();
        assert_eq!(delete.await.unwrap().jobs(), 2);
        assert_eq!((listed(&fixture.client.jobs()).await, orphans(&fixture).await), (vec![], 0));
    }
}

#[tokio::test]
async fn a_dead_job_that_is_retried_after_it_was_found_is_not_deleted_as_dead() {
    let fixture = Fixture::new().await;
    let (retried, dead) = (add_dead(&fixture, "acme").await, add_dead(&fixture, "acme").await);
    let pause_before_locking = "create table evenkeel.gate ();
        alter function evenkeel._try_lock_jobs rename to hold;
        create function evenkeel._try_lock_jobs(ids bigint[]) returns bigint[] language plpgsql as $$
        begin
            lock evenkeel.gate;
            return evenkeel.hold(ids);
        end $$";
    fixture.execute(pause_before_locking).await;
    let mut connection = fixture.connection().await;
    let gate = connection.transaction().await.unwrap();
    gate.batch_execute(&fixture.sql("lock evenkeel.gate")).await.unwrap();

    let delete = tokio::spawn(fixture.client.jobs().state(JobState::Dead).delete().into_future());
    is_awaited(&fixture, &gate).await;
    assert!(fixture.client.job(retried).retry().await.unwrap());
    gate.commit().await.unwrap();

    assert_eq!(delete.await.unwrap().unwrap().jobs(), 1);
    assert_eq!((state(&fixture, retried).await, state(&fixture, dead).await), (Some(JobState::Ready), None));
}

#[tokio::test]
async fn deleting_one_job_follows_it_from_table_to_table() {
    let fixture = Fixture::new().await;
    let id = add_dead(&fixture, "acme").await;
    let mut connection = fixture.connection().await;
    let mover = connection.transaction().await.unwrap();
    fixture.client.job(id).retry().on(&mover).await.unwrap();
    assert!(matches!(fixture.client.queue(QUEUE).fetch(1).on(&mover).await.unwrap(), Fetched::Jobs(_)));

    let delete = tokio::spawn(fixture.client.job(id).delete().into_future());
    is_awaited(&fixture, &mover).await;
    mover.commit().await.unwrap();
    assert_eq!(delete.await.unwrap().unwrap(), Deletion::Stopping);
    assert!(fixture.job(id).await.is_stopping());
}

#[tokio::test(flavor = "multi_thread")]
async fn changes_of_many_race_with_workers_rescues_and_each_other_without_an_error() {
    let fixture = Fixture::new().await;
    let spec = NodeSpec { limit: Some(2), slots: 8, lease: Some(HOUR), ..fixture.node() };
    let _workers = [spec.spawn(), spec.spawn()];
    let acts = [Act::Nothing, Act::Fail, Act::Sleep(5)];
    let work: Vec<_> = (0..60).map(|n| Work::of(format!("group {}", n % 4), acts[n % 3].clone())).collect();
    fixture.client.enqueue_many(work.clone()).await.unwrap();
    fixture.journal.wait_for(1, Event::Started).await;

    let meddle = async |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..15 {
            fixture.client.enqueue_many(work[..12].to_vec()).await.unwrap();
            let (all, queue) = (fixture.client.jobs().all(), fixture.client.queue(QUEUE));
            let change = match random.u8(..4) {
                0 => all.cancel(),
                1 => all.retry(),
                2 => all.run_now(),
                _ => all.group(format!("group {}", random.u8(..4))).delete(),
            };
            assert_eq!(change.await.unwrap().skipped(), 0);
            drop(queue.fetch(2).lease(Duration::from_millis(1)).await.unwrap());
            queue.set_group_concurrency(random.u8(1..=2)).await.unwrap();
        }
    };
    tokio::join!(meddle(1), meddle(2), meddle(3));

    fixture.client.jobs().all().delete().await.unwrap();
    take(&fixture, 1).await;
    eventually("no job is left", async || listed(&fixture.client.jobs()).await.is_empty()).await;
    assert_eq!(orphans(&fixture).await, 0);
    assert!((0..4).all(|n| fixture.journal.peak(&format!("group {n}")) <= 2));
}
