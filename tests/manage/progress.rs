//! What a job reports while it runs.

use evenkeel::{Context, ErrorKind, JobState, Worker};
use evenkeel_tests::{Fixture, Work, eventually};
use serde_json::{Value, json};

use crate::manage::common::*;

async fn progress(fixture: &Fixture, id: evenkeel::JobId) -> Option<Value> {
    fixture.job(id).await.progress().unwrap()
}

#[tokio::test]
async fn a_handlers_progress_can_be_read_while_it_runs_and_afterwards() {
    let fixture = Fixture::new().await;
    let handler = |_: Work, ctx: Context| async move {
        ctx.set_progress(&json!({ "rows": 1 })).await?;
        ctx.set_progress(&json!({ "rows": u64::MAX })).await?;
        ctx.cancelled().await;
        anyhow::Ok(())
    };
    let _worker = Worker::builder(fixture.client.clone()).handler(handler).start().await.unwrap();
    let id = add(&fixture, "acme", 1).await[0];

    let latest = Some(json!({ "rows": u64::MAX }));
    eventually("the latest progress", async || progress(&fixture, id).await == latest).await;
    fixture.client.job(id).cancel().await.unwrap();
    assert_eq!(fixture.job_becomes(id, JobState::Cancelled).await.progress::<Value>().unwrap(), latest);
    assert_eq!(fixture.value::<String>("select progress ->> 'rows' from evenkeel.jobs").await, u64::MAX.to_string());
}

#[tokio::test]
async fn an_attempt_that_has_lost_its_job_stores_no_progress() {
    let fixture = Fixture::new().await;
    let stale = add_fetched(&fixture, "acme").await;
    stale.set_progress("first").await.unwrap();
    expire_leases(&fixture).await;
    let current = take(&fixture, 1).await.remove(0);

    assert_eq!(stale.set_progress("late").await.unwrap_err().kind(), ErrorKind::StaleClaim);
    assert_eq!(progress(&fixture, stale.id()).await, Some(json!("first")));
    current.set_progress("second").await.unwrap();
    current.complete().await.unwrap();
    assert_eq!(current.set_progress("late").await.unwrap_err().kind(), ErrorKind::StaleClaim);
    assert_eq!(progress(&fixture, stale.id()).await, Some(json!("second")));
}

#[tokio::test]
async fn progress_does_not_wait_for_a_transaction_that_holds_the_job() {
    let fixture = Fixture::new().await;
    let job = add_fetched(&fixture, "acme").await;
    let mut connection = fixture.connection().await;
    let completion = connection.transaction().await.unwrap();
    job.complete().on(&completion).await.unwrap();

    job.set_progress(&99).await.unwrap();
    assert_eq!(progress(&fixture, job.id()).await, Some(json!(99)));
}

#[tokio::test]
async fn progress_that_is_on_its_way_does_not_outlive_a_deleted_job() {
    let fixture = Fixture::new().await;
    let job = add_fetched(&fixture, "acme").await;
    let mut connection = fixture.connection().await;
    let report = connection.transaction().await.unwrap();
    let set = format!("select evenkeel.set_progress({}, {}, '1')", job.id(), job.claim_token());
    report.batch_execute(&fixture.sql(&set)).await.unwrap();
    fixture.client.job(job.id()).delete().await.unwrap();

    let commit = async {
        is_awaited(&fixture, &report).await;
        report.commit().await.unwrap();
    };
    let (completed, ()) = tokio::join!(job.complete().into_future(), commit);
    completed.unwrap();
    assert_eq!((state(&fixture, job.id()).await, orphans(&fixture).await), (None, 0));
}

#[tokio::test]
async fn progress_that_cannot_be_stored_is_refused_and_the_last_one_stays() {
    let fixture = Fixture::new().await;
    let job = add_fetched(&fixture, "acme").await;
    let largest = "x".repeat(65_534);
    job.set_progress(&largest).await.unwrap();
    for (value, cause) in [("x".repeat(65_535), "64 KiB"), ("\0".to_owned(), "NUL")] {
        let error = job.set_progress(&value).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{error}");
    }
    assert_eq!(progress(&fixture, job.id()).await, Some(json!(largest)));
}
