//! Handlers that block every thread of the application's runtime.

use std::sync::Arc;

use evenkeel::{JobState, Worker};
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, Work, eventually, within_patience};
use tokio::sync::oneshot;

use crate::faults::kit::*;

/// Runs a worker on a runtime of two threads, for as long as the sender lives.
async fn worker_on_two_threads(spec: NodeSpec) -> (Arc<Worker>, oneshot::Sender<()>) {
    let (started, worker) = oneshot::channel();
    let (keep_running, test_ended) = oneshot::channel::<()>();
    std::thread::spawn(move || {
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap().block_on(async {
            let worker = spec.builder().metrics_addr(([127, 0, 0, 1], 0).into()).start().await.unwrap();
            started.send(Arc::new(worker)).unwrap();
            let _ = test_ended.await;
        });
    });
    (worker.await.unwrap(), keep_running)
}

#[tokio::test]
async fn jobs_that_cannot_start_are_handed_back_while_probes_answer_and_the_log_names_the_cause() {
    if !is_own_process().await {
        return;
    }
    let log = Log::capture();
    let fixture = Fixture::new().await;
    let (blocked, _running) = worker_on_two_threads(NodeSpec { slots: 16, ..steady(&fixture) }).await;
    // One claim takes them all, and starts those with the highest priority first.
    let hogs = ["a", "b"].map(|group| evenkeel::NewJob::new(&Work::of(group, Act::Hog("done".into()))).priority(1));
    let others = (0..10).map(|tenant| evenkeel::NewJob::new(&Work::of(tenant.to_string(), until("go"))));
    let ids = fixture.client.enqueue_many(hogs.into_iter().chain(others)).await.unwrap();
    let (hogs, _) = ids.split_at(2);
    for &hog in hogs {
        recorded(&fixture, hog, 1, Event::Started).await;
    }
    // The runtime may have begun a few of the others, which are then as stuck as the hogs.
    let late = fixture.client.enqueue_many((10..12).map(|tenant| Work::of(tenant.to_string(), Act::Nothing))).await;
    let begun = fixture.journal.all(Event::Started).len();

    within_patience("a probe that tells of it", readiness_becomes(&blocked, 503)).await;
    assert_eq!(http_status(&blocked, "/healthz").await, 200);
    for hog in hogs {
        let names_it = |line: &str| line.contains("holds a thread") && line.contains(&format!("={hog} "));
        eventually("the log names the job", async || log.text().lines().any(names_it)).await;
    }

    fixture.journal.open("go");
    let _idle = steady(&fixture).spawn();
    fixture.count_becomes(14 - i64::try_from(begun).unwrap(), JobState::Succeeded).await;
    fixture.journal.open("done");
    for id in ids.iter().chain(&late.unwrap()) {
        succeeds_in_one_run(&fixture, *id).await;
    }
    readiness_becomes(&blocked, 200).await;
}
