//! Sequences beside open transactions.

use std::time::Duration;

use evenkeel::{JobId, Outcome};
use evenkeel_tests::scene::{all_succeed, assert_busy, assert_empty, ids, let_a_claim_pass, queue, started, take};
use evenkeel_tests::{Act, Fixture, Step};

use crate::controls::common::{add_steps, assert_untouched, one_at_a_time, serving, spawn, step};

/// Runs the sequence by fetches that must each get just the next of these jobs.
async fn assert_order(fixture: &Fixture, expected: &[JobId]) {
    for &id in expected {
        let jobs = take(&queue(fixture), 9).await;
        assert_eq!(ids(&jobs), [id]);
        assert!(take(&queue(fixture), 9).await.is_empty());
        jobs[0].complete().await.unwrap();
    }
}

async fn lock(fixture: &Fixture, transaction: &deadpool_postgres::Transaction<'_>, id: JobId) {
    let lock = format!("select from evenkeel._ready where id = {id} for update");
    transaction.batch_execute(&fixture.sql(&lock)).await.unwrap();
}

#[tokio::test]
async fn a_lower_id_that_commits_late_goes_first_if_no_other_has_started() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    let producer = connection.transaction().await.unwrap();
    let late = fixture.client.enqueue(&step(Act::Nothing)).priority(-1).on(&producer).await.unwrap();
    let others = add_steps(&fixture, 2).await;
    producer.commit().await.unwrap();
    assert_order(&fixture, &[late, others[0], others[1]]).await;
}

#[tokio::test]
async fn a_lower_id_that_commits_late_waits_for_the_step_that_has_started_and_for_its_retry() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    let producer = connection.transaction().await.unwrap();
    let late = fixture.client.enqueue(&step(Act::Nothing)).on(&producer).await.unwrap();
    let others = add_steps(&fixture, 2).await;
    let first = take(&queue(&fixture), 9).await;
    assert_eq!(ids(&first), others[..1]);
    producer.commit().await.unwrap();

    assert!(take(&queue(&fixture), 9).await.is_empty());
    first[0].finish(Outcome::retry_after(Duration::ZERO, "again")).await.unwrap();
    assert_order(&fixture, &[others[0], late, others[1]]).await;
}

#[tokio::test]
async fn many_steps_that_each_took_themselves_for_the_first_run_in_order() {
    let fixture = Fixture::new().await;
    let (mut connections, mut steps) = (Vec::new(), Vec::new());
    for _ in 0..20 {
        connections.push(fixture.connection().await);
    }
    let mut producers = Vec::new();
    for (priority, connection) in (0..).zip(&mut connections) {
        let producer = connection.transaction().await.unwrap();
        steps.push(fixture.client.enqueue(&step(Act::Nothing)).priority(priority).on(&producer).await.unwrap());
        producers.push(producer);
    }
    for producer in producers {
        producer.commit().await.unwrap();
    }
    for &id in &steps {
        let jobs = take(&queue(&fixture), 1).await;
        assert_eq!(ids(&jobs), [id]);
        jobs[0].complete().await.unwrap();
    }
}

#[tokio::test]
async fn a_step_starts_at_once_that_commits_after_the_one_before_it_has_ended() {
    let fixture = Fixture::new().await;
    let _nodes = spawn(&fixture, 2, serving(&fixture, &["work", "step"])).await;
    let first = fixture.client.enqueue(&step(Act::Await("go".into()))).await.unwrap();
    started(&fixture, first).await;
    let mut connection = fixture.connection().await;
    let producer = connection.transaction().await.unwrap();
    let second = fixture.client.enqueue(&step(Act::Nothing)).on(&producer).await.unwrap();
    fixture.journal.open("go");
    all_succeed(&fixture, &[first]).await;
    let_a_claim_pass(&fixture).await;

    producer.commit().await.unwrap();
    all_succeed(&fixture, &[second]).await;
}

#[tokio::test]
async fn a_step_is_not_stranded_behind_one_whose_completion_commits_late() {
    let fixture = Fixture::new().await;
    add_steps(&fixture, 1).await;
    let first = take(&queue(&fixture), 1).await;
    let mut connection = fixture.connection().await;
    let completion = connection.transaction().await.unwrap();
    first[0].complete().on(&completion).await.unwrap();
    let second = add_steps(&fixture, 1).await;
    assert_empty(queue(&fixture).fetch(1).await.unwrap());
    completion.commit().await.unwrap();
    assert_order(&fixture, &second).await;
}

#[tokio::test]
async fn a_locked_first_step_is_not_overtaken() {
    let fixture = Fixture::new().await;
    let steps = add_steps(&fixture, 2).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    lock(&fixture, &transaction, steps[0]).await;
    assert_busy(queue(&fixture).fetch(9).await.unwrap());
    transaction.rollback().await.unwrap();
    assert_order(&fixture, &steps).await;
}

#[tokio::test]
async fn a_step_that_is_locked_when_its_turn_comes_is_not_overtaken_and_starts_once_it_is_free() {
    let fixture = Fixture::new().await;
    let steps = add_steps(&fixture, 3).await;
    let first = take(&queue(&fixture), 1).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    lock(&fixture, &transaction, steps[1]).await;
    first[0].complete().await.unwrap();
    assert_busy(queue(&fixture).fetch(9).await.unwrap());

    let _nodes = spawn(&fixture, 1, serving(&fixture, &["work", "step"])).await;
    assert_untouched(&fixture, &steps[1..]).await;
    transaction.rollback().await.unwrap();
    all_succeed(&fixture, &steps).await;
    assert_eq!(one_at_a_time(&fixture, &steps), steps[1..]);
}

#[tokio::test]
async fn no_step_is_stranded_or_overlaps_while_producers_race_three_processes() {
    let fixture = Fixture::new().await;
    let _nodes = spawn(&fixture, 3, serving(&fixture, &["work", "step"])).await;
    let produce = async |producer: usize| {
        let mut ids = Vec::new();
        for _ in 0..25 {
            let step = Step(None, (producer % 2).to_string(), Act::Nothing);
            ids.push(fixture.client.enqueue(&step).await.unwrap());
        }
        ids
    };
    let produced = futures::future::join_all((0..4).map(produce)).await;
    all_succeed(&fixture, &produced.concat()).await;

    for sequence in 0..2 {
        let order = one_at_a_time(&fixture, &[&produced[sequence][..], &produced[sequence + 2]].concat());
        for own in [&produced[sequence], &produced[sequence + 2]] {
            assert!(order.iter().filter(|id| own.contains(id)).eq(own));
        }
    }
}
