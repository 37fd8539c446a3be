//! The slots that only a group with nothing running may have.

use std::time::Duration;

use evenkeel::{ErrorKind, JobState};
use evenkeel_tests::{
    Act, Elsewhere, Event, Fixture, NodeSpec, Work, monotonic,
    scene::{add_held, finish, held, queue, started, unpolled},
};

use super::measure::{of, until_ended};

/// Three groups, whose jobs run until they are let go, on a worker with 16 slots.
async fn flooded(fixture: &Fixture) -> NodeSpec {
    for group in ["a", "b", "c"] {
        add_held(fixture, group, 20).await;
    }
    NodeSpec { slots: 16, ..fixture.node() }
}

/// Runs a job of a quiet group, and returns how long after its enqueue it started.
async fn run_quiet_job(fixture: &Fixture) -> Duration {
    let id = fixture.client.enqueue(&Work::of("quiet", Act::Sleep(50))).await.unwrap();
    let enqueued_at = monotonic();
    fixture.job_becomes(id, JobState::Succeeded).await;
    started(fixture, id).await.at.saturating_sub(enqueued_at)
}

fn peak_of_floods(fixture: &Fixture) -> usize {
    fixture.journal.peak_of(|record| record.kind == "work" && !of("quiet")(record))
}

#[tokio::test]
async fn a_quiet_group_starts_at_once_beside_floods_that_keep_coming() {
    let fixture = Fixture::new().await;
    let _node = NodeSpec { poll_interval: Some(Duration::from_millis(20)), ..flooded(&fixture).await }.spawn();
    fixture.journal.wait_for(15, Event::Started).await;

    let mut waits = Vec::new();
    for _ in 0..7 {
        for _ in 0..15 {
            add_held(&fixture, "a", 1).await;
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        waits.push(run_quiet_job(&fixture).await);
    }
    waits.sort();
    assert!(waits[3] < Duration::from_millis(100), "{waits:?}");
    assert_eq!(peak_of_floods(&fixture), 15);
}

#[tokio::test]
async fn a_slot_that_a_flood_frees_replaces_headroom_that_is_in_use() {
    let fixture = Fixture::new().await;
    let _node = flooded(&fixture).await.spawn();
    let first = fixture.journal.wait_for(15, Event::Started).await[0].id;
    started(&fixture, add_held(&fixture, "newcomer", 1).await[0]).await;

    finish(&fixture, first).await;
    run_quiet_job(&fixture).await;
    assert_eq!(fixture.count(JobState::Running).await, 15);
}

#[tokio::test]
async fn room_that_a_worker_frees_in_its_headroom_goes_to_another_without_a_poll() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(2).await.unwrap();
    let flood = add_held(&fixture, "flood", 3).await;
    let _full = NodeSpec { slots: 3, headroom: Some(1), ..unpolled(&fixture) }.spawn();
    started(&fixture, flood[1]).await;
    started(&fixture, add_held(&fixture, "newcomer", 1).await[0]).await;
    let _idle = unpolled(&fixture).spawn();
    // Only the second worker has a slot for this, so that has made its first claims.
    run_quiet_job(&fixture).await;

    finish(&fixture, flood[0]).await;
    started(&fixture, flood[2]).await;
}

#[tokio::test]
async fn a_quiet_group_starts_beside_floods_in_two_queues() {
    let fixture = Fixture::new().await;
    let _node = NodeSpec { kinds: vec!["work".into(), "elsewhere".into()], ..flooded(&fixture).await }.spawn();
    fixture.journal.wait_for(15, Event::Started).await;
    fixture.client.enqueue_many(vec![Elsewhere(Some("short".into()), Act::Sleep(5)); 20]).await.unwrap();

    until_ended(&fixture, 1, of("short")).await;
    run_quiet_job(&fixture).await;
    assert_eq!(peak_of_floods(&fixture), 15);
}

#[tokio::test]
async fn a_worker_with_only_headroom_free_claims_no_more_often_than_it_polls() {
    let fixture = Fixture::new().await;
    let _node = flooded(&fixture).await.spawn();
    fixture.journal.wait_for(15, Event::Started).await;

    // A job's row tells the number of the call that claimed it.
    let mut calls = Vec::new();
    let from = monotonic();
    for pause in [Duration::ZERO, Duration::from_secs(1)] {
        tokio::time::sleep(pause).await;
        let id = add_held(&fixture, "quiet", 1).await[0];
        started(&fixture, id).await;
        calls.push(fixture.value::<i64>(&format!("select call_number from evenkeel._running where id = {id}")).await);
        finish(&fixture, id).await;
    }
    let polls = (monotonic() - from).as_secs().cast_signed() + 1;
    assert!(calls[1] - calls[0] <= polls + 8, "{calls:?} with {polls} polls");
}

#[tokio::test]
async fn one_slot_in_sixteen_is_headroom_unless_it_is_set() {
    for (slots, headroom, taken) in [(7, None, 7), (8, None, 7), (17, None, 15), (16, Some(0), 16), (4, Some(2), 2)] {
        let fixture = Fixture::new().await;
        add_held(&fixture, "flood", 20).await;
        let worker = NodeSpec { slots, ..fixture.node() }.builder();
        let worker = headroom.into_iter().fold(worker, |worker, slots| worker.headroom(slots));
        let _worker = worker.start().await.unwrap();

        fixture.journal.wait_for(taken, Event::Started).await;
        if taken < slots {
            run_quiet_job(&fixture).await;
        }
        assert_eq!(peak_of_floods(&fixture), taken, "of {slots} slots");
    }
}

#[tokio::test]
async fn jobs_without_a_group_may_take_every_slot() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many((0..20).map(|_| Work(None, held()))).await.unwrap();
    let _node = NodeSpec { slots: 16, ..fixture.node() }.spawn();

    let first = fixture.journal.wait_for(16, Event::Started).await[0].id;
    finish(&fixture, first).await;
    fixture.journal.wait_for(17, Event::Started).await;
}

#[tokio::test]
async fn more_headroom_than_slots_is_refused() {
    let error = Fixture::new().await.node().builder().headroom(5).start().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(error.to_string().contains("the headroom is 5, and must be from 0 to 4"), "{error}");
}
