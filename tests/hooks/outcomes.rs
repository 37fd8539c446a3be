//! A worker counts each attempt by what the database has made of it.

use evenkeel::{JobState, Outcome};
use evenkeel_testing::faults::Link;
use evenkeel_tests::eventually;

use crate::hooks::stage::*;

#[tokio::test]
async fn a_failure_is_counted_as_cancelled_if_a_cancel_or_a_deletion_commits_before_its_report() {
    for deletes in [false, true] {
        let stage = Stage::new().await;
        let worker = stage.start(PLAIN).await;
        let run = stage.run(PLAIN).await;
        let mut connection = stage.connection().await;
        let transaction = connection.transaction().await.unwrap();
        let job = stage.client.job(run.ctx.id());
        if deletes {
            job.delete().on(&transaction).await.unwrap();
        } else {
            job.cancel().on(&transaction).await.unwrap();
        }

        run.returns(Outcome::fail("declined"));
        eventually("the handler stops", async || handlers_stopped(&worker).await == 1).await;
        transaction.commit().await.unwrap();
        assert_eq!((counted(&worker, "cancelled").await, counted(&worker, "failed").await), (1, 0));
    }
}

#[tokio::test]
async fn a_death_is_counted_once_if_the_reply_to_its_report_is_lost() {
    let stage = Stage::new().await;
    let (link, kind) = (Link::to(&stage.url), PLAIN.with_max_attempts(1));
    let worker = stage.worker_at(link.url(), kind).start().await.unwrap();
    let run = stage.run(kind).await;

    let lost = link.lose_reply_to("the last straw");
    let id = run.returns(Outcome::fail("the last straw"));
    lost.happened().await;
    stage.job_becomes(id, JobState::Dead).await;
    assert_eq!((counted(&worker, "dead").await, counted(&worker, "failed").await), (1, 0));
}

#[tokio::test]
async fn a_death_is_counted_once_if_a_stale_report_of_the_job_comes_in_the_same_call() {
    let stage = Stage::new().await;
    let kind = PLAIN.with_max_attempts(1);
    let worker = stage.worker(kind).lease(HOUR).start().await.unwrap();
    let stale = stage.run(kind).await;
    // The database takes the job back while its handler runs on.
    let take_back =
        "select evenkeel._finish_attempts(array[id], array[claim], '{interrupted}', null, null) from evenkeel._running";
    stage.execute(take_back).await;
    let live = stage.next_run().await;

    // The reports of a locked job are postponed, and then sent again together.
    let mut connection = stage.connection().await;
    let transaction = connection.transaction().await.unwrap();
    transaction.batch_execute(&stage.sql("select from evenkeel._running for update")).await.unwrap();
    live.returns(Outcome::fail("declined"));
    let id = stale.returns(Outcome::fail("declined"));
    eventually("both handlers stop", async || handlers_stopped(&worker).await == 2).await;
    let later = stage.run(kind).await.returns(Outcome::success());
    stage.job_becomes(later, JobState::Succeeded).await;
    transaction.commit().await.unwrap();

    stage.job_becomes(id, JobState::Dead).await;
    assert_eq!((counted(&worker, "dead").await, counted(&worker, "failed").await), (1, 1));
}
