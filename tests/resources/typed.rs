//! The handler's type is the truth about a job's resources, however the job was enqueued.

use std::time::Duration;

use evenkeel::{
    Context, Fetched, Job, JobId, JobState, Message, Outcome, Schedule, Timing, Use, Worker, testing::drain,
};
use evenkeel_tests::{Fixture, eventually};
use evenkeel_tests::{
    HOUR,
    scene::{ids, queue, untyped},
};
use serde::{Deserialize, Serialize};

use super::{
    common::{Ask, add, add_many, ask, key, uses_of},
    scene::{budget, limit},
};

async fn take_typed(fixture: &Fixture) -> Vec<JobId> {
    let mut taken = Vec::new();
    loop {
        match queue(fixture).fetch(100).kind::<Ask>().await.unwrap() {
            Fetched::Jobs(jobs) => taken.extend(ids(&jobs)),
            Fetched::Empty => return taken,
            Fetched::Busy => {}
        }
    }
}

#[tokio::test]
async fn jobs_without_the_uses_of_their_type_keep_to_its_limit_and_use_no_attempt() {
    let fixture = Fixture::new().await;
    let all = add_many(&fixture, untyped(&ask("a", 5)), 8).await;
    let (sender, mut started) = tokio::sync::mpsc::unbounded_channel();
    let answer = move |_: Ask, ctx: Context| {
        sender.send((ctx.attempt(), ctx.uses().to_vec())).unwrap();
        async move { Err::<(), _>(ctx.cancelled().await) }
    };
    limit(&fixture, "tokens", 10).await;
    let worker = Worker::builder(fixture.client.clone());
    let _worker = worker.handler(answer).slots(16).poll_interval(HOUR).start().await.unwrap();
    let tokens = vec![key("tokens", "a").with_cost(5)];
    for _ in 0..2 {
        assert_eq!(started.recv().await, Some((1, tokens.clone())));
    }
    eventually("all have their uses", async || uses_of(&fixture, all[7]).await == tokens).await;
    fixture.count_becomes(6, JobState::Ready).await;
    assert!(started.is_empty());
}

#[tokio::test]
async fn what_the_producer_adds_stays_and_a_cost_below_the_types_is_raised() {
    let fixture = Fixture::new().await;
    limit(&fixture, "tokens", 1000).await;
    limit(&fixture, "gpu", 1).await;
    let job = || untyped(&ask("a", 50));
    let tokens = |name, cost: u32| key("tokens", name).with_cost(cost);
    let cases = [
        (job().uses(Use::new("gpu")), vec![Use::new("gpu"), tokens("a", 50)]),
        (job().uses(tokens("a", 1)), vec![tokens("a", 50)]),
        (job().uses(tokens("a", 70)), vec![tokens("a", 70)]),
        (job().uses(tokens("b", 50)), vec![tokens("a", 50), tokens("b", 50)]),
    ];
    for (job, expected) in cases {
        let id = add(&fixture, job).await;
        assert_eq!(take_typed(&fixture).await, [id]);
        assert_eq!((uses_of(&fixture, id).await, fixture.job(id).await.attempt()), (expected, 1));
    }
}

#[tokio::test]
async fn a_job_that_is_put_back_pays_its_rates_once() {
    let fixture = Fixture::new().await;
    limit(&fixture, "tokens", 1000).await;
    budget(&fixture, "calls", 25).await;
    let job = untyped(&ask("a", 1)).uses(Use::new("calls").with_cost(10));
    let two = add_many(&fixture, job, 2).await;
    assert_eq!(take_typed(&fixture).await, two);
}

#[tokio::test]
async fn a_payload_with_a_cost_out_of_bounds_fails_its_attempt() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, untyped(&ask("a", -5))).await;
    assert_eq!(take_typed(&fixture).await, []);
    assert!(fixture.job(id).await.failures()[0].error().contains("the cost of the resource \"tokens\" is -5"));
}

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "page.uploaded")]
struct Uploaded(String);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "scan", subscribe, on_dead = Report, uses(resource = "scanner", key = host))]
struct Scan(Uploaded);

impl Scan {
    fn host(&self) -> &str {
        &self.0.0
    }
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "report", uses(resource = "mail", cost = 2))]
struct Report(String);

#[tokio::test]
async fn a_subscriber_and_a_follow_up_each_get_the_uses_of_their_own_type() {
    let fixture = Fixture::new().await;
    fixture.client.subscribe::<Scan>().await.unwrap();
    fixture.client.publish(&Uploaded("a".into())).await.unwrap();
    limit(&fixture, "scanner", 1).await;
    limit(&fixture, "mail", 2).await;
    let worker = Worker::builder(fixture.client.clone());
    let drained =
        drain(worker.handler(|_: Scan| async { Outcome::give_up("a virus") }).handler(|_: Report| async {})).await;
    let uses: Vec<_> = drained.jobs().iter().map(|job| job.uses().to_vec()).collect();
    assert_eq!((drained.runs(), uses), (2, vec![vec![key("scanner", "a")], vec![Use::new("mail").with_cost(2)]]));
}

#[tokio::test]
async fn the_jobs_of_a_schedule_have_its_uses() {
    let fixture = Fixture::new().await;
    let job = untyped(&ask("a", 5)).uses(Use::new("gpu"));
    let schedule = Schedule::new("poll", Timing::every(Duration::from_secs(1)).unwrap(), job);
    fixture.client.set_schedule(schedule).await.unwrap();
    let _worker = fixture.node().builder().start().await.unwrap();
    eventually("a tick", async || fixture.count(JobState::Ready).await > 0).await;
    let first: i64 = fixture.value("select min(id) from evenkeel.jobs").await;
    assert_eq!(uses_of(&fixture, first.into()).await, [Use::new("gpu")]);
}
