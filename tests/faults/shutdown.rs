//! Signals, the shutdown deadline, and what becomes of the jobs.

use std::{net::Ipv4Addr, time::Duration};

use evenkeel::{ErrorKind, JobId, JobState};
use evenkeel_testing::faults::Link;
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, within_patience};
use rustix::process::{Signal, getpid, kill_process};

use crate::faults::kit::*;

const SOON: Duration = Duration::from_millis(200);

async fn is_ready_and_unused(fixture: &Fixture, id: JobId) {
    let job = fixture.job(id).await;
    assert_eq!((job.state(), job.attempt(), job.failures().len()), (JobState::Ready, 0, 0));
}

#[tokio::test]
async fn sigterm_stops_claims_and_lets_running_jobs_finish() {
    if !is_own_process().await {
        return;
    }
    let log = Log::capture();
    let fixture = Fixture::new().await;
    let run = tokio::spawn(NodeSpec { shutdown_deadline: Some(HOUR), ..steady(&fixture) }.builder().run());
    let first = start(&fixture, "acme", until("first")).await;
    let last = start(&fixture, "globex", until("last")).await;
    let behind = enqueue(&fixture, "acme", Act::Nothing).await;

    kill_process(getpid(), Signal::TERM).unwrap();
    log.says("shutting down").await;
    let new = enqueue(&fixture, "initech", Act::Nothing).await;
    for (gate, id) in [("first", first), ("last", last)] {
        assert!(!run.is_finished());
        fixture.journal.open(gate);
        succeeds_in_one_run(&fixture, id).await;
    }
    within_patience("the end of `run`", run).await.unwrap().unwrap();

    assert_eq!(fixture.journal.all(Event::Started).len(), 2);
    is_ready_and_unused(&fixture, behind).await;
    is_ready_and_unused(&fixture, new).await;
    fixture.workers_become(0).await;
}

async fn signals_hand_back_a_running_job(deadline: Duration, signals: &[Signal]) {
    let fixture = Fixture::new().await;
    let mut node = NodeSpec { shutdown_deadline: Some(deadline), ..steady(&fixture) }.spawn();
    let id = start(&fixture, "acme", until("never")).await;

    signals.iter().for_each(|&signal| node.signal(signal));
    assert!(node.exited().await.success());
    assert_eq!(records(&fixture, id, Event::Dropped).len(), 1);
    is_ready_and_unused(&fixture, id).await;
}

#[tokio::test]
async fn at_the_deadline_running_jobs_are_ready_again_with_their_attempt() {
    signals_hand_back_a_running_job(SOON, &[Signal::TERM]).await;
}

#[tokio::test]
async fn a_second_signal_brings_the_deadline_forward() {
    signals_hand_back_a_running_job(HOUR, &[Signal::TERM, Signal::INT]).await;
}

#[tokio::test]
async fn blocking_work_is_handed_back_only_once_it_has_stopped() {
    let fixture = Fixture::new().await;
    let mut leaving = NodeSpec { shutdown_deadline: Some(SOON), ..roomy(&fixture) }.spawn();
    let blocked = start(&fixture, "acme", Act::Block("done".into())).await;
    let witness = start(&fixture, "witness", until("done")).await;
    let staying = NodeSpec { poll_interval: Some(HOUR), ..roomy(&fixture) }.spawn();
    fixture.workers_become(2).await;

    leaving.signal(Signal::TERM);
    assert_eq!(recorded(&fixture, witness, 2, Event::Started).await.pid, staying.pid());
    // The leaving worker must go on renewing, however long this takes.
    leases_pass(&fixture, 1).await;
    a_round_passes(&fixture).await;
    assert_eq!(records(&fixture, blocked, Event::Started).len(), 1);

    fixture.journal.open("done");
    assert!(leaving.exited().await.success());
    succeeds_at_first_attempt(&fixture, blocked).await;
    assert_eq!(fixture.journal.peak("acme"), 1);
}

#[tokio::test]
async fn a_worker_that_shuts_down_is_alive_but_not_ready() {
    let fixture = Fixture::new().await;
    let worker = steady(&fixture).builder().metrics_addr((Ipv4Addr::LOCALHOST, 0).into()).start().await.unwrap();
    let id = start(&fixture, "acme", until("done")).await;
    assert_eq!(http_status(&worker, "/readyz").await, 200);

    let probed = async {
        readiness_becomes(&worker, 503).await;
        assert_eq!(http_status(&worker, "/healthz").await, 200);
        fixture.journal.open("done");
    };
    tokio::join!(within_patience("the shutdown", worker.shutdown()), probed).0.unwrap();
    succeeds_in_one_run(&fixture, id).await;
}

#[tokio::test]
async fn a_shutdown_without_a_database_ends_and_says_that_jobs_went_unreported() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let worker = through(&link, strict(&fixture)).builder().start().await.unwrap();
    let id = start(&fixture, "acme", until("done")).await;

    link.silence();
    let error = within_patience("the shutdown", worker.shutdown_now()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Worker);
    assert!(error.to_string().contains("rescued"), "{error}");

    fixture.journal.open("done");
    let _rescuer = steady(&fixture).spawn();
    assert_eq!(fixture.job_becomes(id, JobState::Succeeded).await.failures().len(), 1);
}

#[tokio::test]
async fn a_worker_that_stops_waits_for_the_rollups_that_it_is_sending() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let id = enqueue(&fixture, "acme", Act::Nothing).await;
    // The schema is checked at the start, and then before each report of the rollups.
    let [at_start, before_report] = ["max(compatible_from)"; 2].map(|check| link.hold_request(check));
    let report = link.hold_request("._add_rollups(");
    let (worker, ()) = futures::join!(through(&link, steady(&fixture)).builder().start(), async {
        sprung(&at_start).await;
        at_start.release();
    });
    let worker = worker.unwrap();
    sprung(&before_report).await;
    fixture.job_becomes(id, JobState::Succeeded).await;
    before_report.release();
    sprung(&report).await;

    let (stopped, ()) = futures::join!(worker.shutdown(), async {
        fixture.workers_become(0).await;
        assert!(tokio::time::timeout(SOON, worker.stopped()).await.is_err(), "the worker did not wait");
        report.release();
    });
    stopped.unwrap();
    assert_eq!(fixture.value::<i32>("select sum(succeeded)::int from evenkeel._rollup").await, 1);
}
