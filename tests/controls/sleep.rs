//! A held group sleeps, out of the claim's way. Nothing else about its jobs changes.

use evenkeel::{JobState, NewJob};
use evenkeel_tests::scene::{
    add, all_succeed, assert_empty, awake, groups, ids, queue, take, turns, unpolled, with_equal_jobs,
};
use evenkeel_tests::{Act, Event, NodeSpec, Other, Work, eventually};

use crate::controls::common::{add_crowd, assign_crowd, only, spawn};

#[tokio::test]
async fn priority_and_age_hold_across_a_sleep_and_across_kinds() {
    for want in [1, 2] {
        let fixture = with_equal_jobs().await;
        let acme = queue(&fixture).group("acme");
        let work = |priority| NewJob::new(&Work::of("acme", Act::Nothing)).priority(priority);
        let other = |priority| NewJob::new(&Other(Some("acme".into()), Act::Nothing)).priority(priority);
        let early = fixture.client.enqueue_many([work(0), other(5), work(5), work(-1)]).await.unwrap();
        acme.pause().await.unwrap();
        assert_empty(queue(&fixture).fetch(1).await.unwrap());
        assert_eq!(awake(&fixture).await, 0);
        let late = fixture.client.enqueue_many([work(9), other(0), work(5), work(0)]).await.unwrap();
        acme.resume().await.unwrap();

        let mut order = Vec::new();
        for _ in 0..8 / want {
            order.extend(ids(&take(&queue(&fixture), want).await));
        }
        assert_eq!(order, [late[0], early[1], early[2], late[2], early[0], late[1], late[3], early[3]]);
    }
}

#[tokio::test]
async fn a_group_that_has_slept_takes_its_turns_like_any_other() {
    let fixture = with_equal_jobs().await;
    for group in ["a", "b", "c"] {
        add(&fixture, group, 4).await;
    }
    queue(&fixture).group("b").pause().await.unwrap();
    assert_eq!(turns(&fixture, 3).await, "aca");
    queue(&fixture).group("b").resume().await.unwrap();
    // It wakes at the present, ahead of the round.
    assert_eq!(turns(&fixture, 9).await, "bbcabcabc");
}

#[tokio::test]
async fn a_sleeping_groups_job_is_ready_and_can_be_cancelled_and_retried() {
    let fixture = with_equal_jobs().await;
    let added = add(&fixture, "acme", 3).await;
    queue(&fixture).group("acme").pause().await.unwrap();
    assert_empty(queue(&fixture).fetch(9).await.unwrap());
    assert_eq!((awake(&fixture).await, fixture.count(JobState::Ready).await), (0, 3));
    for &id in &added[..2] {
        fixture.client.job(id).cancel().await.unwrap();
    }
    assert!(fixture.client.job(added[0]).retry().await.unwrap());
    assert_empty(queue(&fixture).fetch(9).await.unwrap());

    queue(&fixture).group("acme").resume().await.unwrap();
    assert_eq!(ids(&take(&queue(&fixture), 9).await), [added[0], added[2]]);
}

#[tokio::test]
async fn going_to_sleep_waits_for_no_locked_job_and_loses_none() {
    let fixture = with_equal_jobs().await;
    let added = add(&fixture, "acme", 3).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let lock = format!("select from evenkeel._ready where id = {} for update", added[1]);
    transaction.batch_execute(&fixture.sql(&lock)).await.unwrap();
    queue(&fixture).group("acme").pause().await.unwrap();
    assert_empty(queue(&fixture).fetch(9).await.unwrap());
    transaction.rollback().await.unwrap();
    queue(&fixture).group("acme").resume().await.unwrap();
    assert_eq!(ids(&take(&queue(&fixture), 9).await), added);
}

#[tokio::test]
async fn a_throttled_crowd_sleeps_while_workers_serve_others_and_all_of_it_runs_when_it_is_freed() {
    const CROWD: usize = 300;
    let fixture = with_equal_jobs().await;
    queue(&fixture).tier("trial").set_rate(only(1)).await.unwrap();
    assign_crowd(&fixture, "crowd", CROWD, "trial").await;
    let _nodes = spawn(&fixture, 2, NodeSpec { slots: 32, ..unpolled(&fixture) }).await;
    let of_crowd = || fixture.journal.all(Event::Ended).into_iter().filter(|record| record.group > Some("c".into()));
    add_crowd(&fixture, "crowd", CROWD, 3).await;
    eventually("one job of each group", async || of_crowd().count() >= CROWD).await;

    all_succeed(&fixture, &add(&fixture, "acme", 50).await).await;
    let announce = "select evenkeel._announce('main')";
    eventually("the crowd is asleep", async || {
        fixture.execute(announce).await;
        awake(&fixture).await == 0
    })
    .await;
    assert_eq!(of_crowd().count(), CROWD);

    queue(&fixture).tier("trial").clear_rate().await.unwrap();
    eventually("the whole crowd", async || of_crowd().count() >= 3 * CROWD).await;
    assert!(of_crowd().all(|record| record.attempt == 1));
}

#[tokio::test]
async fn a_fetch_is_not_empty_while_a_group_is_due_behind_a_crowd_that_wakes_in_vain() {
    const CROWD: usize = 2500;
    let fixture = with_equal_jobs().await;
    let queue = queue(&fixture);
    queue.tier("closed").set_concurrency(0).await.unwrap();
    assign_crowd(&fixture, "crowd", CROWD, "closed").await;
    add_crowd(&fixture, "crowd", CROWD, 1).await;
    add(&fixture, "z", 1).await;
    queue.group("z").pause().await.unwrap();
    assert!(take(&queue, 1).await.is_empty());
    assert_eq!(awake(&fixture).await, 0);

    // Any change of a tier has every sleeping group looked at again.
    queue.tier("open").set_concurrency(5).await.unwrap();
    queue.group("z").resume().await.unwrap();
    assert_eq!(groups(&take(&queue, 1).await), "z");
}
