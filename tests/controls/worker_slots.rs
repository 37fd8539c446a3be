//! A worker's own limits: a queue's share of its slots, and one group's.

use evenkeel::JobState;
use evenkeel_tests::scene::{add, add_held, all_succeed, finish, let_a_claim_pass, started, unpolled};
use evenkeel_tests::{Act, Declared, Elsewhere, Event, Fixture, NodeSpec, Work};

use crate::controls::common::{assert_untouched, declaring, spawn};

fn with_group_slots(fixture: &Fixture, slots: usize) -> NodeSpec {
    declaring(fixture, Declared { group_slots: Some(slots), ..Declared::default() })
}

/// No job went back to waiting, which would have moved its `run_at`.
async fn assert_none_was_put_back(fixture: &Fixture) {
    let moved = "select count(*) from evenkeel.jobs where group_key is not null and run_at <> created_at";
    assert_eq!(fixture.value::<i64>(moved).await, 0);
}

#[tokio::test]
async fn a_queue_takes_only_its_share_of_each_workers_slots() {
    let fixture = Fixture::new().await;
    let spec = declaring(&fixture, Declared { slots: Some(2), ..Declared::default() });
    let nodes = spawn(&fixture, 2, NodeSpec { kinds: vec!["work".into(), "elsewhere".into()], ..spec }).await;
    let acts = (0..60).map(|n| if n < 8 { Act::Await("go".into()) } else { Act::Sleep(n % 4) });
    let ids = fixture.client.enqueue_many(acts.map(|act| Work::of("acme", act))).await.unwrap();
    for &id in &ids[..4] {
        started(&fixture, id).await;
    }

    let others = fixture.client.enqueue_many(vec![Elsewhere(None, Act::Await("go".into())); 4]).await.unwrap();
    for &id in &others {
        started(&fixture, id).await;
    }
    assert_untouched(&fixture, &ids[4..]).await;
    fixture.journal.open("go");
    all_succeed(&fixture, &ids).await;
    for node in &nodes {
        assert_eq!(fixture.journal.peak_of(|record| record.pid == node.pid() && record.kind == "work"), 2);
    }
    assert_none_was_put_back(&fixture).await;
}

#[tokio::test]
async fn a_group_takes_only_its_share_of_each_workers_slots() {
    let fixture = Fixture::new().await;
    let nodes = spawn(&fixture, 3, with_group_slots(&fixture, 2)).await;
    let acts = (0..60).map(|n| if n < 12 { Act::Await("go".into()) } else { Act::Sleep(n % 4) });
    let ids = fixture.client.enqueue_many(acts.map(|act| Work::of("acme", act))).await.unwrap();
    for &id in &ids[..6] {
        started(&fixture, id).await;
    }

    all_succeed(&fixture, &add(&fixture, "birch", 10).await).await;
    assert_untouched(&fixture, &ids[6..]).await;
    fixture.journal.open("go");
    all_succeed(&fixture, &ids).await;
    for node in &nodes {
        assert_eq!(fixture.journal.peak_of(|record| record.pid == node.pid() && ids.contains(&record.id)), 2);
    }
    assert_none_was_put_back(&fixture).await;
}

#[tokio::test]
async fn group_slots_leave_jobs_without_a_group_alone() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many(vec![Work(None, Act::Await("go".into())); 4]).await.unwrap();
    let _node = with_group_slots(&fixture, 1).spawn();
    fixture.journal.wait_for(4, Event::Started).await;
    assert_eq!(fixture.count(JobState::Running).await, 4);
}

#[tokio::test]
async fn group_slots_bind_only_the_worker_that_has_them_and_the_groups_limit_still_holds() {
    let fixture = Fixture::new().await;
    let declared = Declared { group_slots: Some(1), group_concurrency: Some(3), ..Declared::default() };
    let modest = spawn(&fixture, 1, declaring(&fixture, declared)).await;
    let ids = add_held(&fixture, "acme", 4).await;
    assert_eq!(started(&fixture, ids[0]).await.pid, modest[0].pid());
    let_a_claim_pass(&fixture).await;
    assert_untouched(&fixture, &ids[1..]).await;

    let plain = spawn(&fixture, 1, unpolled(&fixture)).await;
    for &id in &ids[1..3] {
        assert_eq!(started(&fixture, id).await.pid, plain[0].pid());
    }
    assert_untouched(&fixture, &ids[3..]).await;
    finish(&fixture, ids[0]).await;
    started(&fixture, ids[3]).await;
    assert_eq!(fixture.journal.peak("acme"), 3);
}
