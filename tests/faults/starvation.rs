//! What a worker takes for itself, so that handlers cannot starve it.

use evenkeel::{Client, Context, JobState, Queue, Shared, Worker};
use evenkeel_tests::{Act, Elsewhere, Event, Fixture, Journal, NodeSpec, Other, QUEUE, Work, eventually, other, work};
use tokio::sync::oneshot;

use crate::faults::kit::*;

#[tokio::test]
async fn a_job_runs_once_for_three_leases_while_handlers_hold_the_pool_and_the_runtime() {
    let fixture = Fixture::new().await;
    let client = Client::builder().url(&fixture.url).schema(fixture.client.schema()).pool_size(1).build().unwrap();
    let greedy = |job: Other, ctx: Context, journal: Shared<Journal>| async move {
        let _whole_pool = ctx.client().pool().get().await.unwrap();
        other(job, ctx, journal).await
    };
    let builder = Worker::builder(client).lease(LEASE * 3 / 2).queue(Queue::new(QUEUE).group_concurrency(1));
    let builder = builder.handler(work).handler(greedy).share(fixture.journal.clone());
    let (_keep_running, test_ended) = oneshot::channel::<()>();
    std::thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let _worker = builder.start().await.unwrap();
            let _ = test_ended.await;
        });
    });

    let long = start(&fixture, "acme", until("done")).await;
    let hog = fixture.client.enqueue(&Other(None, Act::Hog("done".into()))).await.unwrap();
    recorded(&fixture, hog, 1, Event::Started).await;
    let _rival = strict(&fixture).spawn();
    fixture.workers_become(2).await;
    leases_pass(&fixture, 3).await;

    fixture.journal.open("done");
    succeeds_in_one_run(&fixture, long).await;
    succeeds_in_one_run(&fixture, hog).await;
}

#[tokio::test]
async fn a_busy_worker_uses_at_most_five_connections() {
    const JOBS: i64 = 3000;
    let fixture = Fixture::new().await;
    let kinds = vec!["work".into(), "elsewhere".into()];
    let _node = NodeSpec { url: named(&fixture, &fixture.url), slots: 256, kinds, ..steady(&fixture) }.spawn();
    a_round_passes(&fixture).await;

    let grouped = (0..JOBS / 2).map(|n| Work::of((n % 200).to_string(), Act::Sleep(5)));
    fixture.client.enqueue_many(grouped).await.unwrap();
    fixture.client.enqueue_many((0..JOBS / 2).map(|_| Elsewhere(None, Act::Sleep(5)))).await.unwrap();
    let mut most = 0;
    eventually("the backlog is drained", async || {
        most = most.max(backends(&fixture, "true").await.len());
        fixture.count(JobState::Succeeded).await > JOBS
    })
    .await;
    assert!((3..=5).contains(&most), "{most} connections");
}
