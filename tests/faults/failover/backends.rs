//! A call that is given up, and a process that freezes, leave no backend on the server.

use std::{collections::HashSet, time::Duration};

use evenkeel::Client;
use evenkeel_testing::{Postgres, faults::PgBouncer};
use evenkeel_tests::{Act, Fixture, NodeSpec, Work, eventually};
use rustix::process::Signal;

use super::replication::{
    client, client_on_own_pool, fixture_on, lose_standby, standby_waits, wait_for_standby, worker,
};
use crate::faults::kit::*;

/// Four are also all the server connections that the tests' PgBouncer has.
async fn at_most_four_backends_wait_for_a_lost_standby(fixture: &Fixture, client: &Client, workers: i64) {
    let start = |_| worker(fixture, client).lease(Duration::from_secs(1)).start();
    let _workers = futures::future::try_join_all((0..workers).map(start)).await.unwrap();
    fixture.workers_become(workers).await;
    lose_standby(fixture).await;

    let mut seen = HashSet::new();
    eventually("calls are given up, one after another", async || {
        let waits = standby_waits(fixture).await;
        assert!(waits.len() <= 4, "{waits:#?}");
        seen.extend(waits);
        i64::try_from(seen.len()).unwrap() >= 6 * workers
    })
    .await;
    wait_for_standby(fixture, "").await;
    a_round_passes(fixture).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn renewals_that_time_out_leave_no_backend() {
    let postgres = Postgres::start();
    let fixture = fixture_on(&postgres).await;
    at_most_four_backends_wait_for_a_lost_standby(&fixture, &client(postgres.url()), 1).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn renewals_that_time_out_leave_no_backend_of_an_own_pool() {
    let postgres = Postgres::start();
    let fixture = fixture_on(&postgres).await;
    at_most_four_backends_wait_for_a_lost_standby(&fixture, &client_on_own_pool(postgres.url()), 1).await;
}

/// There are more workers than server connections, so some calls time out while they wait in PgBouncer.
#[tokio::test(flavor = "multi_thread")]
async fn renewals_that_time_out_leave_no_backend_behind_pgbouncer() {
    let postgres = Postgres::start();
    let fixture = fixture_on(&postgres).await;
    let bouncer = PgBouncer::start(&postgres);
    at_most_four_backends_wait_for_a_lost_standby(&fixture, &client(bouncer.url()), 5).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_enqueue_that_its_caller_gives_up_leaves_no_backend() {
    let postgres = Postgres::start();
    let fixture = fixture_on(&postgres).await;
    let bouncer = PgBouncer::start(&postgres);
    lose_standby(&fixture).await;

    let on_socket = format!("host={} port={} user=postgres", postgres.socket_dir().display(), postgres.port());
    let job = Work::of("acme", Act::Nothing);
    for client in
        [client(postgres.url()), client(&on_socket), client(bouncer.url()), client_on_own_pool(postgres.url())]
    {
        tokio::select! {
            result = client.enqueue(&job).into_future() => panic!("it ended with {result:?}"),
            () = eventually("the enqueue waits", async || !standby_waits(&fixture).await.is_empty()) => {}
        }
        eventually("its backend ends", async || standby_waits(&fixture).await.is_empty()).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_that_stops_while_its_standby_is_down_leaves_no_backend() {
    let postgres = Postgres::start();
    let fixture = fixture_on(&postgres).await;
    let mut node =
        NodeSpec { url: postgres.url().to_owned(), shutdown_deadline: Some(Duration::ZERO), ..steady(&fixture) }
            .spawn();
    a_round_passes(&fixture).await;
    lose_standby(&fixture).await;
    enqueue(&fixture, "acme", Act::Nothing).await;
    eventually("the claim waits", async || !standby_waits(&fixture).await.is_empty()).await;

    node.signal(Signal::TERM);
    node.exited().await;
    eventually("its backends end", async || standby_waits(&fixture).await.is_empty()).await;
}

/// Such a call cannot be cancelled, so its connection stays open, and PgBouncer opens no other in its place.
#[tokio::test(flavor = "multi_thread")]
async fn calls_on_an_own_pool_stay_within_pgbouncers_connections() {
    let postgres = Postgres::start();
    let fixture = fixture_on(&postgres).await;
    let bouncer = PgBouncer::start(&postgres);
    let client = client_on_own_pool(bouncer.url());
    lose_standby(&fixture).await;

    let job = Work::of("acme", Act::Nothing);
    for _ in 0..8 {
        tokio::time::timeout(Duration::from_millis(300), client.enqueue(&job)).await.unwrap_err();
        assert!(standby_waits(&fixture).await.len() <= 4);
    }
    wait_for_standby(&fixture, "").await;
    client.enqueue(&job).await.unwrap();
}

/// With enough notifications the backend blocks in a write, which no timeout of a session or a statement ends.
#[tokio::test(flavor = "multi_thread")]
async fn a_frozen_listeners_backend_ends_by_itself() {
    let freeze_amid = async |notifications: u32| {
        let fixture = Fixture::new().await;
        let node = NodeSpec { url: named(&fixture, &fixture.url), ..strict(&fixture) }.spawn();
        let listens = async || !backends(&fixture, "query like 'listen \"%' and state = 'idle'").await.is_empty();
        eventually("the worker listens", &listens).await;

        node.signal(Signal::STOP);
        let notify = "pg_notify(evenkeel._channel(), repeat('x', 7000) || n)";
        fixture.execute(&format!("select {notify} from generate_series(1, {notifications}) n")).await;
        eventually("the listener's backend ends", async || !listens().await).await;
        node.signal(Signal::CONT);
        eventually("the worker listens again", &listens).await;
    };
    futures::join!(freeze_amid(0), freeze_amid(3000));
}
