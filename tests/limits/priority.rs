//! Priority orders the jobs of one group, and nothing else.

use std::{cmp::Reverse, time::Duration};

use evenkeel::{JobId, JobState, NewJob, Outcome};
use evenkeel_tests::scene::{add, ids, queue, take, turns, with_equal_jobs};
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, Other, Work};

/// Adds jobs of two kinds and many priorities, and returns them by priority and then by age.
async fn add_shuffled(fixture: &Fixture, group: Option<&str>, jobs: usize) -> Vec<JobId> {
    let mut random = fastrand::Rng::with_seed(1);
    let priorities: Vec<_> = (0..jobs).map(|_| random.choice([i16::MIN, -1, 0, 0, 1, 7, i16::MAX]).unwrap()).collect();
    let new_jobs = priorities.iter().map(|&priority| {
        let group = group.map(str::to_owned);
        let job: NewJob =
            if random.bool() { Work(group, Act::Nothing).into() } else { Other(group, Act::Nothing).into() };
        job.priority(priority)
    });
    let added = fixture.client.enqueue_many(new_jobs).await.unwrap();
    let mut order: Vec<_> = priorities.into_iter().map(Reverse).zip(added).collect();
    order.sort();
    order.into_iter().map(|(_, id)| id).collect()
}

#[tokio::test]
async fn one_caller_drains_a_queue_without_groups_by_priority_and_then_age() {
    let fixture = with_equal_jobs().await;
    for id in add_shuffled(&fixture, None, 200).await {
        assert_eq!(ids(&take(&queue(&fixture), 1).await), [id]);
    }
    assert!(take(&queue(&fixture), 1).await.is_empty());
}

#[tokio::test]
async fn a_fetch_of_many_takes_the_first_jobs_of_a_group_across_kinds() {
    let fixture = with_equal_jobs().await;
    for expected in add_shuffled(&fixture, Some("acme"), 60).await.chunks(7) {
        assert_eq!(ids(&take(&queue(&fixture), 7).await), expected);
    }
}

#[tokio::test]
async fn workers_run_a_group_by_priority_and_then_age_across_kinds() {
    let fixture = with_equal_jobs().await;
    let expected = add_shuffled(&fixture, Some("acme"), 60).await;
    let spec = NodeSpec { kinds: vec!["work".into(), "other".into()], limit: Some(1), ..fixture.node() };
    let _nodes = [spec.spawn(), spec.spawn()];

    fixture.count_becomes(60, JobState::Succeeded).await;
    let order: Vec<_> = fixture.journal.all(Event::Started).iter().map(|record| record.id).collect();
    assert_eq!(order, expected);
}

#[tokio::test]
async fn a_retry_keeps_its_place_in_its_group() {
    let fixture = with_equal_jobs().await;
    let added = add(&fixture, "acme", 3).await;
    take(&queue(&fixture), 1).await[0].finish(Outcome::retry_after(Duration::ZERO, "again")).await.unwrap();
    assert_eq!(ids(&take(&queue(&fixture), 1).await), added[..1]);
}

#[tokio::test]
async fn no_priority_starves_another_group() {
    let fixture = with_equal_jobs().await;
    let of = |group: Option<&str>, priority| NewJob::new(&Work(group.map(Into::into), Act::Nothing)).priority(priority);
    let backlog = [of(None, i16::MAX), of(Some("a"), i16::MAX), of(Some("b"), i16::MIN)];
    fixture.client.enqueue_many(backlog.into_iter().flat_map(|job| vec![job; 20])).await.unwrap();

    assert_eq!(turns(&fixture, 9).await, "-ab-ab-ab");
}

#[tokio::test]
async fn an_urgent_job_that_arrives_during_a_round_does_not_cost_its_group_the_turn() {
    let fixture = with_equal_jobs().await;
    add(&fixture, "a", 5).await;
    add(&fixture, "b", 5).await;
    assert_eq!(turns(&fixture, 1).await, "a");

    let urgent = fixture.client.enqueue(&Other(Some("b".into()), Act::Nothing)).priority(1).await.unwrap();
    assert_eq!(ids(&take(&queue(&fixture), 1).await), [urgent]);
}
