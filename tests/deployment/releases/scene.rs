//! An installation with jobs in every state and every kind of setting. A job is known by the name in its payload.
//!
//! Earlier dumps hold these kinds and payloads, so a release may add to them and changes none.

use std::future::pending;

use evenkeel::{
    Context, Job, JobId, JobState, Message, MissedTicks, NewJob, Outcome, Overlap, Queue, Rate, Schedule, Tier, Timing,
    Unique, Worker, WorkerBuilder,
};
use evenkeel_tests::{DAY, Fixture, MINUTE, eventually, scene::jobs};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "task", queue = "main", hold_sequence, on_dead = Cleanup)]
pub(super) struct Task(pub(super) String);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "cleanup", queue = "aftermath")]
pub(super) struct Cleanup(String);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "charge", queue = "main", at_most_once)]
pub(super) struct Charge(String);

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "signed_up")]
pub(super) struct SignedUp(pub(super) String);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "welcome", queue = "mail", subscribe)]
pub(super) struct Welcome(SignedUp);

pub(super) fn task(name: &str) -> NewJob {
    NewJob::new(&Task(name.to_owned()))
}

/// The first job of this name. A follow-up comes later.
pub(super) async fn id(fixture: &Fixture, name: &str) -> JobId {
    let first = format!("select min(id) from evenkeel.jobs where payload #>> '{{}}' = '{name}'");
    fixture.value::<Option<i64>>(&first).await.unwrap_or_else(|| panic!("no job is called {name:?}")).into()
}

pub(super) fn unique_jobs() -> [NewJob; 3] {
    [
        task("unique").group("acme").unique_key("a").unique(Unique::until_finished()),
        task("once a day").unique_key("b").unique(Unique::for_period(DAY)),
        task("debounced").unique_key("c").unique(Unique::debounce(DAY, 2 * DAY)),
    ]
}

/// Returns a worker whose slots are all taken for good. In a restored dump it is dead.
pub(super) async fn set(fixture: &Fixture) -> Worker {
    set_as_an_operator(fixture).await;
    make_history(fixture).await;
    let worker = fill_a_worker(fixture).await;
    add_waiting_jobs(fixture).await;
    fetch_jobs(fixture).await;
    worker
}

async fn act(Task(name): Task, ctx: Context) -> anyhow::Result<Outcome> {
    ctx.set_progress(&50).await?;
    Ok(match name.as_str() {
        "dead" | "holds its sequence" => Outcome::give_up("no such account"),
        "retried" => Outcome::retry_after(DAY, "timed out"),
        "snoozed" => Outcome::snooze(DAY),
        "snoozed its group" => Outcome::snooze_group(DAY),
        "lost" => pending().await,
        "completed" => {
            let mut connection = ctx.client().pool().get().await?;
            let transaction = connection.transaction().await?;
            ctx.complete().on(&transaction).await?;
            transaction.commit().await?;
            ctx.set_progress(&100).await?;
            pending().await
        }
        _ => Outcome::output("it's \"über\" \\ 🎉"),
    })
}

fn worker(fixture: &Fixture) -> WorkerBuilder {
    let pro = Tier::new("pro").concurrency(5).rate(Rate::per_second(800)).weight(3);
    let queue = Queue::new("main").concurrency(50).rate(Rate::per_second(1000)).tier(pro);
    let queue = queue.group_concurrency(2).group_rate(Rate::per_second(500));
    Worker::builder(fixture.client.clone())
        .name("old")
        .queue(queue.keep_succeeded(7 * DAY).keep_dead(90 * DAY).keep_cancelled(5 * MINUTE))
        .schedule(Schedule::new("declared", Timing::every(DAY).unwrap(), task("daily")))
        .handler(act)
        .handler(|_: Charge| pending::<()>())
}

