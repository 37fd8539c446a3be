//! One connection hangs, with no socket closed, while the others work.

use std::time::Duration;

use evenkeel::{Client, Job, JobState};
use evenkeel_core::engine::Session;
use evenkeel_testing::faults::Link;
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, Work, eventually};
use serde::{Deserialize, Serialize};

use crate::faults::kit::*;

#[tokio::test]
async fn a_hung_renewal_is_replaced_before_any_handler_must_stop() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let _node = through(&link, roomy(&fixture)).spawn();
    let id = start(&fixture, "acme", until("done")).await;

    let hung = link.hold_request(call::RENEW);
    sprung(&hung).await;
    leases_pass(&fixture, 1).await;
    fixture.journal.open("done");
    succeeds_in_one_run(&fixture, id).await;
}

/// The renewal has locked the worker's row, and its commit never comes.
#[tokio::test]
async fn a_renewal_that_hangs_before_its_commit_does_not_hold_up_rescue() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let _cut_off = through(&link, strict(&fixture)).spawn();
    let id = start(&fixture, "acme", until("done")).await;

    let hung = link.hold_request("commit\0");
    sprung(&hung).await;
    link.silence();
    let rescuer = steady(&fixture).spawn();
    assert_eq!(recorded(&fixture, id, 2, Event::Started).await.pid, rescuer.pid());
    assert_eq!(fixture.journal.peak("acme"), 1);
}

#[tokio::test]
async fn a_hung_claim_is_given_up_and_its_job_runs() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let id = enqueue(&fixture, "acme", Act::Nothing).await;
    let hung = link.hold_reply_to(call::CLAIM);
    let _node = through(&link, strict(&fixture)).spawn();

    sprung(&hung).await;
    succeeds_in_one_run(&fixture, id).await;
}

#[tokio::test]
async fn hung_upkeep_is_given_up_and_due_jobs_run() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let _node = through(&link, strict(&fixture)).spawn();
    let hung = link.hold_request(call::UPKEEP);
    sprung(&hung).await;

    let id = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).delay(Duration::from_millis(200)).await.unwrap();
    succeeds_in_one_run(&fixture, id).await;
}

#[tokio::test]
async fn a_hung_listener_is_replaced_and_what_it_missed_is_found() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let (hung, replacement) = (link.hold_request(call::LISTEN), link.hold_request(call::LISTEN));
    let _node = NodeSpec { poll_interval: Some(HOUR), ..through(&link, steady(&fixture)) }.spawn();
    sprung(&hung).await;

    sprung(&replacement).await;
    let missed = enqueue(&fixture, "acme", Act::Nothing).await;
    replacement.release();
    succeeds_in_one_run(&fixture, missed).await;
    a_round_passes(&fixture).await;
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "bulky", queue = "main")]
struct Bulky(#[job(group)] i64, String);

#[tokio::test]
async fn a_worker_that_freezes_amid_a_large_reply_holds_up_no_other() {
    const JOBS: i64 = 24;
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let megabyte = "x".repeat(1_000_000);
    fixture.client.enqueue_many((0..JOBS).map(|group| Bulky(group, megabyte.clone()))).await.unwrap();

    let reply = link.hold_reply_to(call::CLAIM);
    let spec = NodeSpec { url: named(&fixture, link.url()), slots: 32, ..roomy(&fixture) };
    let _frozen = spec.builder().handler(|_: Bulky| async {}).start().await.unwrap();
    sprung(&reply).await;
    link.silence();
    let is_stuck = async || !backends(&fixture, "wait_event = 'ClientWrite'").await.is_empty();
    eventually("the reply fills the socket", &is_stuck).await;

    let _other = steady(&fixture).builder().handler(|_: Bulky| async {}).start().await.unwrap();
    a_round_passes(&fixture).await;
    fixture.count_becomes(JOBS + 1, JobState::Succeeded).await;
    assert!(is_stuck().await);
}

#[tokio::test]
async fn a_timeout_that_keeps_running_out_grows_to_its_cap_until_a_call_works() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let client = Client::builder().url(link.url()).schema(fixture.client.schema()).build().unwrap();
    let mut session = Session::new(client, Duration::from_millis(50)).with_patience(Duration::from_millis(300));
    for timeouts in [&[50, 50, 100, 200, 300][..], &[50]] {
        link.silence();
        for timeout in timeouts {
            let error = session.require_compatible_schema().await.unwrap_err().to_string();
            assert!(error.ends_with(&format!("within {timeout}ms")), "{error}");
        }
        link.resume();
        eventually("a call works", async || session.require_compatible_schema().await.is_ok()).await;
    }
}
