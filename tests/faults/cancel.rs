//! Cancelling a job from a process other than the one that would run it.

use evenkeel::{Cancellation, Client, JobId, JobState};
use evenkeel_testing::faults::Link;
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, Work, eventually};

use crate::faults::kit::*;

async fn cancel(client: &Client, id: JobId) -> Cancellation {
    client.job(id).cancel().await.unwrap()
}

async fn jobs_are_cancelled_in_every_state(fixture: &Fixture) {
    let running = start(fixture, "acme", until("never")).await;
    let ready = enqueue(fixture, "acme", Act::Nothing).await;
    let scheduled = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).delay(HOUR).await.unwrap();
    let next = enqueue(fixture, "acme", Act::Nothing).await;
    let bystander = start(fixture, "globex", until("done")).await;

    for waiting in [scheduled, ready] {
        assert_eq!(cancel(&fixture.client, waiting).await, Cancellation::Cancelled);
    }
    assert_eq!(cancel(&fixture.client, running).await, Cancellation::Stopping);
    succeeds_in_one_run(fixture, next).await;
    assert_eq!(fixture.journal.peak("acme"), 1);

    for (id, starts) in [(scheduled, 0), (ready, 0), (running, 1)] {
        let job = fixture.job(id).await;
        assert_eq!((job.state(), job.failures().len()), (JobState::Cancelled, 0));
        assert_eq!(records(fixture, id, Event::Started).len(), starts);
        assert_eq!(cancel(&fixture.client, id).await, Cancellation::AlreadyFinished);
    }
    fixture.journal.open("done");
    succeeds_in_one_run(fixture, bystander).await;
    assert_eq!(cancel(&fixture.client, bystander).await, Cancellation::AlreadyFinished);
    assert_eq!(fixture.client.job(i64::MAX).cancel().await.unwrap(), Cancellation::NotFound);
}

#[tokio::test]
async fn a_cancel_reaches_a_worker_that_only_listens() {
    let fixture = Fixture::new().await;
    let _node = NodeSpec { poll_interval: Some(HOUR), ..steady(&fixture) }.spawn();
    jobs_are_cancelled_in_every_state(&fixture).await;
}

#[tokio::test]
async fn a_cancel_reaches_a_worker_that_only_polls() {
    let fixture = Fixture::new().await;
    // It shares nothing with the fixture's client but the database.
    let spec = NodeSpec { url: named(&fixture, &fixture.url), ..steady(&fixture) };
    let _worker = spec.builder().listen(false).start().await.unwrap();
    jobs_are_cancelled_in_every_state(&fixture).await;
    assert_eq!(backends(&fixture, "query like 'listen%'").await, [0; 0]);
}

#[tokio::test]
async fn a_cancel_that_comes_while_the_listener_is_away_is_found_on_its_return() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let _node = NodeSpec { poll_interval: Some(HOUR), ..through(&link, steady(&fixture)) }.spawn();
    let id = start(&fixture, "acme", until("never")).await;

    let listening = hold_every(&link, call::LISTEN);
    link.sever();
    sprung(&listening[0]).await;
    assert_eq!(cancel(&fixture.client, id).await, Cancellation::Stopping);
    drop(listening);
    fixture.job_becomes(id, JobState::Cancelled).await;
}

#[tokio::test]
async fn a_cancel_that_overtakes_the_claims_reply_still_stops_the_job() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let spec = NodeSpec { url: named(&fixture, link.url()), poll_interval: Some(HOUR), ..steady(&fixture) };
    let _node = spec.spawn();
    eventually("the worker listens", async || !backends(&fixture, "query like 'listen%'").await.is_empty()).await;
    let witness = start(&fixture, "witness", until("never")).await;

    link.silence();
    let reply = link.hold_reply_to(call::CLAIM);
    let id = enqueue(&fixture, "acme", until("never")).await;
    link.resume();
    fixture.job_becomes(id, JobState::Running).await;
    for id in [id, witness] {
        assert_eq!(cancel(&fixture.client, id).await, Cancellation::Stopping);
    }
    // By now the worker has heard of both cancels, but not of the job.
    recorded(&fixture, witness, 1, Event::Dropped).await;
    reply.release();
    fixture.job_becomes(id, JobState::Cancelled).await;
}

#[tokio::test]
async fn a_cancelled_job_that_is_retried_is_not_stopped_by_the_old_cancel() {
    let fixture = Fixture::new().await;
    let _node = steady(&fixture).spawn();
    let id = start(&fixture, "acme", until("done")).await;
    cancel(&fixture.client, id).await;
    fixture.job_becomes(id, JobState::Cancelled).await;

    assert!(fixture.client.job(id).retry().await.unwrap());
    recorded(&fixture, id, 2, Event::Started).await;
    let witness = start(&fixture, "witness", until("never")).await;
    cancel(&fixture.client, witness).await;
    fixture.job_becomes(witness, JobState::Cancelled).await;
    fixture.journal.open("done");
    succeeds_at_first_attempt(&fixture, id).await;
}
