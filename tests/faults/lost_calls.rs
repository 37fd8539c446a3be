//! Calls whose replies are lost or late, and calls that are themselves late.

use evenkeel::{JobId, JobState, NewJob};
use evenkeel_testing::faults::Link;
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, Work, within_patience};

use crate::faults::kit::*;

/// The token of the claim under which the database has the job running, if it has.
async fn claim_of(fixture: &Fixture, id: JobId) -> Option<i64> {
    fixture.value(&format!("select max(claim) from evenkeel._running where id = {id}")).await
}

#[tokio::test]
async fn a_claim_whose_reply_is_lost_is_handed_back_and_no_other() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let _node = through(&link, steady(&fixture)).spawn();
    let bystander = start(&fixture, "globex", until("done")).await;

    // The silence keeps the trapped claim from coming before the job.
    link.silence();
    let lost = link.lose_reply_to(call::CLAIM);
    let id = enqueue(&fixture, "acme", Act::Nothing).await;
    link.resume();
    sprung(&lost).await;

    succeeds_in_one_run(&fixture, id).await;
    assert_eq!(claim_of(&fixture, bystander).await, Some(recorded(&fixture, bystander, 1, Event::Started).await.claim));
    fixture.journal.open("done");
    succeeds_in_one_run(&fixture, bystander).await;
}

#[tokio::test]
async fn a_hand_back_that_is_itself_lost_is_sent_again() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let id = enqueue(&fixture, "acme", Act::Nothing).await;
    let _lost = link.lose_reply_to(call::CLAIM);
    let hand_back = link.hold_request(call::HAND_BACK);
    let _node = through(&link, steady(&fixture)).spawn();

    sprung(&hand_back).await;
    assert_eq!(fixture.job(id).await.state(), JobState::Running);
    link.sever();
    succeeds_in_one_run(&fixture, id).await;
}

#[tokio::test]
async fn a_job_whose_completion_gets_no_reply_does_not_run_again() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let first = enqueue(&fixture, "acme", Act::Nothing).await;
    // The call that completes the first also claims this one.
    let second = enqueue(&fixture, "acme", Act::Nothing).await;
    let lost = link.lose_reply_to(call::SUCCESS);
    let worker = through(&link, steady(&fixture)).builder().start().await.unwrap();

    sprung(&lost).await;
    succeeds_in_one_run(&fixture, second).await;
    within_patience("the shutdown", worker.shutdown()).await.unwrap();
    succeeds_in_one_run(&fixture, first).await;
}

#[tokio::test]
async fn a_completion_that_never_arrives_is_sent_again() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let completion = link.hold_request(call::SUCCESS);
    let id = enqueue(&fixture, "acme", Act::Nothing).await;
    let _node = through(&link, steady(&fixture)).spawn();

    sprung(&completion).await;
    link.sever();
    succeeds_in_one_run(&fixture, id).await;
}

#[tokio::test]
async fn a_failure_that_is_reported_twice_counts_once() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let lost = link.lose_reply_to("told to fail");
    let id = fixture.client.enqueue(&Work::of("acme", Act::Fail)).max_attempts(2).await.unwrap();
    let _node = through(&link, steady(&fixture)).spawn();

    sprung(&lost).await;
    let job = fixture.job_becomes(id, JobState::Dead).await;
    assert_eq!(job.failures().iter().map(|failure| failure.attempt()).collect::<Vec<_>>(), [1, 2]);
    assert_eq!(records(&fixture, id, Event::Started).len(), 2);
}

#[tokio::test]
async fn a_claim_that_arrives_after_it_was_abandoned_takes_nothing() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let first = enqueue(&fixture, "acme", until("done")).await;
    let second = enqueue(&fixture, "globex", Act::Nothing).await;
    link.lose_cancels();
    let late = link.hold_request(call::CLAIM);
    let hand_back = link.hold_reply_to(call::HAND_BACK);
    let spec = NodeSpec { url: named(&fixture, link.url()), slots: 1, ..roomy(&fixture) };
    let _node = spec.spawn();
    sprung(&hand_back).await;
    hand_back.release();
    recorded(&fixture, first, 1, Event::Started).await;

    deliver_late(&fixture, &late).await;
    assert_eq!(fixture.job(second).await.state(), JobState::Ready);

    fixture.journal.open("done");
    succeeds_in_one_run(&fixture, first).await;
    succeeds_in_one_run(&fixture, second).await;
}

