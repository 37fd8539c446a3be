//! The ways to give a worker its handlers, and what a handler is given.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use evenkeel::{
    Context, Handler, Job, JobId,
    JobState::{Ready, Succeeded},
    Kind, Outcome, Queue, Shared, async_trait, handler,
};
use evenkeel_tests::{Fixture, scene::worker};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::jobs::common::{Echo, Keyed, Plain, Thrice, echo, enqueue_from_sql};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "double", queue = "sums", aliases = ["twice"], handler = double)]
struct Double(u64);

async fn double(job: Double, ctx: Context) -> anyhow::Result<(u64, String)> {
    Ok((job.0 * 2, ctx.kind().to_owned()))
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "greet", queue = "letters")]
struct Greet(String);

struct Greeting(&'static str);

#[handler]
async fn greet(job: Greet, Shared(greeting): Shared<Greeting>) -> anyhow::Result<String> {
    Ok(format!("{}, {}", greeting.0, job.0))
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "rank", queue = "sums")]
struct Rank(u64);

#[handler(batch = 2, gather = "1h")]
async fn rank(jobs: Vec<Rank>, ctx: Context) -> Vec<anyhow::Result<(u64, usize)>> {
    jobs.iter().map(|job| Ok((job.0, ctx.batch().len()))).collect()
}

async fn output(fixture: &Fixture, id: JobId) -> Value {
    fixture.job_becomes(id, Succeeded).await.output().unwrap().unwrap()
}

async fn assert_untouched(fixture: &Fixture, id: JobId) {
    let job = fixture.job(id).await;
    assert_eq!((job.state(), job.attempt()), (Ready, 0));
}

#[tokio::test]
async fn the_attribute_registers_a_batch_handler_with_its_size_and_its_time_to_gather() {
    let fixture = Fixture::new().await;
    let ids = fixture.client.enqueue_many([Rank(5), Rank(6), Rank(7)]).await.unwrap();
    let _worker = worker(&fixture).share(Greeting("Hello")).start().await.unwrap();
    assert_eq!([output(&fixture, ids[0]).await, output(&fixture, ids[1]).await], [json!([5, 2]), json!([6, 2])]);
    assert_untouched(&fixture, ids[2]).await;
}

#[tokio::test]
async fn a_worker_serves_handlers_registered_by_the_derive_and_by_the_attribute() {
    let fixture = Fixture::new().await;
    let _worker = worker(&fixture).share(Greeting("Hello")).start().await.unwrap();
    let doubled = fixture.client.enqueue(&Double(21)).await.unwrap();
    let greeted = fixture.client.enqueue(&Greet("Ada".into())).await.unwrap();
    assert_eq!(output(&fixture, doubled).await, json!([42, "double"]));
    assert_eq!(output(&fixture, greeted).await, "Hello, Ada");
}

#[tokio::test]
async fn declaring_one_queue_does_not_keep_a_worker_from_the_others() {
    let fixture = Fixture::new().await;
    let _worker = worker(&fixture).share(Greeting("Hi")).queue(Queue::new("sums")).start().await.unwrap();
    let id = fixture.client.enqueue(&Greet("Ada".into())).await.unwrap();
    assert_eq!(output(&fixture, id).await, "Hi, Ada");
}

#[tokio::test]
async fn a_handler_given_by_hand_replaces_all_registered_ones() {
    let fixture = Fixture::new().await;
    let unserved = fixture.client.enqueue(&Greet("Ada".into())).await.unwrap();
    let served = fixture.client.enqueue(&Double(2)).await.unwrap();
    let worker = worker(&fixture).handler(|job: Double| async move { Outcome::output(&(job.0 * 100)) });
    let worker = worker.start().await.unwrap();
    assert_eq!(output(&fixture, served).await, 200);
    worker.shutdown().await.unwrap();
    assert_untouched(&fixture, unserved).await;
}

#[tokio::test]
async fn only_queues_leaves_other_queues_and_needs_none_of_their_shared_values() {
    let fixture = Fixture::new().await;
    let unserved = fixture.client.enqueue(&Greet("Ada".into())).await.unwrap();
    let served = fixture.client.enqueue(&Double(2)).await.unwrap();
    let worker = worker(&fixture).only_queues(["sums"]).start().await.unwrap();
    fixture.job_becomes(served, Succeeded).await;
    worker.shutdown().await.unwrap();
    assert_untouched(&fixture, unserved).await;
}

#[tokio::test]
async fn only_queues_adds_to_an_earlier_call() {
    let fixture = Fixture::new().await;
    let worker = worker(&fixture).only_queues(["sums"]).only_queues(["letters"]).share(Greeting("Hello"));
    let _worker = worker.start().await.unwrap();
    fixture.job_becomes(fixture.client.enqueue(&Double(2)).await.unwrap(), Succeeded).await;
    fixture.job_becomes(fixture.client.enqueue(&Greet("Ada".into())).await.unwrap(), Succeeded).await;
}

#[tokio::test]
async fn a_job_stored_under_an_alias_is_served_and_keeps_that_name() {
    let fixture = Fixture::new().await;
    let id = enqueue_from_sql(&fixture, "'twice', '4', 'sums', null").await;
    let _worker = worker(&fixture).only_queues(["sums"]).start().await.unwrap();
    assert_eq!(output(&fixture, id).await, json!([8, "twice"]));
    assert_eq!(fixture.job(id).await.kind(), "twice");
}

