//! With `synchronous_commit = off`, a crash forgets recent commits. It must not forget those that limits rest on.

use std::sync::Arc;

use evenkeel::{Cancellation, Context, Fetched, JobState, Shared, Worker};
use evenkeel_testing::{Postgres, faults::Link};
use evenkeel_tests::{Act, Event, Fixture, QUEUE, Work, eventually, within_patience};
use tokio::sync::Barrier;

use crate::faults::kit::*;

async fn forgetful() -> (Postgres, Fixture) {
    let postgres = Postgres::builder().setting("synchronous_commit", "off").setting("wal_writer_delay", "10s").start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    (postgres, fixture)
}

fn crash_and_recover(postgres: &Postgres, fixture: &Fixture) {
    postgres.crash();
    postgres.restart();
    drop(fixture.client.pool().retain(|_, _| false));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_just_after_a_claim_does_not_start_the_job_beside_itself() {
    let (postgres, fixture) = forgetful().await;
    let id = enqueue(&fixture, "acme", until("done")).await;
    fixture.execute("checkpoint").await;
    let _first = steady(&fixture).spawn();
    recorded(&fixture, id, 1, Event::Started).await;

    crash_and_recover(&postgres, &fixture);
    let _second = steady(&fixture).spawn();
    fixture.workers_become(2).await;
    a_round_passes(&fixture).await;
    fixture.journal.open("done");
    succeeds_in_one_run(&fixture, id).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_forgets_no_renewal() {
    let (postgres, fixture) = forgetful().await;
    let link = Link::to(postgres.url());
    let _node = through(&link, strict(&fixture)).spawn();
    fixture.workers_become(1).await;
    fixture.execute("checkpoint").await;

    let expiry = async || fixture.value::<std::time::SystemTime>("select max(expires_at) from evenkeel._worker").await;
    let first = expiry().await;
    eventually("a renewal", async || expiry().await > first).await;
    link.silence();
    let renewed = expiry().await;
    crash_and_recover(&postgres, &fixture);
    assert!(expiry().await >= renewed);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_forgets_no_fetch_and_no_cancel() {
    let (postgres, fixture) = forgetful().await;
    let fetched = enqueue(&fixture, "acme", Act::Nothing).await;
    let cancelled = enqueue(&fixture, "acme", Act::Nothing).await;
    fixture.execute("checkpoint").await;

    assert!(matches!(fixture.client.queue(QUEUE).fetch(1).await.unwrap(), Fetched::Jobs(_)));
    crash_and_recover(&postgres, &fixture);
    assert_eq!(fixture.job(fetched).await.state(), JobState::Running);

    assert_eq!(fixture.client.job(cancelled).cancel().await.unwrap(), Cancellation::Cancelled);
    crash_and_recover(&postgres, &fixture);
    assert_eq!(fixture.job(cancelled).await.state(), JobState::Cancelled);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_forgets_no_limit_whose_call_has_returned() {
    let (postgres, fixture) = forgetful().await;
    enqueue(&fixture, "acme", Act::Nothing).await;
    fixture.execute("checkpoint").await;

    fixture.client.queue(QUEUE).group("acme").set_concurrency(0).await.unwrap();
    crash_and_recover(&postgres, &fixture);
    let fetched = fixture.client.queue(QUEUE).fetch(1).await.unwrap();
    assert!(matches!(fetched, Fetched::Empty), "{fetched:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_forgets_no_write_of_a_handler_that_has_completed_its_job() {
    async fn write(_: Work, ctx: Context, Shared(steps): Shared<Arc<Barrier>>) -> anyhow::Result<()> {
        let mut connection = ctx.client().pool().get().await?;
        let transaction = connection.transaction().await?;
        transaction.batch_execute("insert into writes default values").await?;
        ctx.complete().on(&transaction).await?;
        transaction.commit().await?;
        steps.wait().await;
        steps.wait().await;
        Ok(())
    }

    let (postgres, fixture) = forgetful().await;
    let id = enqueue(&fixture, "acme", Act::Nothing).await;
    fixture.execute("create table writes ()").await;
    let steps = Arc::new(Barrier::new(2));
    let _worker =
        Worker::builder(fixture.client.clone()).handler(write).share(Arc::clone(&steps)).start().await.unwrap();

    within_patience("the commit", steps.wait()).await;
    crash_and_recover(&postgres, &fixture);
    within_patience("the handler's return", steps.wait()).await;
    fixture.job_becomes(id, JobState::Succeeded).await;
    assert_eq!(fixture.value::<i64>("select count(*) from writes").await, 1);
}
