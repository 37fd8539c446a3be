//! A cap bounds the handlers of a whole queue, on all workers together.

use evenkeel::JobState;
use evenkeel_tests::scene::{
    add, add_held, all_succeed, assert_empty, finish, groups, held, queue, release, started, take, unpolled,
    with_equal_jobs,
};
use evenkeel_tests::{Act, Declared, Elsewhere, Event, Fixture, NodeSpec, Other, Work};

use crate::controls::common::{assert_untouched, declaring, let_a_worker_try, serving, spawn};

#[tokio::test]
async fn three_processes_peak_at_the_cap_and_keep_the_group_limits() {
    let fixture = Fixture::new().await;
    let declared = Declared { concurrency: Some(5), group_concurrency: Some(2), ..Declared::default() };
    let _nodes = spawn(&fixture, 3, declaring(&fixture, declared)).await;
    let before = fixture.journal.all(Event::Started).len();
    let groups = [Some("a"), Some("b"), Some("c"), None].into_iter().cycle();
    let jobs = groups
        .take(80)
        .enumerate()
        .map(|(n, group)| Work(group.map(str::to_owned), if n < 20 { Act::Await("go".into()) } else { Act::Sleep(5) }));
    let ids = fixture.client.enqueue_many(jobs).await.unwrap();

    fixture.journal.wait_for(before + 5, Event::Started).await;
    let_a_worker_try(&fixture).await;
    assert_eq!(fixture.count(JobState::Running).await, 5);
    fixture.journal.open("go");
    all_succeed(&fixture, &ids).await;
    assert_eq!(fixture.journal.peak_of(|_| true), 5);
    assert!(["a", "b", "c"].iter().all(|group| fixture.journal.peak(group) <= 2));
    assert!(fixture.journal.records().iter().all(|record| record.attempt == 1));
}

#[tokio::test]
async fn a_cap_counts_the_jobs_that_ran_before_it_was_set() {
    let fixture = Fixture::new().await;
    let _nodes = spawn(&fixture, 2, unpolled(&fixture)).await;
    let early = add_held(&fixture, "a", 3).await;
    fixture.count_becomes(3, JobState::Running).await;
    queue(&fixture).set_concurrency(2).await.unwrap();
    let late = add_held(&fixture, "b", 3).await;

    finish(&fixture, early[0]).await;
    let_a_worker_try(&fixture).await;
    assert_untouched(&fixture, &late).await;
    for (ending, next) in [(early[1], 0), (early[2], 1)] {
        finish(&fixture, ending).await;
        started(&fixture, late[next]).await;
        let_a_worker_try(&fixture).await;
        assert_untouched(&fixture, &late[next + 1..]).await;
    }
    queue(&fixture).set_concurrency(3).await.unwrap();
    started(&fixture, late[2]).await;
}

#[tokio::test]
async fn a_cap_counts_the_jobs_that_began_while_it_was_lifted() {
    let fixture = Fixture::new().await;
    let queue = queue(&fixture);
    add(&fixture, "acme", 9).await;
    queue.set_concurrency(1).await.unwrap();
    assert_eq!(take(&queue, 9).await.len(), 1);
    queue.clear_concurrency().await.unwrap();
    assert_eq!(take(&queue, 2).await.len(), 2);
    queue.set_concurrency(4).await.unwrap();
    assert_eq!(take(&queue, 9).await.len(), 1);
    assert_empty(queue.fetch(1).await.unwrap());
}

#[tokio::test]
async fn a_cap_does_not_count_or_hold_another_queue() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_concurrency(2).await.unwrap();
    fixture.client.queue("elsewhere").set_concurrency(9).await.unwrap();
    fixture.client.enqueue_many(vec![Elsewhere(None, Act::Nothing); 6]).await.unwrap();
    add(&fixture, "acme", 3).await;

    assert_eq!(take(&fixture.client.queue("elsewhere"), 3).await.len(), 3);
    assert_eq!(take(&queue(&fixture), 3).await.len(), 2);
    assert_eq!(take(&fixture.client.queue("elsewhere"), 3).await.len(), 3);
}

#[tokio::test]
async fn groups_take_turns_for_the_room_under_a_cap() {
    let fixture = with_equal_jobs().await;
    queue(&fixture).set_concurrency(1).await.unwrap();
    for group in ["a", "b", "c"] {
        add(&fixture, group, 3).await;
    }
    let mut order = String::new();
    for _ in 0..9 {
        let jobs = take(&queue(&fixture), 10).await;
        order += &groups(&jobs);
        jobs[0].complete().await.unwrap();
    }
    assert_eq!(order, "abcabcabc");
}

#[tokio::test]
async fn room_under_a_cap_goes_at_once_to_a_worker_of_another_kind() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_concurrency(1).await.unwrap();
    let _work = spawn(&fixture, 1, unpolled(&fixture)).await;
    let _other = spawn(&fixture, 1, serving(&fixture, &["other"])).await;
    let holder = fixture.client.enqueue(&Other(Some("a".into()), held())).await.unwrap();
    started(&fixture, holder).await;
    let waiter = add(&fixture, "b", 1).await;
    let_a_worker_try(&fixture).await;
    assert_untouched(&fixture, &waiter).await;

    finish(&fixture, holder).await;
    all_succeed(&fixture, &waiter).await;
}

#[tokio::test]
async fn room_under_a_cap_that_a_leaving_worker_frees_is_taken_at_once() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_concurrency(1).await.unwrap();
    let holder = add_held(&fixture, "a", 1).await[0];
    let leaver = NodeSpec { slots: 1, ..unpolled(&fixture) }.builder().start().await.unwrap();
    started(&fixture, holder).await;
    let waiter = add(&fixture, "b", 1).await[0];
    let successor = unpolled(&fixture).spawn();
    fixture.workers_become(2).await;
    let_a_worker_try(&fixture).await;

    let (left, ()) = tokio::join!(biased; leaver.shutdown(), release(&fixture, holder));
    left.unwrap();
    assert_eq!(started(&fixture, waiter).await.pid, successor.pid());
}
