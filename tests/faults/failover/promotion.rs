//! Another server becomes the primary.

use std::time::Duration;

use evenkeel::{Fetched, JobState};
use evenkeel_testing::{Postgres, faults::Link};
use evenkeel_tests::{Act, Event, Fixture, QUEUE, Work, eventually};

use super::replication::{client, fixture_on, synchronous_standby_of, worker};
use crate::faults::kit::*;

/// A worker's timeouts are parts of its lease, so the default one only makes this take longer. This one leaves nearly 3 s
/// for a new connection after a renewal has timed out.
const SHORT_LEASE: Duration = Duration::from_secs(12);

fn both(first_url: &str, second: &Postgres) -> String {
    let (first, database) = first_url.rsplit_once('/').unwrap();
    format!("{first},127.0.0.1:{}/{database}", second.port())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_primary_that_falls_silent_interrupts_nothing_when_its_standby_is_promoted() {
    let primary = Postgres::start();
    let mut fixture = fixture_on(&primary).await;
    let standby = synchronous_standby_of(&primary, &fixture).await;
    let link = Link::to(primary.url());
    let client = client(&named(&fixture, &both(link.url(), &standby)));
    let _worker = worker(&fixture, &client).lease(SHORT_LEASE).start().await.unwrap();
    let id = start(&fixture, "acme", until("done")).await;
    drop(futures::try_join!(client.pool().get(), client.pool().get(), client.pool().get()).unwrap());
    let listens = "query like 'listen \"%'";
    eventually("the worker listens", async || !backends(&fixture, listens).await.is_empty()).await;

    link.silence();
    fixture.client = super::replication::client(standby.url());
    assert!(fixture.value::<bool>("select pg_promote()").await);

    leases_pass(&fixture, 1).await;
    assert!(records(&fixture, id, Event::Dropped).is_empty(), "the handler was stopped");
    fixture.journal.open("done");
    succeeds_in_one_run(&fixture, id).await;
    eventually("the worker listens again", async || !backends(&fixture, listens).await.is_empty()).await;
    let job = Work::of("acme", Act::Nothing);
    let delayed = client.enqueue(&job).delay(Duration::from_millis(50)).await.unwrap();
    succeeds_in_one_run(&fixture, delayed).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_and_a_producer_pass_over_a_first_host_that_is_a_standby() {
    let primary = Postgres::start();
    let fixture = fixture_on(&primary).await;
    let demoted = Postgres::builder().start_standby_of(&primary);
    let client = client(&both(demoted.url(), &primary));

    let id = client.enqueue(&Work::of("acme", Act::Nothing)).await.unwrap();
    let _worker = worker(&fixture, &client).start().await.unwrap();
    fixture.job_becomes(id, JobState::Succeeded).await;
}

#[tokio::test]
async fn progress_is_stored_although_its_connection_fails() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let client = evenkeel::Client::builder().url(link.url()).schema(fixture.client.schema()).build().unwrap();
    enqueue(&fixture, "acme", Act::Nothing).await;
    let Fetched::Jobs(jobs) = client.queue(QUEUE).fetch(1).await.unwrap() else { panic!("no job was fetched") };

    let lost = link.lose_reply_to("._store_progress(");
    jobs[0].set_progress("halfway").await.unwrap();
    sprung(&lost).await;
}
