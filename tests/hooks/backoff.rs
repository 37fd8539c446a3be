//! A backoff of the application's own.

use std::time::Duration;

use evenkeel::{JobId, JobState, Kind, Outcome};

use crate::hooks::stage::*;

/// How long the job was made to wait after its latest failure.
async fn wait_of(stage: &Stage, id: JobId) -> Duration {
    let job = stage.job_becomes(id, JobState::Scheduled).await;
    job.run_at().duration_since(job.failures().last().unwrap().failed_at()).unwrap()
}

#[tokio::test]
async fn it_applies_to_errors_panics_and_timeouts_by_attempt_and_kind() {
    const SLOW: Kind = Kind::new("slow").with_queue("main").with_timeout(Some(Duration::from_millis(10)));
    let stage = Stage::new().await;
    let worker = stage.worker(PLAIN).handler(stage.handler(SLOW));
    let worker = worker.backoff(|ctx| (ctx.kind() == "slow").then_some(HOUR * 5)).backoff(|ctx| HOUR * ctx.attempt());
    let _worker = worker.start().await.unwrap();

    assert_eq!(wait_of(&stage, stage.run(PLAIN).await.panics()).await, HOUR);
    stage.run(PLAIN).await.returns(Outcome::retry_after(Duration::ZERO, "again at once"));
    assert_eq!(wait_of(&stage, stage.next_run().await.returns(Outcome::fail("no"))).await, HOUR * 2);
    assert_eq!(wait_of(&stage, stage.enqueue(SLOW).await).await, HOUR * 5);
}

#[tokio::test]
async fn a_panic_or_none_leaves_the_default_and_a_huge_wait_is_capped() {
    let stage = Stage::new().await;
    let worker = stage.worker(PLAIN).backoff(|ctx| match ctx.attempt() {
        1 => panic!("told to panic"),
        2 => None,
        _ => Some(Duration::MAX),
    });
    let _worker = worker.start().await.unwrap();

    let id = stage.enqueue(PLAIN).await;
    for _ in 0..3 {
        stage.next_run().await.returns(Outcome::fail("no"));
    }
    assert_eq!(wait_of(&stage, id).await, HOUR * 24 * 365 * 100);
    let job = stage.job(id).await;
    assert_eq!(errors(&job), ["no"; 3]);
    for pair in job.failures().windows(2) {
        assert!(pair[1].failed_at() >= pair[0].failed_at() + Duration::from_millis(500));
    }
}
