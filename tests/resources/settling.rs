//! A job replaces the cost that it took of a rate with the true one.

use evenkeel::{Context, ErrorKind, FetchedJob, Rate, Worker};
use evenkeel_tests::{Act, Fixture};
use evenkeel_tests::{
    HOUR,
    scene::{all_succeed, queue},
};

use super::{
    common::{Ask, add, add_many, ask, key, using},
    scene::{budget, let_time_pass, limit, take_all},
};

/// A job that has taken 60 of a burst of 100, with jobs of cost 1 behind it.
async fn scene() -> (Fixture, FetchedJob) {
    let fixture = Fixture::new().await;
    budget(&fixture, "tokens", 100).await;
    add(&fixture, ask("a", 60)).await;
    let job = take_all(&fixture).await.remove(0);
    add_many(&fixture, ask("a", 1), 200).await;
    (fixture, job)
}

#[tokio::test]
async fn a_lower_cost_is_given_back_once_to_the_jobs_in_line() {
    let (fixture, job) = scene().await;
    assert_eq!(take_all(&fixture).await.len(), 40);
    for _ in 0..2 {
        job.settle("tokens", 10).await.unwrap();
    }
    assert_eq!(take_all(&fixture).await.len(), 50);
    job.settle("tokens", 0).await.unwrap();
    assert_eq!(take_all(&fixture).await.len(), 10);
}

#[tokio::test]
async fn a_higher_cost_is_taken_once_also_from_sql() {
    let (fixture, job) = scene().await;
    let settle = format!("select evenkeel.settle({}, {}, 'tokens', 90)", job.id(), job.claim_token());
    for _ in 0..2 {
        assert!(fixture.value::<bool>(&settle).await);
    }
    job.complete().await.unwrap();
    assert_eq!(take_all(&fixture).await.len(), 10);
}

#[tokio::test]
async fn a_cost_beyond_the_burst_is_paid_off_at_the_rate_that_holds() {
    let (fixture, job) = scene().await;
    job.settle("tokens", 130).await.unwrap();
    assert_eq!(take_all(&fixture).await.len(), 0);
    let_time_pass(&fixture, 10 * HOUR).await;
    assert_eq!(take_all(&fixture).await.len(), 0);

    fixture.client.resource("tokens").set_rate(Rate::per_hour(2).with_burst(100)).await.unwrap();
    let_time_pass(&fixture, 10 * HOUR).await;
    assert_eq!(take_all(&fixture).await.len(), 0);
    let_time_pass(&fixture, 3 * HOUR).await;
    assert_eq!(take_all(&fixture).await.len(), 6);
}

#[tokio::test]
async fn a_refund_never_fills_a_bucket_beyond_its_burst() {
    let (fixture, job) = scene().await;
    let_time_pass(&fixture, 50 * HOUR).await;
    job.settle("tokens", 0).await.unwrap();
    assert_eq!(take_all(&fixture).await.len(), 100);
}

#[tokio::test]
async fn a_cost_counts_from_when_it_is_settled_however_late_the_next_claim_comes() {
    let (fixture, job) = scene().await;
    job.settle("tokens", 100).await.unwrap();
    let_time_pass(&fixture, 70 * HOUR).await;
    assert_eq!(take_all(&fixture).await.len(), 70);
}

#[tokio::test]
async fn a_settlement_in_an_open_transaction_holds_up_no_claim() {
    let (fixture, job) = scene().await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let settle = format!("select evenkeel.settle({}, {}, 'tokens', 0)", job.id(), job.claim_token());
    transaction.batch_execute(&fixture.sql(&settle)).await.unwrap();
    assert_eq!(take_all(&fixture).await.len(), 40);
    transaction.commit().await.unwrap();
    assert_eq!(take_all(&fixture).await.len(), 60);
}

#[tokio::test]
async fn a_stale_claim_settles_nothing_and_a_mistake_is_named() {
    let (fixture, job) = scene().await;
    for (resource, cost, fault) in [("tokns", 1, "does not use the resource \"tokns\""), ("tokens", -1, "is -1")] {
        let error = job.settle(resource, cost).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(fault), "{error}");
        let settle = format!("select evenkeel.settle({}, {}, '{resource}', {cost})", job.id(), job.claim_token());
        let error = fixture.connection().await.batch_execute(&fixture.sql(&settle)).await.unwrap_err();
        assert!(error.as_db_error().unwrap().message().contains(fault), "{error:?}");
    }
    let_time_pass(&fixture, 20 * HOUR).await;
    fixture.execute("update evenkeel._running set expires_at = now()").await;
    assert_eq!(take_all(&fixture).await[0].id(), job.id());
    assert_eq!(job.settle("tokens", 0).await.unwrap_err().kind(), ErrorKind::StaleClaim);
    assert_eq!(take_all(&fixture).await.len(), 0);
}

#[tokio::test]
async fn settling_leaves_the_place_under_a_limit_as_it_is() {
    let fixture = Fixture::new().await;
    limit(&fixture, "tokens", 100).await;
    add_many(&fixture, ask("a", 60), 2).await;
    take_all(&fixture).await[0].settle("tokens", 1).await.unwrap();
    assert_eq!(take_all(&fixture).await.len(), 0);
}

#[tokio::test]
async fn a_handlers_refund_starts_the_next_job_while_it_still_runs() {
    let fixture = Fixture::new().await;
    budget(&fixture, "tokens", 100).await;
    queue(&fixture).pause().await.unwrap();
    let first = add(&fixture, ask("a", 100)).await;
    let second = add(&fixture, using([key("tokens", "a").with_cost(90)], Act::Nothing)).await;
    let answer = move |_: Ask, ctx: Context| async move {
        assert_eq!(ctx.uses(), [key("tokens", "a").with_cost(100)]);
        ctx.settle("tokens", 10).await?;
        while ctx.client().job(second).get().await?.unwrap().attempt() == 0 {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        anyhow::Ok(())
    };
    let worker = Worker::builder(fixture.client.clone()).handler(answer).handler(evenkeel_tests::work);
    let _worker = worker.share(fixture.journal.clone()).poll_interval(HOUR).start().await.unwrap();
    queue(&fixture).resume().await.unwrap();
    all_succeed(&fixture, &[first, second]).await;
    assert_eq!(fixture.job(first).await.attempt(), 1);
}
