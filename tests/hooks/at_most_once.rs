//! Jobs that never start a second time.

use std::time::Duration;

use evenkeel::{Fetched, JobId, JobState, Kind, Outcome};
use evenkeel_testing::faults::Link;
use evenkeel_tests::within_patience;
use futures::FutureExt;

use crate::hooks::stage::*;

const ONCE: Kind = PLAIN.with_at_most_once(true);

async fn dies_of(stage: &Stage, id: JobId, cause: &str) {
    let job = stage.job_becomes(id, JobState::Dead).await;
    assert_eq!((job.attempt(), job.failures().len()), (1, 1), "{job:?}");
    assert!(errors(&job)[0].contains(cause) && errors(&job)[0].contains("at most once"), "{job:?}");
}

#[tokio::test]
async fn every_outcome_that_would_run_the_job_again_kills_it() {
    let stage = Stage::new().await;
    let worker = stage.start(ONCE).await;
    dies_of(&stage, stage.run(ONCE).await.panics(), "panicked").await;
    for (outcome, cause) in [
        (Outcome::fail("declined"), "declined"),
        (Outcome::retry_after(Duration::ZERO, "later"), "later"),
        (Outcome::snooze(Duration::ZERO), "snoozed"),
        (Outcome::snooze_group(HOUR), "snoozed"),
    ] {
        let run = stage.run(ONCE).await;
        assert_eq!(run.ctx.max_attempts(), 1);
        dies_of(&stage, run.returns(outcome), cause).await;
    }
    assert_eq!(counted(&worker, "dead").await, 5);
    assert!(stage.value::<bool>("select exists (select from evenkeel._snooze)").await, "the group is still snoozed");
}

#[tokio::test]
async fn a_timeout_kills_the_job_whatever_attempts_it_has_of_its_own() {
    let stage = Stage::new().await;
    let _worker = stage.start(ONCE).await;
    let sql = "select evenkeel.enqueue('staged', '{}', 'main', null, max_attempts => 9, timeout => '20 ms')";
    dies_of(&stage, stage.value::<i64>(sql).await.into(), "timed out").await;
}

#[tokio::test]
async fn a_shutdown_kills_the_job() {
    let stage = Stage::new().await;
    let worker = stage.start(ONCE).await;
    let run = stage.run(ONCE).await;
    worker.shutdown_now().await.unwrap();
    dies_of(&stage, run.ctx.id(), "shutting down").await;
}

#[tokio::test]
async fn a_lost_lease_that_the_worker_reports_itself_kills_the_job() {
    let stage = Stage::new().await;
    let link = Link::to(&stage.url);
    let _worker = stage.worker_at(link.url(), ONCE).lease(Duration::from_secs(3)).start().await.unwrap();
    let run = stage.run(ONCE).await;
    link.silence();
    within_patience("the stop", run.ctx.cancelled()).await;
    link.resume();
    dies_of(&stage, run.ctx.id(), "its lease").await;
}

#[tokio::test]
async fn a_rescue_kills_the_job_although_an_older_binary_has_since_declared_its_kind() {
    let stage = Stage::new().await;
    let link = Link::to(&stage.url);
    let _worker = stage.worker_at(link.url(), ONCE.with_aliases(&["earlier"])).start().await.unwrap();
    let runs = [stage.run(ONCE).await, stage.run(Kind::new("earlier").with_queue("main")).await];
    stage.vanish(&link).await;

    let _older = stage.start(PLAIN.with_aliases(&["earlier"])).await;
    for run in runs {
        dies_of(&stage, run.ctx.id(), "stopped renewing").await;
    }
}

#[tokio::test]
async fn a_job_that_an_older_binary_claimed_is_rescued_as_usual() {
    let stage = Stage::new().await;
    let link = Link::to(&stage.url);
    let _older = stage.worker_at(link.url(), PLAIN).start().await.unwrap();
    let first = stage.run(PLAIN).await;
    stage.vanish(&link).await;

    let _worker = stage.start(ONCE).await;
    let second = stage.next_run().await;
    assert_eq!((second.ctx.id(), second.ctx.attempt()), (first.ctx.id(), 1));
    assert_eq!(stage.job(second.ctx.id()).await.failures().len(), 1);
}

#[tokio::test]
async fn a_job_whose_claim_got_no_reply_still_runs() {
    let stage = Stage::new().await;
    let link = Link::to(&stage.url);
    let id = stage.enqueue(ONCE).await;
    let lost = link.lose_reply_to("._exchange(");
    let _worker = stage.worker_at(link.url(), ONCE).start().await.unwrap();

    let run = stage.next_run().await;
    assert!(lost.has_happened() && run.ctx.claim_token() > 1);
    run.returns(Outcome::success());
    assert_eq!(stage.job_becomes(id, JobState::Succeeded).await.attempt(), 1);
}

#[tokio::test]
async fn a_job_whose_claim_is_answered_during_a_shutdown_is_ready_again() {
    let stage = Stage::new().await;
    let link = Link::to(&stage.url);
    let id = stage.enqueue(ONCE).await;
    let held = link.hold_reply_to("._exchange(");
    let worker = stage.worker_at(link.url(), ONCE).start().await.unwrap();
    stage.job_becomes(id, JobState::Running).await;

    assert!(worker.shutdown().now_or_never().is_none());
    held.release();
    worker.stopped().await.unwrap();
    let job = stage.job(id).await;
    assert_eq!((job.state(), job.attempt(), job.failures().len()), (JobState::Ready, 0, 0));
}

#[tokio::test]
async fn a_fetched_job_follows_the_latest_declaration() {
    let stage = Stage::new().await;
    stage.start(ONCE).await.shutdown().await.unwrap();
    let ids = [stage.enqueue(ONCE).await, stage.enqueue(ONCE).await];
    let queue = stage.client.queue("main");
    let Fetched::Jobs(jobs) = queue.fetch(2).await.unwrap() else { panic!("no jobs") };

    assert_eq!(jobs[0].max_attempts(), 1);
    jobs[0].fail("declined").await.unwrap();
    stage.execute("update evenkeel._running set expires_at = clock_timestamp()").await;
    assert!(matches!(queue.fetch(2).await.unwrap(), Fetched::Empty));
    dies_of(&stage, ids[0], "declined").await;
    dies_of(&stage, ids[1], "lease ran out").await;
}

#[tokio::test]
async fn a_cancelled_job_is_cancelled_and_an_operator_may_retry_a_dead_one() {
    let stage = Stage::new().await;
    let _worker = stage.start(ONCE).await;
    let cancelled = stage.run(ONCE).await.ctx.id();
    stage.client.job(cancelled).cancel().await.unwrap();
    stage.job_becomes(cancelled, JobState::Cancelled).await;

    let id = stage.run(ONCE).await.returns(Outcome::give_up("no such card"));
    assert_eq!(errors(&stage.job_becomes(id, JobState::Dead).await), ["no such card"]);
    assert!(stage.client.job(id).retry().await.unwrap());
    assert_eq!(stage.next_run().await.returns(Outcome::success()), id);
    stage.job_becomes(id, JobState::Succeeded).await;
}
