//! Pausing a queue or a group.

use std::time::Duration;

use evenkeel::Outcome;
use evenkeel_tests::scene::{
    add, add_held, all_succeed, assert_empty, finish, hold_queue, ids, queue, started, take, unpolled,
};
use evenkeel_tests::{Act, Elsewhere, Fixture, NodeSpec, Other, Work};

use crate::controls::common::{assert_untouched, let_a_worker_try, serving, spawn};

#[tokio::test]
async fn a_paused_queue_starts_nothing_until_it_is_resumed_and_other_queues_go_on() {
    let fixture = Fixture::new().await;
    let _nodes = spawn(&fixture, 2, serving(&fixture, &["work", "elsewhere"])).await;
    let running = add_held(&fixture, "acme", 1).await[0];
    started(&fixture, running).await;

    queue(&fixture).pause().await.unwrap();
    let mut ids = add(&fixture, "acme", 10).await;
    ids.push(fixture.client.enqueue(&Work(None, Act::Nothing)).await.unwrap());
    finish(&fixture, running).await;
    let_a_worker_try(&fixture).await;
    all_succeed(&fixture, &[fixture.client.enqueue(&Elsewhere(None, Act::Nothing)).await.unwrap()]).await;
    assert_empty(queue(&fixture).fetch(1).await.unwrap());
    assert_untouched(&fixture, &ids).await;

    queue(&fixture).resume().await.unwrap();
    all_succeed(&fixture, &ids).await;
}

#[tokio::test]
async fn a_paused_group_holds_no_slot_and_starts_at_once_on_workers_of_each_kind_when_resumed() {
    let fixture = Fixture::new().await;
    let _work = spawn(&fixture, 1, NodeSpec { slots: 1, ..unpolled(&fixture) }).await;
    let _other = spawn(&fixture, 1, serving(&fixture, &["other"])).await;
    let acme = queue(&fixture).group("acme");
    acme.pause().await.unwrap();
    let mut ids = add(&fixture, "acme", 5).await;
    ids.push(fixture.client.enqueue(&Other(Some("acme".into()), Act::Nothing)).await.unwrap());
    // This one parks the jobs.
    acme.pause().await.unwrap();
    ids.extend(add(&fixture, "acme", 2).await);

    all_succeed(&fixture, &add(&fixture, "birch", 5).await).await;
    assert_untouched(&fixture, &ids).await;
    acme.resume().await.unwrap();
    all_succeed(&fixture, &ids).await;
}

#[tokio::test]
async fn a_pause_waits_for_a_claim_in_flight_and_nothing_is_claimed_after_it() {
    for whole_queue in [false, true] {
        let fixture = Fixture::new().await;
        add(&fixture, "acme", 2).await;
        let mut connection = fixture.connection().await;
        let claim = hold_queue(&fixture, &mut connection).await;
        let queue = queue(&fixture);
        let pause = async { if whole_queue { queue.pause().await } else { queue.group("acme").pause().await } };
        let commit = async {
            fixture.queue_lock_is_awaited().await;
            claim.commit().await.unwrap();
        };
        tokio::join!(pause, commit).0.unwrap();
        assert_empty(queue.fetch(1).await.unwrap());
    }
}

#[tokio::test]
async fn a_retry_that_falls_due_in_a_paused_group_waits() {
    let fixture = Fixture::new().await;
    let added = add(&fixture, "acme", 1).await;
    let fetched = take(&queue(&fixture), 1).await;
    queue(&fixture).group("acme").pause().await.unwrap();
    fetched[0].finish(Outcome::retry_after(Duration::ZERO, "again")).await.unwrap();
    assert_empty(queue(&fixture).fetch(1).await.unwrap());
    queue(&fixture).group("acme").resume().await.unwrap();
    assert_eq!(ids(&take(&queue(&fixture), 1).await), added);
}
