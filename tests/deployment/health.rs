//! `/healthz` and `/readyz`.

use std::{net::TcpListener, time::Duration};

use evenkeel::{ErrorKind, Worker};
use evenkeel_testing::{Postgres, faults::Link};
use evenkeel_tests::{Act, Event, Fixture, HOUR, Work, eventually, http::get, is_own_process, within_patience};

use crate::deployment::{
    routine::{client, worker},
    scrape::start_serving,
};

const SHORT_LEASE: Duration = Duration::from_secs(2);

/// Meanwhile the worker must be alive, and must serve its metrics.
async fn readiness_becomes(worker: &Worker, status: u16, body: &str) {
    eventually(&format!("/readyz says {body}"), async || {
        assert_eq!((get(worker, "/healthz").await.status, get(worker, "/metrics").await.status), (200, 200));
        let response = get(worker, "/readyz").await;
        (response.status, response.body.trim()) == (status, body)
    })
    .await;
}

#[tokio::test]
async fn a_worker_is_alive_without_its_database_and_ready_only_with_it() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    postgres.stop();
    let worker = start_serving(worker(&fixture).lease(SHORT_LEASE)).await;
    assert_eq!(get(&worker, "/readyz").await.status, 503);
    for _ in 0..2 {
        readiness_becomes(&worker, 503, "waiting for the database").await;
        postgres.restart();
        readiness_becomes(&worker, 200, "ready").await;
        postgres.stop();
    }
}

#[tokio::test]
async fn a_worker_whose_link_is_silent_is_alive_but_not_ready() {
    let mut fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    fixture.client = client(link.url(), fixture.client.schema());
    let worker = start_serving(worker(&fixture).lease(SHORT_LEASE)).await;
    readiness_becomes(&worker, 200, "ready").await;
    link.silence();
    readiness_becomes(&worker, 503, "waiting for the database").await;
    link.resume();
    readiness_becomes(&worker, 200, "ready").await;
}

#[tokio::test]
async fn a_full_worker_is_ready_and_a_draining_one_is_only_alive() {
    let fixture = Fixture::new().await;
    let worker = start_serving(worker(&fixture).slots(1)).await;
    fixture.client.enqueue(&Work(None, Act::Await("go".into()))).await.unwrap();
    fixture.journal.wait_for(1, Event::Started).await;
    assert_eq!((get(&worker, "/readyz").await.status, get(&worker, "/other").await.status), (200, 404));

    let (stopped, ()) = futures::join!(worker.shutdown(), async {
        readiness_becomes(&worker, 503, "shutting down").await;
        fixture.journal.open("go");
    });
    stopped.unwrap();
}

/// A process that another test is starting would hold a copy of the socket.
#[tokio::test]
async fn a_worker_that_has_stopped_frees_its_port() {
    if !is_own_process().await {
        return;
    }
    let mut fixture = Fixture::new().await;
    let first = start_serving(worker(&fixture)).await;
    let address = first.metrics_addr().unwrap();
    // The remains of this connection keep the system from giving the port to anyone else.
    readiness_becomes(&first, 200, "ready").await;
    first.shutdown().await.unwrap();
    for _ in 0..10 {
        TcpListener::bind(address).unwrap();
        worker(&fixture).metrics_addr(address).start().await.unwrap().shutdown().await.unwrap();
    }

    fixture.client = client(&fixture.url, "never_migrated");
    for _ in 0..10 {
        assert_eq!(worker(&fixture).metrics_addr(address).start().await.unwrap_err().kind(), ErrorKind::Schema);
        TcpListener::bind(address).unwrap();
    }
}

#[tokio::test]
async fn a_worker_whose_claim_failed_is_not_ready_until_one_works() {
    let mut fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    fixture.client = client(link.url(), fixture.client.schema());
    let (_lost, retry) = (link.lose_reply_to("._exchange("), link.hold_request("._exchange("));
    let worker = start_serving(worker(&fixture).lease(HOUR)).await;

    within_patience("the next claim", retry.happened()).await;
    let is_undone = "select abandoned_call > 0 and not exists (
            select from pg_stat_activity where state = 'active' and starts_with(query, 'call evenkeel._abandon_calls('))
        from evenkeel._worker";
    eventually("the lost claim is undone", async || fixture.value(is_undone).await).await;
    assert_eq!(get(&worker, "/readyz").await.status, 503);
    retry.release();
    readiness_becomes(&worker, 200, "ready").await;
}