#[tokio::test]
async fn a_claim_that_commits_after_its_timeout_is_handed_back_and_no_other() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let _node = through(&link, roomy(&fixture)).spawn();
    let bystander = start(&fixture, "globex", until("done")).await;

    link.lose_cancels();
    let (claims, hand_backs) = (hold_every(&link, call::CLAIM), hold_every(&link, call::HAND_BACK));
    // This job cannot start, but it causes a claim. Once that is caught, no earlier one is left to take the next job.
    enqueue(&fixture, "globex", Act::Nothing).await;
    sprung(&claims[0]).await;
    let id = enqueue(&fixture, "acme", Act::Nothing).await;
    sprung(&hand_backs[0]).await;
    claims[0].release();
    fixture.job_becomes(id, JobState::Running).await;
    assert!(records(&fixture, id, Event::Started).is_empty());
    drop((hand_backs, claims));

    succeeds_in_one_run(&fixture, id).await;
    fixture.journal.open("done");
    succeeds_in_one_run(&fixture, bystander).await;
}

#[tokio::test]
async fn a_reply_that_arrives_after_the_workers_own_stop_starts_nothing() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let spec = through(&link, roomy(&fixture));
    let _worker = spec.builder().handler(persistent).start().await.unwrap();
    let witness = start(&fixture, "witness", until("never")).await;

    // By the second try at renewal, the worker's stop is nearer than a new claim's timeout.
    let renewals = hold_every(&link, call::RENEW);
    sprung(&renewals[1]).await;
    let reply = link.hold_reply_to(call::CLAIM);
    let ordinary = Work::of("acme", Act::Nothing);
    let jobs = [NewJob::new(&ordinary), NewJob::new(&Persistent(Act::Nothing))];
    let ids = fixture.client.enqueue_many(jobs).await.unwrap();
    recorded(&fixture, witness, 1, Event::Dropped).await;
    let late_claim = claim_of(&fixture, ids[0]).await;
    reply.release();
    leases_run_out(&fixture).await;
    drop(renewals);

    for id in ids {
        succeeds_in_one_run(&fixture, id).await;
        assert_ne!(Some(recorded(&fixture, id, 1, Event::Started).await.claim), late_claim);
    }
}

#[tokio::test]
async fn a_reply_that_arrives_during_shutdown_starts_nothing() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let id = enqueue(&fixture, "acme", Act::Nothing).await;
    let reply = link.hold_reply_to(call::CLAIM);
    let worker = through(&link, steady(&fixture)).builder().start().await.unwrap();
    sprung(&reply).await;

    let both = async { tokio::join!(biased; worker.shutdown(), async { reply.release() }).0 };
    within_patience("the shutdown", both).await.unwrap();
    let job = fixture.job(id).await;
    assert_eq!((job.state(), job.attempt()), (JobState::Ready, 0));
    assert!(fixture.journal.records().is_empty());
}

#[tokio::test]
async fn a_worker_that_leaves_hands_back_the_claim_that_it_never_heard_of() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let id = enqueue(&fixture, "acme", Act::Nothing).await;
    let reply = link.hold_reply_to(call::CLAIM);
    let _hand_backs = hold_every(&link, call::HAND_BACK);
    let worker = through(&link, steady(&fixture)).builder().start().await.unwrap();
    sprung(&reply).await;

    let both = async { tokio::join!(biased; worker.shutdown(), async { link.sever() }).0 };
    within_patience("the shutdown", both).await.unwrap();
    let job = fixture.job(id).await;
    assert_eq!((job.state(), job.attempt()), (JobState::Ready, 0));
}
