//! One connection purges at a time.

use std::time::Duration;

use evenkeel::{JobState, Queue};
use evenkeel_tests::scene::{add, let_first_polls_pass};
use evenkeel_tests::{Fixture, QUEUE, within_patience};

#[tokio::test]
async fn a_purge_does_nothing_while_its_lock_is_held_and_deletes_afterwards() {
    let fixture = Fixture::new().await;
    let (class, id) = fixture.client.purge_lock_key().await.unwrap();
    let mut connection = fixture.connection().await;
    let holder = connection.transaction().await.unwrap();
    holder.execute("select pg_advisory_xact_lock($1, $2)", &[&class, &id]).await.unwrap();

    // The worker's own purge does not block either, or its upkeep would never make a due job ready.
    add(&fixture, "acme", 3).await;
    let worker = fixture.node().builder().queue(Queue::new(QUEUE).keep_succeeded(Duration::ZERO));
    let worker = worker.start().await.unwrap();
    let_first_polls_pass(&fixture).await;
    fixture.count_becomes(4, JobState::Succeeded).await;
    worker.shutdown().await.unwrap();

    assert_eq!(within_patience("the purge", fixture.client.purge()).await.unwrap(), 0);
    assert_eq!(fixture.count(JobState::Succeeded).await, 4);

    holder.commit().await.unwrap();
    fixture.purge().await;
    assert_eq!(fixture.count(JobState::Succeeded).await, 0);
}
