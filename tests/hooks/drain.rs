//! Seeing what was enqueued, and running it inline.

use std::time::{Duration, SystemTime};

use evenkeel::{
    Context, Error, Job, JobState, Kind, Outcome, Queue, Rate, Worker, WorkerBuilder,
    observe::Reason,
    testing::{Drained, TestSchema, drain, enqueued, enqueued_info},
};
use evenkeel_tests::{HOUR, eventually};
use serde::{Deserialize, Serialize};

use crate::hooks::stage::errors;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Step {
    Succeed,
    Fail,
    Snooze(Duration),
    SnoozeGroup,
    /// Enqueues itself, this many more times.
    Chain(u32),
}

impl Job for Step {
    const KIND: Kind = Kind::new("step").with_on_dead(&StepDied::KIND);

    fn group(&self) -> Option<String> {
        Some("acme".to_owned())
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct StepDied(Step);

impl Job for StepDied {
    const KIND: Kind = Kind::new("step_died").with_queue("aftermath");
}

async fn step(step: Step, ctx: Context) -> Result<Outcome, Error> {
    Ok(match step {
        Step::Succeed | Step::Chain(0) => Outcome::success(),
        Step::Fail => Outcome::fail("no"),
        Step::Snooze(delay) => Outcome::snooze(delay),
        Step::SnoozeGroup => Outcome::snooze_group(HOUR),
        Step::Chain(more) => Outcome::output(&ctx.client().enqueue(&Step::Chain(more - 1)).delay(HOUR).await?),
    })
}

fn worker(schema: &TestSchema) -> WorkerBuilder {
    Worker::builder(schema.client().clone()).handler(step)
}

/// Runs, and jobs that succeeded, are dead and wait.
fn counts(drained: &Drained) -> [usize; 4] {
    [drained.runs(), drained.succeeded(), drained.dead(), drained.waiting()]
}

#[tokio::test]
async fn enqueued_jobs_are_listed_by_kind_and_by_schema() {
    let (schema, other) = (TestSchema::new().await, TestSchema::new().await);
    let client = schema.client();
    client.enqueue(&Step::Chain(1)).delay(HOUR).await.unwrap();
    client.enqueue(&StepDied(Step::Fail)).await.unwrap();
    client.enqueue(&Step::Succeed).priority(5).await.unwrap();
    client.job(client.enqueue(&Step::Fail).await.unwrap()).cancel().await.unwrap();

    assert_eq!(enqueued::<Step>(client).await, [Step::Chain(1), Step::Succeed]);
    assert_eq!(enqueued::<Step>(other.client()).await, []);
    let jobs = enqueued_info::<Step>(client).await;
    assert_eq!((jobs[0].state(), jobs[1].priority()), (JobState::Scheduled, 5));
}

#[tokio::test]
async fn a_drain_runs_delayed_jobs_retries_and_follow_ups() {
    let schema = TestSchema::new().await;
    schema.client().enqueue(&Step::Chain(2)).await.unwrap();
    schema.client().enqueue(&Step::Fail).await.unwrap();
    let mourn = |job: StepDied, ctx: Context| async move { Outcome::output(&(job, ctx.dead_job().unwrap().error())) };

    let drained = drain(worker(&schema).handler(mourn)).await;
    assert_eq!(counts(&drained), [3 + 20 + 1, 4, 1, 0]);
    assert_eq!(errors(&drained.jobs()[1]), ["no"; 20]);
    let follow_up = drained.jobs().iter().find(|job| job.kind() == "step_died").unwrap();
    assert_eq!(follow_up.output().unwrap(), Some((Step::Fail, "no")));
}

#[tokio::test]
async fn a_drain_runs_the_follow_up_of_a_job_that_is_past_its_deadline() {
    let schema = TestSchema::new().await;
    let id = schema.client().enqueue(&Step::Succeed).deadline_after(Duration::from_millis(1)).await.unwrap();
    let why = async || schema.client().job(id).explain().await.unwrap().unwrap();
    eventually("it is overdue", async || matches!(why().await.reasons(), [Reason::PastDeadline { .. }, ..])).await;

    assert_eq!(counts(&drain(worker(&schema).handler(async |_: StepDied| {})).await), [1, 1, 0, 0]);
}

#[tokio::test]
async fn a_drain_leaves_other_kinds_alone_and_scheduled_jobs_if_told_to() {
    let schema = TestSchema::new().await;
    schema.client().enqueue(&Step::Chain(1)).await.unwrap();
    schema.client().enqueue(&StepDied(Step::Fail)).delay(HOUR).await.unwrap();

    assert_eq!(counts(&drain(worker(&schema)).scheduled(false).await), [1, 1, 0, 1]);
    assert_eq!(counts(&drain(worker(&schema)).await), [1, 1, 0, 0]);
    assert_eq!(counts(&drain(worker(&schema)).await), [0; 4]);
    assert!(enqueued_info::<StepDied>(schema.client()).await[0].run_at() > SystemTime::now());
}

#[tokio::test]
async fn jobs_that_snooze_or_fail_for_ever_are_set_aside_and_the_rest_run() {
    let schema = TestSchema::new().await;
    for step in [Step::Snooze(Duration::ZERO), Step::Snooze(HOUR), Step::SnoozeGroup, Step::Fail, Step::Succeed] {
        schema.client().enqueue(&step).max_attempts(1_000_000).await.unwrap();
    }
    assert_eq!(counts(&drain(worker(&schema)).max_runs_per_job(4).await), [4 * 4 + 1, 1, 0, 4]);
}

#[tokio::test]
async fn a_drain_ends_when_jobs_keep_enqueueing_others() {
    let schema = TestSchema::new().await;
    schema.client().enqueue(&Step::Chain(u32::MAX)).await.unwrap();
    assert_eq!(counts(&drain(worker(&schema)).max_runs(10).await), [10, 10, 0, 1]);
}

#[tokio::test]
async fn a_drain_does_not_wait_for_a_rate() {
    let (queue, rate) = (Queue::new("default"), Rate::per_hour(1));
    let schema = TestSchema::new().await;
    for queue in [queue.clone().group_rate(rate), queue.rate(rate)] {
        schema.client().enqueue_many([Step::Succeed, Step::Succeed, Step::Succeed]).await.unwrap();
        assert_eq!(counts(&drain(worker(&schema).queue(queue)).await), [3, 3, 0, 0]);
    }
}

#[tokio::test]
async fn a_drain_obeys_limits_and_runs_middleware_and_completions() {
    let schema = TestSchema::new().await;
    let group = schema.client().queue("default").group("acme");
    schema.client().enqueue(&Step::Fail).await.unwrap();
    group.set_concurrency(0).await.unwrap();
    assert_eq!(counts(&drain(worker(&schema)).await), [0, 0, 0, 1]);

    group.clear_concurrency().await.unwrap();
    let completing = worker(&schema).middleware(|ctx, next| async move {
        let mut connection = ctx.client().pool().get().await.unwrap();
        let transaction = connection.transaction().await.unwrap();
        ctx.complete().on(&transaction).await.unwrap();
        transaction.commit().await.unwrap();
        next.run().await
    });
    assert_eq!(counts(&drain(completing).await), [1, 1, 0, 0]);
}

#[tokio::test]
#[should_panic(expected = "cannot drain: the queue \"default\" stays busy")]
async fn a_drain_of_a_queue_that_the_test_holds_says_so() {
    let schema = TestSchema::new().await;
    drain(worker(&schema)).await;
    let mut connection = schema.client().pool().get().await.unwrap();
    let transaction = connection.transaction().await.unwrap();
    let _ = schema.client().queue("default").fetch(1).on(&transaction).await.unwrap();
    drain(worker(&schema).lease(Duration::from_secs(4))).await;
}

#[tokio::test]
async fn a_job_without_the_group_of_its_type_is_put_back_which_is_no_run() {
    let fixture = evenkeel_tests::Fixture::new().await;
    fixture.execute(r#"select evenkeel.enqueue('step', '"Succeed"', 'default', null)"#).await;
    let drained = drain(Worker::builder(fixture.client.clone()).handler(step)).max_runs(1).await;
    assert_eq!((drained.runs(), drained.succeeded(), drained.jobs()[0].group()), (1, 1, Some("acme")));
}
