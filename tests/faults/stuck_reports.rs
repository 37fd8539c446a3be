//! A report that must wait, or cannot be stored, holds up no other.

use evenkeel::{Cancellation, JobState};
use evenkeel_tests::{
    Act, Event, Fixture, NodeSpec, Work, eventually,
    scene::{add, running},
};

use crate::faults::kit::*;

#[tokio::test]
async fn jobs_that_end_while_a_cancel_is_uncommitted_keep_their_groups_place_and_no_slot() {
    let fixture = Fixture::new().await;
    let worker = NodeSpec { slots: 2, ..steady(&fixture) }.builder().start().await.unwrap();
    let succeeding = start(&fixture, "acme", until("done")).await;
    let also_locked = start(&fixture, "globex", until("done")).await;
    let next = enqueue(&fixture, "acme", Act::Nothing).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    for id in [succeeding, also_locked] {
        assert_eq!(fixture.client.job(id).cancel().on(&transaction).await.unwrap(), Cancellation::Stopping);
    }
    fixture.journal.open("done");
    fixture.journal.wait_for(2, Event::Ended).await;

    add(&fixture, "initech", 20).await;
    fixture.count_becomes(20, JobState::Succeeded).await;
    assert_eq!((running(&fixture, "acme").await, fixture.job(next).await.state()), (1, JobState::Ready));

    transaction.commit().await.unwrap();
    for id in [succeeding, also_locked, next] {
        succeeds_in_one_run(&fixture, id).await;
    }
    worker.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_shutdown_waits_for_a_report_that_waits_for_a_transaction() {
    let fixture = Fixture::new().await;
    let worker = steady(&fixture).builder().start().await.unwrap();
    let id = start(&fixture, "acme", until("done")).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    fixture.client.job(id).cancel().on(&transaction).await.unwrap();
    fixture.journal.open("done");
    recorded(&fixture, id, 1, Event::Ended).await;
    a_round_passes(&fixture).await;

    let (stopped, undone) = tokio::join!(worker.shutdown(), transaction.rollback());
    undone.unwrap();
    stopped.unwrap();
    assert_eq!(fixture.job(id).await.state(), JobState::Succeeded);
}

#[tokio::test]
async fn a_result_that_the_database_refuses_fails_alone_and_frees_its_place() {
    let fixture = Fixture::new().await;
    fixture.execute("alter table evenkeel._finished add constraint picky check (group_key not like 'bad%')").await;
    let refused = enqueue(&fixture, "bad", until("done")).await;
    let last_try = fixture.client.enqueue(&Work::of("bad too", until("done"))).max_attempts(1).await.unwrap();
    fixture.client.enqueue_many((0..48).map(|group| Work::of(group.to_string(), until("done")))).await.unwrap();
    let _worker = NodeSpec { slots: 50, ..steady(&fixture) }.builder().start().await.unwrap();
    fixture.journal.wait_for(50, Event::Started).await;
    fixture.journal.open("done");

    fixture.count_becomes(48, JobState::Succeeded).await;
    eventually("a failure", async || !fixture.job(refused).await.failures().is_empty()).await;
    let job = fixture.job(refused).await;
    assert!(job.failures()[0].error().contains("cannot be stored") && job.failures()[0].error().contains("picky"));
    fixture.job_becomes(last_try, JobState::Scheduled).await;
}
