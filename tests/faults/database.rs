//! The database crashes, ends every connection or stops taking writes, and every loop resumes.

use std::{net::Ipv4Addr, path::Path, time::Duration};

use evenkeel::{Fetched, JobState, Worker};
use evenkeel_testing::{Postgres, faults::Link};
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, Other, QUEUE, Work, eventually};

use crate::faults::kit::*;

/// It does not poll, so it needs its listener.
async fn listening_worker(fixture: &Fixture, spec: NodeSpec) -> Worker {
    let spec = NodeSpec { url: named(fixture, &fixture.url), poll_interval: Some(HOUR), ..spec };
    spec.builder().metrics_addr((Ipv4Addr::LOCALHOST, 0).into()).start().await.unwrap()
}

fn forget_connections(fixture: &Fixture) {
    drop(fixture.client.pool().retain(|_, _| false));
}

async fn every_loop_works(fixture: &Fixture, worker: &Worker) {
    readiness_becomes(worker, 200).await;
    eventually("the worker listens", async || !backends(fixture, "query like 'listen%'").await.is_empty()).await;
    let long = start(fixture, "long", until("checked")).await;
    a_round_passes(fixture).await;

    let abandoned = fixture.client.enqueue(&Other(None, Act::Nothing)).await.unwrap();
    let fetched = fixture.client.queue(QUEUE).fetch(1).kind::<Other>().lease(Duration::from_millis(1)).await.unwrap();
    assert!(matches!(fetched, Fetched::Jobs(_)), "{fetched:?}");
    // Each due job wakes upkeep once. One may not be enough: a worker that is just back waits before it rescues.
    eventually("the abandoned job is rescued", async || {
        let due = fixture.client.enqueue(&Work::of("due", Act::Nothing)).delay(Duration::from_millis(30)).await;
        succeeds_at_first_attempt(fixture, due.unwrap()).await;
        fixture.job(abandoned).await.state() == JobState::Ready
    })
    .await;

    let renewed = "select max(expires_at)::text from evenkeel._worker";
    let before: String = fixture.value(renewed).await;
    eventually("a renewal", async || fixture.value::<String>(renewed).await != before).await;
    fixture.client.job(long).cancel().await.unwrap();
    fixture.job_becomes(long, JobState::Cancelled).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn every_loop_resumes_after_a_crash_that_outlasts_the_lease() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    let worker = listening_worker(&fixture, strict(&fixture)).await;
    let id = start(&fixture, "acme", until("done")).await;

    postgres.crash();
    recorded(&fixture, id, 1, Event::Dropped).await;
    assert_eq!((http_status(&worker, "/readyz").await, http_status(&worker, "/healthz").await), (503, 200));
    postgres.restart();
    forget_connections(&fixture);

    fixture.journal.open("done");
    succeeds_at_first_attempt(&fixture, id).await;
    every_loop_works(&fixture, &worker).await;
}

#[tokio::test]
async fn every_loop_resumes_after_its_connection_is_terminated_and_no_job_notices() {
    let fixture = Fixture::new().await;
    let worker = listening_worker(&fixture, roomy(&fixture)).await;
    let id = start(&fixture, "acme", until("done")).await;

    for _ in 0..3 {
        eventually("every loop is connected", async || {
            a_round_passes(&fixture).await;
            backends(&fixture, "true").await.len() >= 4
        })
        .await;
        let pids = backends(&fixture, "true").await;
        fixture.execute(&format!("select pg_terminate_backend(pid) from unnest(array{pids:?}) pid")).await;
        let old = format!("pid = any(array{pids:?})");
        eventually("the connections end", async || backends(&fixture, &old).await.is_empty()).await;
    }
    every_loop_works(&fixture, &worker).await;
    fixture.journal.open("done");
    succeeds_in_one_run(&fixture, id).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn every_loop_resumes_when_a_standby_is_promoted() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    let worker = listening_worker(&fixture, strict(&fixture)).await;
    let id = start(&fixture, "acme", until("done")).await;

    let data: String = fixture.value("select current_setting('data_directory')").await;
    std::fs::write(Path::new(&data).join("standby.signal"), "").unwrap();
    postgres.restart();
    forget_connections(&fixture);
    recorded(&fixture, id, 1, Event::Dropped).await;
    assert_eq!(http_status(&worker, "/readyz").await, 503);
    assert!(fixture.value::<bool>("select pg_promote()").await);

    fixture.journal.open("done");
    succeeds_at_first_attempt(&fixture, id).await;
    every_loop_works(&fixture, &worker).await;
}

/// As behind a name that has moved to a new primary: old connections stay read-only, and new ones work.
#[tokio::test(flavor = "multi_thread")]
async fn every_loop_leaves_a_connection_that_stays_read_only() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    let worker = listening_worker(&fixture, strict(&fixture)).await;
    let id = start(&fixture, "acme", until("done")).await;

    let admin = fixture.connection().await;
    admin.batch_execute("set default_transaction_read_only = off").await.unwrap();
    admin.batch_execute("alter system set default_transaction_read_only = on").await.unwrap();
    admin.batch_execute("select pg_reload_conf()").await.unwrap();
    recorded(&fixture, id, 1, Event::Dropped).await;
    admin.batch_execute("alter database postgres set default_transaction_read_only = off").await.unwrap();
    forget_connections(&fixture);

    fixture.journal.open("done");
    succeeds_at_first_attempt(&fixture, id).await;
    every_loop_works(&fixture, &worker).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outage_is_logged_once_by_each_loop_and_so_is_its_end() {
    if !is_own_process().await {
        return;
    }
    let log = Log::capture();
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let _worker = through(&link, strict(&fixture)).builder().start().await.unwrap();
    a_round_passes(&fixture).await;
    let before = log.text().len();

    // Each loop fails eight times in a row, and then works again.
    let calls = [call::RENEW, call::UPKEEP, call::CLAIM, call::LISTEN];
    let losses: Vec<_> = calls.iter().flat_map(|&call| [call; 8]).map(|call| link.lose_reply_to(call)).collect();
    link.sever();
    let id = enqueue(&fixture, "acme", Act::Nothing).await;
    for loss in &losses {
        sprung(loss).await;
    }
    fixture.job_becomes(id, JobState::Succeeded).await;

    let lines = |task: &str, words: &str| {
        let task = format!("task=\"{task}\"");
        log.text()[before..].lines().filter(|line| line.contains(&task) && line.contains(words)).count()
    };
    for task in ["lease", "upkeep", "claim", "listen"] {
        eventually("the end of the outage is logged", async || lines(task, "answers again") > 0).await;
        assert_eq!((lines(task, "WARN"), lines(task, "")), (1, 2), "{}", log.text());
    }
    assert!(log.text()[before..].lines().count() <= 16, "{}", log.text());
}
