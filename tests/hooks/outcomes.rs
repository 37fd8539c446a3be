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
