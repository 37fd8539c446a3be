//! Transactions that complete a job and then stay open, or that come too late.

use std::time::Duration;

use evenkeel::{Client, ErrorKind, JobState, Outcome};
use evenkeel_testing::faults::Link;
use evenkeel_tests::{eventually, within_patience};

use crate::hooks::{completion::LEVELS, stage::*};

const HANG: &str = "select pg_sleep(600)";

#[tokio::test]
async fn a_transaction_that_outlasts_its_handler_holds_up_no_other_job_and_may_still_commit() {
    let stage = Stage::new().await;
    let _worker = stage.worker(PLAIN).slots(2).lease(HOUR).start().await.unwrap();
    let run = stage.run(PLAIN).await;
    let mut connection = stage.connection().await;
    let transaction = connection.transaction().await.unwrap();
    run.ctx.complete().on(&transaction).await.unwrap();
    let id = run.returns(Outcome::retry_after(Duration::ZERO, "too soon"));

    for _ in 0..3 {
        stage.job_becomes(stage.run(PLAIN).await.returns(Outcome::success()), JobState::Succeeded).await;
    }
    assert_eq!(stage.job(id).await.state(), JobState::Running);
    transaction.commit().await.unwrap();
    assert_eq!(stage.job_becomes(id, JobState::Succeeded).await.failures().len(), 0);
}

#[tokio::test]
async fn a_leaked_transaction_is_ended_and_its_handlers_success_is_not_believed() {
    let stage = Stage::new().await;
    let _worker = stage.worker(PLAIN).lease(Duration::from_secs(4)).start().await.unwrap();
    let run = stage.run(PLAIN).await;
    let mut connection = stage.connection().await;
    let transaction = connection.transaction().await.unwrap();
    run.ctx.complete().on(&transaction).await.unwrap();
    let id = run.returns(Outcome::success());

    within_patience("the connection's end", transaction.batch_execute(HANG)).await.unwrap_err();
    assert_eq!(stage.next_run().await.ctx.attempt(), 2);
    assert_eq!(errors(&stage.job(id).await), ["the handler left the transaction open in which it completed the job"]);
}

#[tokio::test]
async fn a_transaction_that_hangs_does_not_hold_up_a_rescue() {
    let stage = Stage::new().await;
    let link = Link::to(&stage.url);
    let _worker = stage.worker_at(link.url(), PLAIN).start().await.unwrap();
    let ctx = stage.run(PLAIN).await.ctx;
    let mut connection = stage.connection().await;
    let transaction = connection.transaction().await.unwrap();
    ctx.complete().on(&transaction).await.unwrap();

    stage.vanish(&link).await;
    let _rescuer = stage.start(PLAIN).await;
    within_patience("the connection's end", transaction.batch_execute(HANG)).await.unwrap_err();
    let again = stage.next_run().await.ctx;
    assert_eq!((again.id(), again.attempt()), (ctx.id(), 1));
    assert_eq!(stage.job(ctx.id()).await.failures().len(), 1);
}

#[tokio::test]
async fn the_transaction_may_be_idle_for_a_lease_unless_it_has_a_shorter_timeout() {
    let stage = Stage::new().await;
    let _worker = stage.start(PLAIN).await;
    let ctx = stage.run(PLAIN).await.ctx;
    let mut connection = stage.connection().await;
    for (own, expected) in [("0", "30s"), ("1d", "30s"), ("2min", "30s"), ("20500ms", "20500ms")] {
        let transaction = connection.transaction().await.unwrap();
        transaction.batch_execute(&format!("set local idle_in_transaction_session_timeout = '{own}'")).await.unwrap();
        ctx.complete().on(&transaction).await.unwrap();
        let row = transaction.query_one("show idle_in_transaction_session_timeout", &[]).await.unwrap();
        assert_eq!(row.get::<_, &str>(0), expected);
    }
}

#[tokio::test]
async fn a_completion_that_is_made_or_arrives_after_its_handler_has_stopped_is_stale() {
    for (level, is_sent_in_time) in LEVELS.map(|level| (level, true)).into_iter().chain([(LEVELS[0], false)]) {
        let stage = Stage::new().await;
        let (workers_link, handlers_link) = (Link::to(&stage.url), Link::to(&stage.url));
        let _worker = stage.worker_at(workers_link.url(), PLAIN).start().await.unwrap();
        let run = stage.run(PLAIN).await;
        let ctx = run.ctx.clone();
        let client = Client::builder().url(handlers_link.url()).build().unwrap();
        let mut connection = client.pool().get().await.unwrap();
        let transaction = connection.build_transaction().isolation_level(level).start().await.unwrap();
        stage.write(&transaction, &ctx).await;

        let (completion, report) =
            (handlers_link.hold_request("._complete_in_transaction("), workers_link.hold_request("gave_up"));
        let complete = async {
            if !is_sent_in_time {
                eventually("the report", async || report.has_happened()).await;
            }
            ctx.complete().on(&transaction).await
        };
        let (completed, ()) = tokio::join!(complete, async {
            if is_sent_in_time {
                within_patience("the completion", completion.happened()).await;
            }
            run.returns(Outcome::give_up("no"));
            within_patience("the report", report.happened()).await;
            completion.release();
        });
        assert_eq!(completed.unwrap_err().kind(), ErrorKind::StaleClaim, "{level:?}");
        transaction.commit().await.unwrap();
        report.release();
        stage.job_becomes(ctx.id(), JobState::Dead).await;
        assert_eq!(stage.writes().await, 0);
    }
}

#[tokio::test]
async fn an_inquiry_whose_reply_is_lost_is_made_again() {
    let stage = Stage::new().await;
    let link = Link::to(&stage.url);
    let worker = stage.worker_at(link.url(), PLAIN).start().await.unwrap();
    let run = stage.run(PLAIN).await;
    stage.commit(&run.ctx).await;
    let lost = link.lose_reply_to("._check_completion(");
    stage.job_becomes(run.returns(Outcome::fail("no")), JobState::Succeeded).await;
    assert!(lost.has_happened());
    assert_eq!(counted(&worker, "succeeded").await, 1);
}

#[tokio::test]
async fn a_shutdown_does_not_wait_for_ever_to_hear_of_a_transaction() {
    let stage = Stage::new().await;
    let link = Link::to(&stage.url);
    let worker = stage.worker_at(link.url(), PLAIN).lease(HOUR).start().await.unwrap();
    let run = stage.run(PLAIN).await;
    stage.commit(&run.ctx).await;
    link.silence();
    let error = within_patience("the shutdown", worker.shutdown_now()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Worker);
}
