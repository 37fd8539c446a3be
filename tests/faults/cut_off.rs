//! A worker that cannot renew its lease.

use evenkeel::JobState;
use evenkeel_testing::faults::Link;
use evenkeel_tests::{Act, Event, Fixture, NodeSpec};
use rustix::process::Signal;

use crate::faults::kit::*;

#[tokio::test]
async fn a_worker_on_a_silent_link_stops_its_handlers_before_another_starts_their_group() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let cut_off = through(&link, roomy(&fixture)).spawn();
    let id = start(&fixture, "acme", until("done")).await;
    let next = enqueue(&fixture, "acme", Act::Nothing).await;
    let mut rescuer = steady(&fixture).spawn();
    fixture.workers_become(2).await;

    link.silence();
    let restart = recorded(&fixture, id, 2, Event::Started).await;
    assert_eq!((restart.pid, restart.attempt), (rescuer.pid(), 1));
    assert_eq!(fixture.journal.peak("acme"), 1);

    // Its lease is dead for good, so it comes back as another worker.
    link.resume();
    fixture.workers_become(2).await;
    fixture.journal.open("done");
    succeeds_in_one_run(&fixture, next).await;
    rescuer.signal(Signal::TERM);
    assert!(rescuer.exited().await.success());
    let later = enqueue(&fixture, "acme", Act::Nothing).await;
    assert_eq!(recorded(&fixture, later, 1, Event::Ended).await.pid, cut_off.pid());
    assert_eq!(fixture.journal.peak("acme"), 1);
}

#[tokio::test]
async fn a_worker_whose_renewals_arrive_but_are_not_answered_stops_its_handlers() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let _node = through(&link, strict(&fixture)).spawn();
    let id = start(&fixture, "acme", until("done")).await;

    let replies: Vec<_> = (0..200).map(|_| link.hold_reply_to(call::RENEW)).collect();
    recorded(&fixture, id, 1, Event::Dropped).await;
    drop(replies);
    fixture.journal.open("done");
    succeeds_at_first_attempt(&fixture, id).await;
}

#[tokio::test]
async fn a_stop_that_is_reported_before_any_rescue_uses_no_attempt() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let _node = through(&link, strict(&fixture)).spawn();
    let id = start(&fixture, "acme", until("done")).await;

    let renewals = hold_every(&link, call::RENEW);
    recorded(&fixture, id, 1, Event::Dropped).await;
    leases_run_out(&fixture).await;
    drop(renewals);

    assert_eq!(recorded(&fixture, id, 2, Event::Started).await.attempt, 1);
    fixture.journal.open("done");
    succeeds_at_first_attempt(&fixture, id).await;
}

/// A network that heals delivers what it held, in any order.
#[tokio::test]
async fn upkeep_that_arrives_after_an_outage_does_not_rescue_its_own_workers_jobs() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let _node = NodeSpec { url: named(&fixture, link.url()), ..strict(&fixture) }.spawn();
    let id = start(&fixture, "acme", until("done")).await;

    let upkeep = hold_every(&link, call::UPKEEP);
    sprung(&upkeep[0]).await;
    let renewals = hold_every(&link, call::RENEW);
    recorded(&fixture, id, 1, Event::Dropped).await;
    leases_run_out(&fixture).await;
    deliver_late(&fixture, &upkeep[0]).await;
    drop((renewals, upkeep));

    fixture.journal.open("done");
    succeeds_at_first_attempt(&fixture, id).await;
}

#[tokio::test]
async fn blocking_work_still_holds_its_slot_when_its_worker_comes_back() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let _node = through(&link, strict(&fixture)).spawn();
    let blocked = start(&fixture, "acme", Act::Block("done".into())).await;
    let witness = start(&fixture, "witness", until("done")).await;
    let next = enqueue(&fixture, "acme", Act::Nothing).await;

    let renewals = hold_every(&link, call::RENEW);
    recorded(&fixture, witness, 1, Event::Dropped).await;
    drop(renewals);
    recorded(&fixture, witness, 2, Event::Started).await;
    a_round_passes(&fixture).await;

    fixture.journal.open("done");
    succeeds_at_first_attempt(&fixture, blocked).await;
    succeeds_at_first_attempt(&fixture, next).await;
    assert_eq!(fixture.journal.peak("acme"), 1);
}

#[tokio::test]
async fn a_kind_that_keeps_running_outlasts_the_lease_and_its_result_counts() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let _worker = through(&link, strict(&fixture)).builder().handler(persistent).start().await.unwrap();
    let id = fixture.client.enqueue(&Persistent(until("done"))).await.unwrap();
    recorded(&fixture, id, 1, Event::Started).await;
    let ordinary = start(&fixture, "acme", until("done")).await;

    let renewals = hold_every(&link, call::RENEW);
    recorded(&fixture, ordinary, 1, Event::Dropped).await;
    leases_run_out(&fixture).await;
    fixture.journal.open("done");
    recorded(&fixture, id, 1, Event::Ended).await;
    drop(renewals);
    succeeds_in_one_run(&fixture, id).await;
}

#[tokio::test]
async fn a_kind_that_keeps_running_can_be_cancelled_after_an_outage() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let _worker = through(&link, strict(&fixture)).builder().handler(persistent).start().await.unwrap();
    let id = fixture.client.enqueue(&Persistent(until("never"))).await.unwrap();
    recorded(&fixture, id, 1, Event::Started).await;

    let renewals = hold_every(&link, call::RENEW);
    leases_run_out(&fixture).await;
    fixture.client.job(id).cancel().await.unwrap();
    drop(renewals);
    fixture.job_becomes(id, JobState::Cancelled).await;
    assert_eq!(records(&fixture, id, Event::Dropped).len(), 1);
}

#[tokio::test]
async fn a_worker_may_end_its_process_before_blocking_work_outlives_the_lease() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let spec = NodeSpec { exit_when_cut_off: true, ..through(&link, roomy(&fixture)) };
    let mut cut_off = spec.spawn();
    let id = start(&fixture, "acme", Act::Block("done".into())).await;
    let rescuer = steady(&fixture).spawn();
    fixture.workers_become(2).await;

    link.silence();
    tokio::select! {
        biased;
        status = cut_off.exited() => assert_eq!(status.code(), Some(1)),
        restart = recorded(&fixture, id, 2, Event::Started) => panic!("{restart:?} came beside the first run"),
    }
    assert_eq!(recorded(&fixture, id, 2, Event::Started).await.pid, rescuer.pid());
}

#[tokio::test]
async fn a_worker_that_may_end_its_process_does_not_when_its_handlers_stop() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let spec = NodeSpec { exit_when_cut_off: true, ..through(&link, roomy(&fixture)) };
    let node = spec.spawn();
    let id = start(&fixture, "acme", until("done")).await;

    let renewals = hold_every(&link, call::RENEW);
    leases_run_out(&fixture).await;
    drop(renewals);
    assert_eq!(recorded(&fixture, id, 2, Event::Started).await.pid, node.pid());
}
