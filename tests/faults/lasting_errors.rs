//! What waiting cannot cure ends a running worker, which says why.

use std::time::Duration;

use evenkeel::{ErrorKind, JobState};
use evenkeel_testing::Postgres;
use evenkeel_tests::{Act, Fixture, NodeSpec, within_patience};

use crate::faults::kit::*;

#[tokio::test]
async fn a_running_worker_stops_when_the_schema_becomes_too_new() {
    let fixture = Fixture::new().await;
    let worker = NodeSpec { poll_interval: Some(HOUR), ..steady(&fixture) }.builder().start().await.unwrap();
    a_round_passes(&fixture).await;
    let upgrade = "insert into evenkeel._migration (version, compatible_from)
        select max(version) + 1, max(version) + 1 from evenkeel._migration";
    fixture.execute(upgrade).await;

    let error = within_patience("the worker's end", worker.stopped()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Schema);
    assert!(error.to_string().contains("too new"), "{error}");
}

/// A fixture, and the URL of a role that has a worker's rights and no more.
async fn with_a_role(postgres: &Postgres) -> (Fixture, String) {
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    let rights = "create role app login;
        grant usage on schema evenkeel to app;
        grant execute on all routines in schema evenkeel to app;
        grant select, insert, update, delete on all tables in schema evenkeel to app;
        grant usage, select on all sequences in schema evenkeel to app";
    fixture.execute(rights).await;
    (fixture, format!("postgres://app@127.0.0.1:{}/postgres", postgres.port()))
}

#[tokio::test]
async fn a_running_worker_stops_when_it_loses_the_privilege_to_renew() {
    let postgres = Postgres::start();
    let (fixture, url) = with_a_role(&postgres).await;
    let lease = Some(Duration::from_secs(2));
    let worker = NodeSpec { url, lease, ..fixture.node() }.builder().start().await.unwrap();

    fixture.execute("revoke execute on routine evenkeel._renew_lease from public, app").await;
    let error = within_patience("the worker's end", worker.stopped()).await.unwrap_err();
    assert!(error.to_string().contains("permission denied"), "{error}");
}

#[tokio::test]
async fn a_running_worker_stops_when_it_loses_the_privilege_to_claim() {
    let postgres = Postgres::start();
    let (fixture, url) = with_a_role(&postgres).await;
    let worker = NodeSpec { url, ..steady(&fixture) }.builder().start().await.unwrap();
    a_round_passes(&fixture).await;

    // Renewals and upkeep go on working.
    fixture.execute("revoke execute on procedure evenkeel._exchange from public, app").await;
    // A claim from before the revoke may still be in flight, and can take only one of these.
    for _ in 0..2 {
        enqueue(&fixture, "acme", Act::Nothing).await;
    }
    let error = within_patience("the worker's end", worker.stopped()).await.unwrap_err();
    assert!(error.to_string().contains("permission denied"), "{error}");
    assert!(fixture.count(JobState::Ready).await >= 1);
}