async fn set_as_an_operator(fixture: &Fixture) {
    let (client, queue) = (&fixture.client, fixture.client.queue("main"));
    queue.set_concurrency(40).await.unwrap();
    queue.set_rate(Rate::per_second(900)).await.unwrap();
    queue.set_group_concurrency(3).await.unwrap();
    queue.set_group_rate(Rate::per_second(400)).await.unwrap();
    queue.tier("free").set_concurrency(1).await.unwrap();
    queue.group("acme").set_concurrency(7).await.unwrap();
    queue.group("acme").set_weight(4).await.unwrap();
    queue.group("throttled").set_rate(Rate::per_hour(1)).await.unwrap();
    queue.group("stopped").set_concurrency(0).await.unwrap();
    client.assign_tiers([("acme", "pro"), ("birch", "free")]).await.unwrap();
    client.queue("mail").pause().await.unwrap();
    client.subscribe::<Welcome>().await.unwrap();

    let often = Schedule::new("often", Timing::every(8 * MINUTE).unwrap(), task("tick"));
    client.set_schedule(often.overlap(Overlap::Skip)).await.unwrap();
    let yearly = Timing::cron("0 9 1 1 *", "Europe/Berlin").unwrap();
    let yearly = Schedule::new("yearly", yearly, task("new year").group("acme").priority(2));
    client.set_schedule(yearly.missed_ticks(MissedTicks::All)).await.unwrap();
}

/// A worker that stops leaves its rollups.
async fn make_history(fixture: &Fixture) {
    let jobs = [
        task("succeeded").group("throttled"),
        task("dead"),
        task("retried"),
        task("snoozed"),
        task("snoozed its group").group("snoozed"),
        task("holds its sequence").sequence("held"),
    ];
    fixture.client.enqueue_many(jobs).await.unwrap();
    let worker = worker(fixture).start().await.unwrap();
    let started = "select count(progress) from evenkeel.jobs";
    eventually("all six have started", async || fixture.value::<i64>(started).await == 6).await;
    worker.shutdown().await.unwrap();
}

async fn fill_a_worker(fixture: &Fixture) -> Worker {
    let jobs = [task("lost").group("birch"), task("completed"), NewJob::new(&Charge("at most once".into()))];
    let ids = fixture.client.enqueue_many(jobs).await.unwrap();
    let worker = worker(fixture).slots(3).start().await.unwrap();
    fixture.count_becomes(3, JobState::Running).await;
    for (id, progress) in ids.into_iter().zip([50, 100]) {
        eventually("it has got so far", async || fixture.job(id).await.progress().unwrap() == Some(progress)).await;
    }
    worker
}

async fn add_waiting_jobs(fixture: &Fixture) {
    let client = &fixture.client;
    let jobs = [
        task("ready").group("acme").priority(7).max_attempts(3).timeout(MINUTE),
        task("scheduled").group("acme").delay(DAY),
        task("with a deadline").deadline_after(36_000 * DAY),
        task("first").sequence("steps"),
        task("second").sequence("steps").priority(9),
        task("held up").sequence("held"),
        task("at its limit").group("birch"),
        task("parked").group("paused"),
        task("throttled").group("throttled"),
        task("stopped").group("stopped"),
        task("cancelled"),
    ];
    client.enqueue_many(jobs.into_iter().chain(unique_jobs())).await.unwrap();
    client.queue("main").group("paused").pause().await.unwrap();
    client.job(id(fixture, "cancelled").await).cancel().await.unwrap();
    client.publish(&SignedUp("published".into())).await.unwrap();
}

/// Each keeps its claim as its progress.
async fn fetch_jobs(fixture: &Fixture) {
    let client = &fixture.client;
    for (name, lease) in [("fetched", DAY), ("lapsed", 3 * MINUTE), ("stopping", 3 * MINUTE)] {
        client.enqueue_many([NewJob::from_json("pulled", "pulled", &format!("{name:?}"))]).await.unwrap();
        let job = jobs(client.queue("pulled").fetch(1).lease(lease).await.unwrap()).remove(0);
        job.set_progress(&job.claim_token()).await.unwrap();
    }
    client.job(id(fixture, "stopping").await).cancel().await.unwrap();
}
