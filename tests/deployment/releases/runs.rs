//! Today's program takes over the scene, and every job ends as it should.

use evenkeel::{
    Context,
    JobState::{Cancelled, Dead, Ready, Scheduled, Succeeded},
    Worker,
};
use evenkeel_tests::{Fixture, eventually, scene::take};

use super::scene::{Charge, Cleanup, SignedUp, Task, Welcome, id, task, unique_jobs};

pub(super) async fn to_the_end(fixture: &Fixture) {
    keys_and_retention_hold(fixture).await;
    fetches_go_on(fixture).await;
    let worker = Worker::builder(fixture.client.clone())
        .handler(|_: Task| async {})
        .handler(|_: Charge| async {})
        .handler(|_: Welcome| async {})
        .handler(cleanup);
    let worker = worker.start().await.unwrap();
    what_may_start_runs(fixture).await;
    what_is_held_back_runs_once_released(fixture).await;
    worker.shutdown().await.unwrap();
}

async fn cleanup(_: Cleanup, ctx: Context) -> anyhow::Result<Option<String>> {
    Ok(ctx.dead_job().map(|dead| dead.error().to_owned()))
}

async fn all_succeed(fixture: &Fixture, names: &[&str]) {
    for name in names {
        fixture.job_becomes(id(fixture, name).await, Succeeded).await;
    }
}

async fn keys_and_retention_hold(fixture: &Fixture) {
    let client = &fixture.client;
    let holders = [id(fixture, "unique").await, id(fixture, "once a day").await, id(fixture, "debounced").await];
    assert_eq!(client.enqueue_many(unique_jobs()).await.unwrap(), holders);
    assert!(client.enqueue_many([task("new")]).await.unwrap()[0] > id(fixture, "stopping").await);
    assert_eq!(client.publish(&SignedUp("published anew".into())).await.unwrap().len(), 1);
    assert_eq!((client.purge().await.unwrap(), fixture.count(Cancelled).await), (1, 0));
}

async fn fetches_go_on(fixture: &Fixture) {
    let [lapsed] = &take(&fixture.client.queue("pulled"), 9).await[..] else { panic!("not one job was rescued") };
    assert_eq!((lapsed.id(), lapsed.attempt()), (id(fixture, "lapsed").await, 1));
    assert_eq!(fixture.job(lapsed.id()).await.failures().len(), 1);
    lapsed.complete().await.unwrap();
    assert_eq!(fixture.job(id(fixture, "stopping").await).await.state(), Cancelled);

    let fetched = fixture.job(id(fixture, "fetched").await).await;
    let claim: i64 = fetched.progress().unwrap().unwrap();
    assert!(lapsed.claim_token() > claim);
    assert!(fixture.value::<bool>(&format!("select evenkeel.complete({}, {claim})", fetched.id())).await);
}

async fn what_may_start_runs(fixture: &Fixture) {
    let job = async |name: &str| fixture.job(id(fixture, name).await).await;
    all_succeed(fixture, &["new", "ready", "with a deadline", "unique", "once a day", "first", "second"]).await;
    assert!(job("first").await.finished_at() <= job("second").await.started_at());

    all_succeed(fixture, &["lost", "at its limit", "completed"]).await;
    // A first rescue uses no attempt.
    for (name, rescues) in [("lost", 1), ("completed", 0)] {
        let job = job(name).await;
        assert_eq!((job.attempt(), job.failures().len()), (1, rescues), "{name}");
    }
    assert_eq!(fixture.job_becomes(id(fixture, "at most once").await, Dead).await.attempt(), 1);

    let followed =
        r#"select count(*) from evenkeel.jobs where kind = 'cleanup' and output::text = '"no such account"'"#;
    eventually("both deaths are followed up", async || fixture.value::<i64>(followed).await == 2).await;
    let last_job = async || fixture.client.schedule("often").get().await.unwrap().unwrap().last_job_id();
    eventually("the missed tick has a job", async || last_job().await.is_some()).await;
    all_succeed(fixture, &["tick"]).await;
}

async fn what_is_held_back_runs_once_released(fixture: &Fixture) {
    let (client, queue) = (&fixture.client, fixture.client.queue("main"));
    let held = ["held up", "stopped", "parked", "throttled", "snoozed its group", "published", "published anew"];
    for name in held {
        assert_eq!(fixture.job(id(fixture, name).await).await.state(), Ready, "{name}");
    }
    queue.group("stopped").clear_concurrency().await.unwrap();
    queue.group("paused").resume().await.unwrap();
    queue.group("throttled").clear_rate().await.unwrap();
    queue.group("snoozed").resume().await.unwrap();
    client.queue("mail").resume().await.unwrap();
    assert_eq!(client.jobs().kind("task").state(Dead).retry().await.unwrap().jobs(), 2);
    assert_eq!(client.jobs().state(Scheduled).run_now().await.unwrap().jobs(), 4);

    all_succeed(fixture, &held).await;
    all_succeed(fixture, &["dead", "holds its sequence", "scheduled", "debounced", "snoozed", "retried"]).await;
}
