//! The application's code around handlers.

use std::{
    future::pending,
    sync::{Arc, Mutex},
    time::Duration,
};

use evenkeel::{Context, JobState, Next, Outcome, OutcomeKind};

use crate::hooks::stage::*;

#[tokio::test]
async fn the_first_middleware_is_the_outermost_and_each_may_replace_the_outcome() {
    let stage = Stage::new().await;
    let seen = Arc::new(Mutex::new(Vec::new()));
    let mut worker = stage.worker(PLAIN);
    for name in ["outer", "inner"] {
        let seen = Arc::clone(&seen);
        worker = worker.middleware(move |ctx, next| {
            let seen = Arc::clone(&seen);
            async move {
                seen.lock().unwrap().push(format!("{name} {}", ctx.group().unwrap()));
                let outcome = next.run().await;
                Outcome::give_up(format!("{name}({})", outcome.error().unwrap()))
            }
        });
    }
    let _worker = worker.start().await.unwrap();

    let id = stage.run(PLAIN).await.returns(Outcome::fail("handler"));
    assert_eq!(errors(&stage.job_becomes(id, JobState::Dead).await), ["outer(inner(handler))"]);
    assert_eq!(*seen.lock().unwrap(), ["outer acme", "inner acme"]);
}

#[tokio::test]
async fn middleware_may_answer_in_place_of_the_handler() {
    async fn skip_first(ctx: Context, next: Next) -> Outcome {
        if i64::from(ctx.id()) == 1 { Outcome::output("skipped") } else { next.run().await }
    }
    let stage = Stage::new().await;
    let _worker = stage.worker(PLAIN).middleware(skip_first).start().await.unwrap();
    let job = stage.job_becomes(stage.enqueue(PLAIN).await, JobState::Succeeded).await;
    assert_eq!(job.output().unwrap(), Some("skipped"));
    assert_ne!(stage.run(PLAIN).await.ctx.id(), job.id());
}

#[tokio::test]
async fn middleware_that_panics_or_hangs_fails_the_attempt_and_holds_the_slot() {
    let stage = Stage::new().await;
    let kind = PLAIN.with_max_attempts(1).with_timeout(Some(Duration::from_millis(50)));
    let ids = [stage.enqueue(kind).await, stage.enqueue(kind).await];
    let worker = stage.worker(kind).slots(1).middleware(move |ctx, _| {
        assert!(ctx.id() == ids[0], "before the future is made");
        pending()
    });
    let _worker = worker.start().await.unwrap();

    let (hung, panicked) =
        (stage.job_becomes(ids[0], JobState::Dead).await, stage.job_becomes(ids[1], JobState::Dead).await);
    assert_eq!(errors(&hung), ["timed out after 50ms"]);
    assert_eq!(errors(&panicked), ["the handler panicked: before the future is made"]);
    assert!(panicked.started_at() >= hung.finished_at());
}

#[test]
fn an_outcome_can_be_inspected() {
    for (outcome, expected) in [
        (Outcome::success(), (OutcomeKind::Succeeded, None, None, None)),
        (Outcome::output(&7), (OutcomeKind::Succeeded, None, None, Some(7))),
        (Outcome::fail("8"), (OutcomeKind::Failed, Some("8"), None, None)),
        (Outcome::retry_after(HOUR, "8"), (OutcomeKind::Failed, Some("8"), Some(HOUR), None)),
        (Outcome::give_up("8"), (OutcomeKind::GaveUp, Some("8"), None, None)),
        (Outcome::snooze(HOUR), (OutcomeKind::Snoozed, None, Some(HOUR), None)),
        (Outcome::snooze_group(HOUR), (OutcomeKind::SnoozedGroup, None, Some(HOUR), None)),
    ] {
        assert_eq!((outcome.kind(), outcome.error(), outcome.delay(), outcome.output_as().unwrap()), expected);
        assert_eq!(outcome.is_success(), expected.0 == OutcomeKind::Succeeded);
    }
    assert!(Outcome::output("text").output_as::<u8>().is_err());
}
