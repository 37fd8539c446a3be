//! Jobs start as soon as they may. No worker here polls.

use evenkeel::JobState;
use evenkeel_tests::{Act, Fixture, NodeSpec, Other, Work};
use evenkeel_tests::{
    HOUR,
    scene::{
        add, add_held, finish, held, let_a_claim_pass, let_first_polls_pass, queue, release, running, started, take,
        unpolled,
    },
};

fn limited(fixture: &Fixture) -> NodeSpec {
    NodeSpec { limit: Some(1), ..unpolled(fixture) }
}

#[tokio::test]
async fn a_job_starts_beside_a_full_group_with_a_huge_backlog() {
    let fixture = Fixture::new().await;
    let first = add_held(&fixture, "flood", 1).await[0];
    add(&fixture, "flood", 100_000).await;
    let _node = limited(&fixture).spawn();
    started(&fixture, first).await;
    let_first_polls_pass(&fixture).await;

    for group in ["before", "later"] {
        fixture.job_becomes(add(&fixture, group, 1).await[0], JobState::Succeeded).await;
    }
    assert_eq!(fixture.count(JobState::Ready).await, 100_000);
}

#[tokio::test]
async fn a_job_that_is_due_tomorrow_does_not_hold_up_its_group() {
    let fixture = Fixture::new().await;
    let job = Work::of("acme", Act::Nothing);
    let tomorrows = fixture.client.enqueue(&job).delay(24 * HOUR).priority(9).await.unwrap();
    add(&fixture, "acme", 3).await;
    let _node = limited(&fixture).spawn();

    fixture.count_becomes(3, JobState::Succeeded).await;
    assert_eq!(fixture.job(tomorrows).await.state(), JobState::Scheduled);
}

#[tokio::test]
async fn a_job_starts_that_commits_just_after_its_groups_last_one_finished() {
    let fixture = Fixture::new().await;
    let _node = limited(&fixture).spawn();
    let mut connection = fixture.connection().await;
    let mut last = add_held(&fixture, "acme", 1).await[0];
    for _ in 0..5 {
        started(&fixture, last).await;
        let producer = connection.transaction().await.unwrap();
        let next = fixture.client.enqueue(&Work::of("acme", held())).on(&producer).await.unwrap();
        finish(&fixture, last).await;
        producer.commit().await.unwrap();
        last = next;
    }
    assert_eq!(started(&fixture, last).await.attempt, 1);
}

#[tokio::test]
async fn a_job_starts_that_is_enqueued_as_its_groups_last_one_finishes() {
    let fixture = Fixture::new().await;
    let _nodes = [limited(&fixture).spawn(), limited(&fixture).spawn()];
    let mut last = add_held(&fixture, "acme", 1).await[0];
    for _ in 0..40 {
        started(&fixture, last).await;
        release(&fixture, last).await;
        last = add_held(&fixture, "acme", 1).await[0];
    }
    finish(&fixture, last).await;
    assert_eq!(fixture.journal.peak("acme"), 1);
}

#[tokio::test]
async fn a_job_starts_whose_slot_was_freed_by_a_worker_that_then_left() {
    let fixture = Fixture::new().await;
    let added = add_held(&fixture, "acme", 2).await;
    let leaver = NodeSpec { slots: 1, ..limited(&fixture) }.builder().start().await.unwrap();
    started(&fixture, added[0]).await;
    let successor = limited(&fixture).spawn();
    let_first_polls_pass(&fixture).await;

    let (left, ()) = tokio::join!(biased; leaver.shutdown(), release(&fixture, added[0]));
    left.unwrap();
    assert_eq!(started(&fixture, added[1]).await.pid, successor.pid());
}

#[tokio::test]
async fn a_job_starts_whose_slot_was_freed_by_a_worker_that_does_not_serve_its_kind() {
    let fixture = Fixture::new().await;
    let _work = limited(&fixture).spawn();
    let_first_polls_pass(&fixture).await;
    let _other = NodeSpec { kinds: vec!["other".into()], ..limited(&fixture) }.spawn();

    for _ in 0..3 {
        let holder = fixture.client.enqueue(&Other(Some("acme".into()), held())).await.unwrap();
        started(&fixture, holder).await;
        let waiter = add(&fixture, "acme", 1).await[0];
        let_first_polls_pass(&fixture).await;
        finish(&fixture, holder).await;
        fixture.job_becomes(waiter, JobState::Succeeded).await;
    }
    assert_eq!(fixture.journal.peak("acme"), 1);
}

#[tokio::test]
async fn a_job_starts_whose_slot_was_freed_by_a_fetch() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(1).await.unwrap();
    let (completed, failed) = (add_held(&fixture, "a", 2).await, add_held(&fixture, "b", 2).await);
    let fetched = take(&queue(&fixture), 4).await;
    let _node = unpolled(&fixture).spawn();
    let_first_polls_pass(&fixture).await;

    fetched[0].complete().await.unwrap();
    started(&fixture, completed[1]).await;
    let_a_claim_pass(&fixture).await;
    fetched[1].finish(evenkeel::Outcome::give_up("no use")).await.unwrap();
    started(&fixture, failed[1]).await;
    assert_eq!([running(&fixture, "a").await, running(&fixture, "b").await], [1, 1]);
}
