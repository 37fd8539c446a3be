//! A producer's open transaction holds up nobody.

use evenkeel::JobState;
use evenkeel_tests::scene::{
    add, add_held, finish, held, hold_queue, let_a_claim_pass, queue, started, take, unpolled,
};
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, Work, within_patience};
use futures::future::{join_all, try_join_all};

#[tokio::test]
async fn an_early_enqueue_that_commits_late_blocks_nothing_and_runs_within_the_limit() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    let producer = connection.transaction().await.unwrap();
    let early = fixture.client.enqueue(&Work::of("acme", held())).on(&producer).await.unwrap();

    let spec = NodeSpec { limit: Some(2), ..unpolled(&fixture) };
    let _nodes = [spec.spawn(), spec.spawn()];
    let later = add_held(&fixture, "acme", 4).await;
    fixture.journal.wait_for(2, Event::Started).await;
    finish(&fixture, later[0]).await;
    started(&fixture, later[2]).await;

    producer.commit().await.unwrap();
    let_a_claim_pass(&fixture).await;
    assert_eq!(fixture.job(early).await.state(), JobState::Ready);

    finish(&fixture, later[1]).await;
    started(&fixture, early).await;
    assert_eq!(fixture.job(later[3]).await.state(), JobState::Ready);
    assert_eq!(fixture.journal.peak("acme"), 2);
}

#[tokio::test]
async fn twenty_transactions_enqueue_into_a_new_group_of_a_new_queue_without_waiting() {
    let fixture = Fixture::new().await;
    let mut connections = join_all((0..20).map(|_| fixture.connection())).await;
    let producers = try_join_all(connections.iter_mut().map(|connection| connection.transaction())).await.unwrap();

    // None ends before all have enqueued, so one that waited for another would wait for ever.
    let job = Work::of("acme", Act::Nothing);
    let enqueues = try_join_all(producers.iter().map(|producer| fixture.client.enqueue(&job).on(producer)));
    within_patience("twenty enqueues", enqueues).await.unwrap();
    queue(&fixture).group("acme").set_concurrency(15).await.unwrap();
    assert!(take(&queue(&fixture), 20).await.is_empty());

    try_join_all(producers.into_iter().map(|producer| producer.commit())).await.unwrap();
    assert_eq!(fixture.count(JobState::Ready).await, 20);
    assert_eq!(take(&queue(&fixture), 20).await.len(), 15);
}

#[tokio::test]
async fn an_uncommitted_claim_does_not_hold_up_a_producer() {
    let fixture = Fixture::new().await;
    add(&fixture, "acme", 1).await;
    let mut connection = fixture.connection().await;
    let claim = hold_queue(&fixture, &mut connection).await;

    within_patience("the enqueue", add(&fixture, "acme", 1)).await;
    claim.commit().await.unwrap();
    assert_eq!(fixture.count(JobState::Ready).await, 1);
}
