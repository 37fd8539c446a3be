//! Extending leases, and the upkeep of a queue that only fetches work.

use std::time::Duration;

use evenkeel::{ErrorKind, Extended, Fetched, JobId, JobState};
use evenkeel_tests::{Act, Fixture, NodeSpec, Other, QUEUE};

use crate::manage::common::*;

/// The job of a worker that was killed, and whose lease of an hour ran out this long ago.
async fn strand(fixture: &Fixture, ago: &str) -> JobId {
    let mut worker = NodeSpec { limit: Some(1), ..unpolled(fixture) }.spawn();
    let id = start(fixture, "acme", Act::Await("never".into())).await;
    worker.kill().await;
    expire_worker(fixture, ago).await;
    id
}

async fn expire_worker(fixture: &Fixture, ago: &str) {
    let expire = format!(
        "update evenkeel._worker set expires_at = now() - interval '{ago}' where id in (select worker_id from evenkeel._running)"
    );
    fixture.execute(&expire).await;
}

#[tokio::test]
async fn an_extended_lease_keeps_the_job_and_is_never_shortened() {
    let fixture = Fixture::new().await;
    let job = add_fetched(&fixture, "acme").await;
    expire_leases(&fixture).await;
    for lease in [Duration::MAX, Duration::from_nanos(1)] {
        assert_eq!(job.extend(lease).await.unwrap(), Extended::Held);
        assert!(take(&fixture, 1).await.is_empty());
    }
    assert_eq!(job.extend(Duration::ZERO).await.unwrap_err().kind(), ErrorKind::Invalid);
    job.complete().await.unwrap();
}

#[tokio::test]
async fn a_stale_claim_extends_nobodys_lease() {
    let fixture = Fixture::new().await;
    let stale = add_fetched(&fixture, "acme").await;
    expire_leases(&fixture).await;
    take(&fixture, 1).await;
    expire_leases(&fixture).await;

    assert_eq!(stale.extend(HOUR).await.unwrap_err().kind(), ErrorKind::StaleClaim);
    assert!(fixture.value::<bool>("select expires_at < now() from evenkeel._running").await);
}

#[tokio::test]
async fn an_extension_tells_of_a_cancel() {
    let fixture = Fixture::new().await;
    let job = add_fetched(&fixture, "acme").await;
    fixture.client.job(job.id()).cancel().await.unwrap();
    assert_eq!(job.extend(HOUR).await.unwrap(), Extended::Cancelled);
    job.fail("stopped").await.unwrap();
    assert_eq!(state(&fixture, job.id()).await, Some(JobState::Cancelled));
}

#[tokio::test]
async fn a_fetch_without_a_type_takes_the_attempts_that_a_worker_declared() {
    let fixture = Fixture::new().await;
    let mut worker = fixture.node().spawn();
    let_first_polls_pass(&fixture).await;
    worker.kill().await;
    fixture.execute("update evenkeel._worker set dead = true; update evenkeel._kind set max_attempts = 3").await;

    add(&fixture, "acme", 1).await;
    fixture.client.enqueue(&Other(Some("acme".into()), Act::Nothing)).await.unwrap();
    let attempts: Vec<_> = take(&fixture, 2).await.iter().map(|job| job.max_attempts()).collect();
    assert_eq!(attempts, [3, 20]);

    fixture.client.enqueue(&Other(None, Act::Nothing)).await.unwrap();
    add(&fixture, "acme", 1).await;
    let fetched = fixture.client.queue(QUEUE).fetch(2).kind_named("work").await.unwrap();
    assert!(matches!(&fetched, Fetched::Jobs(jobs) if jobs.len() == 1 && jobs[0].max_attempts() == 3), "{fetched:?}");
}

#[tokio::test]
async fn a_fetch_rescues_the_last_workers_job_once_it_has_had_time_to_come_back() {
    let fixture = Fixture::new().await;
    let id = strand(&fixture, "30 minutes").await;
    assert!(take(&fixture, 1).await.is_empty());

    expire_worker(&fixture, "61 minutes").await;
    let job = take(&fixture, 1).await.remove(0);
    assert_eq!((job.id(), job.attempt()), (id, 1));
    assert_eq!(fixture.value::<i64>("select count(*) from evenkeel._worker").await, 0);
}

#[tokio::test]
async fn a_fetch_takes_nothing_from_a_worker_whose_renewal_is_on_its_way() {
    let fixture = Fixture::new().await;
    let id = strand(&fixture, "61 minutes").await;
    let mut connection = fixture.connection().await;
    let renewal = connection.transaction().await.unwrap();
    renewal.batch_execute(&fixture.sql("update evenkeel._worker set expires_at = now() + lease")).await.unwrap();

    let fetched = fixture.client.queue(QUEUE).fetch(1).await.unwrap();
    assert!(matches!(fetched, Fetched::Busy), "{fetched:?}");
    renewal.commit().await.unwrap();
    assert!(take(&fixture, 1).await.is_empty());
    assert_eq!(fixture.job(id).await.attempt(), 1);
}

#[tokio::test]
async fn a_workers_job_cannot_be_finished_or_extended_as_if_it_were_fetched() {
    let fixture = Fixture::new().await;
    let _worker = fixture.node().spawn();
    let id = start(&fixture, "acme", Act::Await("never".into())).await;
    let answers =
        "select concat_ws(' ', evenkeel.extend(id, claim, '1 s'), evenkeel.complete(id, claim)) from evenkeel._running";
    assert_eq!(fixture.value::<String>(answers).await, "stale f");
    assert_eq!(state(&fixture, id).await, Some(JobState::Running));
}