struct Total(Kind, AtomicU64);

#[async_trait]
impl Handler for Total {
    fn kind(&self) -> Kind {
        self.0
    }

    async fn handle(&self, ctx: Context) -> Outcome {
        let more: u64 = ctx.payload().unwrap();
        Outcome::output(&(self.1.fetch_add(more, Ordering::Relaxed) + more))
    }
}

#[tokio::test]
async fn a_type_that_implements_handler_keeps_its_state_between_jobs() {
    let fixture = Fixture::new().await;
    let boxed: Box<dyn Handler> = Box::new(Total(Kind::new("boxed"), AtomicU64::new(100)));
    let worker = worker(&fixture).handler(Total(Kind::new("total"), AtomicU64::new(0))).handler(boxed);
    let _worker = worker.start().await.unwrap();
    for (kind, more, total) in [("total", 3, 3), ("boxed", 1, 101), ("total", 4, 7)] {
        let id = enqueue_from_sql(&fixture, &format!("'{kind}', '{more}', 'default', null")).await;
        assert_eq!(output(&fixture, id).await, total);
    }
}

#[tokio::test]
async fn shared_values_are_found_by_type_and_are_the_same_for_every_job() {
    let fixture = Fixture::new().await;
    let runs = Arc::new(AtomicU64::new(0));
    let count = |_: Plain, runs: Shared<Arc<AtomicU64>>, ctx: Context, step: Shared<u64>| async move {
        runs.fetch_add(*step, Ordering::Relaxed);
        Outcome::output(&(ctx.shared::<u64>().map(|step| *step), ctx.shared::<u8>().map(|absent| *absent)))
    };
    let _worker = worker(&fixture).handler(count).share(Arc::clone(&runs)).share(5u64).start().await.unwrap();
    for id in fixture.client.enqueue_many([Plain, Plain, Plain]).await.unwrap() {
        assert_eq!(output(&fixture, id).await, json!([5, null]));
    }
    assert_eq!(runs.load(Ordering::Relaxed), 15);
}

#[tokio::test]
async fn the_context_describes_the_attempt() {
    fn describe(ctx: &Context) -> Outcome {
        let payload: Value = ctx.payload().unwrap();
        let names = json!([ctx.kind(), ctx.queue(), ctx.group()]);
        Outcome::output(&json!([
            ctx.id(),
            names,
            ctx.attempt(),
            ctx.max_attempts(),
            payload,
            ctx.stop_reason().is_some()
        ]))
    }
    let fixture = Fixture::new().await;
    let worker = worker(&fixture)
        .handler(|_: Keyed, ctx: Context| async move { describe(&ctx) })
        .handler(|_: Thrice, ctx: Context| async move { describe(&ctx) });
    let _worker = worker.start().await.unwrap();

    let id = fixture.client.enqueue(&Keyed("acme".into())).await.unwrap();
    assert_eq!(output(&fixture, id).await, json!([id, ["keyed", "default", "acme"], 1, 20, "acme", false]));
    let id = fixture.client.enqueue(&Thrice).await.unwrap();
    assert_eq!(output(&fixture, id).await, json!([id, ["thrice", "default", null], 1, 3, null, false]));
    let id = fixture.client.enqueue(&Thrice).max_attempts(7).await.unwrap();
    assert_eq!(output(&fixture, id).await[3], 7);
}

#[tokio::test]
async fn the_claim_token_rises_from_one_attempt_to_the_next() {
    let fixture = Fixture::new().await;
    let fail = |_: Thrice, ctx: Context| async move {
        Outcome::retry_after(std::time::Duration::ZERO, ctx.claim_token().to_string())
    };
    let _worker = worker(&fixture).handler(fail).start().await.unwrap();
    let id = fixture.client.enqueue(&Thrice).await.unwrap();
    let job = fixture.job_becomes(id, evenkeel::JobState::Dead).await;
    let tokens: Vec<i64> = job.failures().iter().map(|failure| failure.error().parse().unwrap()).collect();
    assert!(tokens[0] < tokens[1] && tokens[1] < tokens[2], "{tokens:?}");
}

#[tokio::test]
async fn a_handler_enqueues_further_jobs_through_its_context() {
    let fixture = Fixture::new().await;
    let parent = |_: Plain, ctx: Context| async move { ctx.client().enqueue(&Echo(json!("child"))).await };
    let _worker = worker(&fixture).slots(1).handler(parent).handler(echo).start().await.unwrap();
    let parent = fixture.client.enqueue(&Plain).await.unwrap();
    let child = serde_json::from_value(output(&fixture, parent).await).unwrap();
    assert_eq!(output(&fixture, child).await, "child");
}

#[tokio::test]
async fn a_handler_that_returns_nothing_leaves_no_output() {
    let fixture = Fixture::new().await;
    let worker = worker(&fixture).handler(|_: Plain| async {}).handler(|_: Thrice| async { anyhow::Ok(()) });
    let _worker = worker.start().await.unwrap();
    for id in [fixture.client.enqueue(&Plain).await.unwrap(), fixture.client.enqueue(&Thrice).await.unwrap()] {
        let job = fixture.job_becomes(id, Succeeded).await;
        assert_eq!((job.output::<Value>().unwrap(), job.attempt(), job.failures().len()), (None, 1, 0));
        assert!([job.created_at(), job.started_at().unwrap(), job.finished_at().unwrap()].is_sorted());
    }
}
