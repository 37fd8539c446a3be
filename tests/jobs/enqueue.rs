//! Adding one job, with its options, on the pool or in a transaction.

use std::time::{Duration, SystemTime};

use evenkeel::{
    Job,
    JobState::{Ready, Scheduled, Succeeded},
};
use evenkeel_tests::{Fixture, HOUR, scene::worker};
use serde::{Deserialize, Serialize};
use tokio_postgres::NoTls;

use crate::jobs::common::{Keyed, Plain, assert_invalid, between, fetch, stored_jobs};

#[tokio::test]
async fn a_new_job_is_ready_and_reads_back_as_it_was_given() {
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Keyed("acme".into())).priority(-3).await.unwrap();
    let job = fixture.job(id).await;
    assert_eq!((job.id(), job.queue(), job.kind(), job.group()), (id, "default", "keyed", Some("acme")));
    assert_eq!((job.state(), job.priority(), job.attempt()), (Ready, -3, 0));
    assert_eq!((job.run_at(), job.started_at(), job.finished_at()), (job.created_at(), None, None));
    assert_eq!(job.payload::<Keyed>().unwrap().0, "acme");
    assert!(fixture.client.job(i64::from(id) + 1).get().await.unwrap().is_none());
}

#[tokio::test]
async fn a_delay_or_a_time_schedules_the_job_and_the_last_one_given_wins() {
    let fixture = Fixture::new().await;
    let time = SystemTime::UNIX_EPOCH + Duration::from_micros(4_000_000_000_123_456);
    let delayed = fixture.job(fixture.client.enqueue(&Plain).run_at(time).delay(HOUR).await.unwrap()).await;
    assert_eq!((delayed.state(), between(delayed.created_at(), delayed.run_at())), (Scheduled, HOUR));
    let timed = fixture.job(fixture.client.enqueue(&Plain).delay(HOUR).run_at(time).await.unwrap()).await;
    assert_eq!((timed.state(), timed.run_at()), (Scheduled, time));
}

#[tokio::test]
async fn no_delay_or_a_time_in_the_past_means_now() {
    let fixture = Fixture::new().await;
    let job = || fixture.client.enqueue(&Plain);
    for job in [
        job().delay(Duration::ZERO),
        job().run_at(SystemTime::now() - HOUR),
        job().run_at(SystemTime::UNIX_EPOCH - HOUR),
    ] {
        let job = fixture.job(job.await.unwrap()).await;
        assert_eq!((job.state(), job.run_at()), (Ready, job.created_at()));
    }
}

#[tokio::test]
async fn a_scheduled_job_starts_no_sooner_than_its_time() {
    let fixture = Fixture::new().await;
    let _worker = worker(&fixture).handler(|_: Plain| async {}).start().await.unwrap();
    let distant = fixture.client.enqueue(&Plain).delay(HOUR).await.unwrap();
    let delay = Duration::from_millis(300);
    let near = fixture.job_becomes(fixture.client.enqueue(&Plain).delay(delay).await.unwrap(), Succeeded).await;
    assert!(between(near.created_at(), near.started_at().unwrap()) >= delay);
    assert_eq!(fixture.job(distant).await.state(), Scheduled);
}

#[tokio::test]
async fn the_larger_priority_goes_first_and_a_job_may_override_that_of_its_kind() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "urgent", priority = 5)]
    struct Urgent;

    let fixture = Fixture::new().await;
    let client = &fixture.client;
    let last = client.enqueue(&Plain).priority(i16::MIN).await.unwrap();
    let older = client.enqueue(&Plain).await.unwrap();
    let demoted = client.enqueue(&Urgent).priority(0).await.unwrap();
    let urgent = client.enqueue(&Urgent).await.unwrap();
    let first = client.enqueue(&Plain).priority(i16::MAX).await.unwrap();
    for expected in [first, urgent, older, demoted, last] {
        assert_eq!(fetch(&fixture, 1).await[0].id(), expected);
    }
}

#[tokio::test]
async fn a_job_commits_and_rolls_back_with_a_deadpool_transaction() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    fixture.client.enqueue(&Plain).on(&transaction).await.unwrap();
    transaction.rollback().await.unwrap();

    let mut transaction = connection.transaction().await.unwrap();
    let id = fixture.client.enqueue(&Plain).delay(HOUR).priority(2).on(&mut transaction).await.unwrap();
    assert_eq!(stored_jobs(&fixture).await, 0);
    transaction.commit().await.unwrap();
    let job = fixture.job(id).await;
    assert_eq!((job.state(), job.priority(), stored_jobs(&fixture).await), (Scheduled, 2, 1));
}

#[tokio::test]
async fn a_job_commits_and_rolls_back_with_a_tokio_postgres_transaction_or_savepoint() {
    let fixture = Fixture::new().await;
    let (mut connection, driver) = tokio_postgres::connect(&fixture.url, NoTls).await.unwrap();
    tokio::spawn(driver);
    let transaction = connection.transaction().await.unwrap();
    fixture.client.enqueue(&Plain).on(&transaction).await.unwrap();
    drop(transaction);

    let mut transaction = connection.transaction().await.unwrap();
    let id = fixture.client.enqueue(&Plain).on(&mut transaction).await.unwrap();
    let savepoint = transaction.savepoint("second_thoughts").await.unwrap();
    fixture.client.enqueue(&Plain).on(&savepoint).await.unwrap();
    savepoint.rollback().await.unwrap();
    assert_eq!(stored_jobs(&fixture).await, 0);
    transaction.commit().await.unwrap();
    assert_eq!((fixture.job(id).await.state(), stored_jobs(&fixture).await), (Ready, 1));
}

#[tokio::test]
async fn an_enqueue_in_an_aborted_transaction_is_an_error() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    transaction.batch_execute("select 1 / 0").await.unwrap_err();
    let error = fixture.client.enqueue(&Plain).on(&transaction).await.unwrap_err();
    assert_eq!(error.sqlstate(), Some("25P02"), "{error}");
    assert!(error.to_string().contains("transaction is aborted"), "{error}");
}

#[tokio::test]
async fn an_option_out_of_range_is_refused_with_its_range() {
    let fixture = Fixture::new().await;
    let job = || fixture.client.enqueue(&Plain);
    assert_invalid(job().max_attempts(0).await, &["\"plain\"", "max_attempts is 0", "1 to 1000000"]);
    assert_invalid(job().max_attempts(u32::MAX).await, &["1 to 1000000"]);
    assert_invalid(job().timeout(Duration::from_micros(999)).await, &["at least 1 ms"]);
    assert_eq!(stored_jobs(&fixture).await, 0);
}
