//! A worker that starts before its database, or is not let in.

use std::net::Ipv4Addr;

use evenkeel::{ErrorKind, Worker};
use evenkeel_testing::{Postgres, faults::Link};
use evenkeel_tests::{Act, Fixture, NodeSpec, within_patience};

use crate::faults::kit::*;

async fn probed(spec: &NodeSpec) -> Worker {
    within_patience("the start", spec.builder().metrics_addr((Ipv4Addr::LOCALHOST, 0).into()).start()).await.unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_that_starts_before_its_database_waits_and_is_not_ready() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    let id = enqueue(&fixture, "acme", Act::Nothing).await;
    postgres.stop();

    let worker = probed(&steady(&fixture)).await;
    assert_eq!((http_status(&worker, "/readyz").await, http_status(&worker, "/healthz").await), (503, 200));
    let impatient = probed(&steady(&fixture)).await;
    within_patience("a shutdown while waiting", impatient.shutdown()).await.unwrap();

    postgres.restart();
    drop(fixture.client.pool().retain(|_, _| false));
    readiness_becomes(&worker, 200).await;
    succeeds_in_one_run(&fixture, id).await;
}

#[tokio::test]
async fn a_worker_whose_first_lease_gets_no_reply_takes_another() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let lost = link.lose_reply_to("._begin_lease(");
    let worker = probed(&through(&link, steady(&fixture))).await;

    sprung(&lost).await;
    readiness_becomes(&worker, 200).await;
    a_round_passes(&fixture).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn wrong_credentials_fail_at_the_start_or_as_soon_as_the_database_is_up() {
    let hba = ["host all postgres 127.0.0.1/32 trust", "host all all 127.0.0.1/32 scram-sha-256"];
    let postgres = Postgres::builder().hba(hba).start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    fixture.execute("create role app login password 'right'").await;
    let spec = NodeSpec { url: postgres.url().replace("postgres@", "app:mistaken@"), ..steady(&fixture) };

    let at_start = within_patience("the refusal", spec.builder().start()).await.unwrap_err();
    postgres.stop();
    let waiting = probed(&spec).await;
    postgres.restart();
    let later = within_patience("the refusal", waiting.stopped()).await.unwrap_err();

    for error in [at_start, later] {
        assert_eq!(error.kind(), ErrorKind::Refused, "{error}");
        assert!(error.to_string().contains("password") && !error.to_string().contains("mistaken"), "{error}");
    }
}
