//! `enqueue_many`: ids in order, and all jobs or none.

use evenkeel::{
    ErrorKind, JobId,
    JobState::{Ready, Scheduled},
    NewJob,
};
use evenkeel_tests::{Fixture, HOUR};
use serde_json::json;

use crate::jobs::common::{Echo, Keyed, MIB, Plain, assert_error, assert_invalid, stored_jobs};

/// More than one statement takes.
const MANY: usize = 10_050;

fn numbered(jobs: usize) -> impl Iterator<Item = Keyed> {
    (0..jobs).map(|number| Keyed(number.to_string()))
}

fn ending_badly(good_jobs: usize) -> impl Iterator<Item = Keyed> {
    numbered(good_jobs).chain([Keyed(String::new()), Keyed("after".into())])
}

async fn assert_ids_follow_input(fixture: &Fixture, ids: &[JobId]) {
    let stored: Vec<i64> = fixture.value("select array_agg(id order by group_key::int) from evenkeel.jobs").await;
    assert!(ids.iter().copied().map(i64::from).eq(stored));
    assert!(ids.is_sorted());
}

#[tokio::test]
async fn ids_follow_the_input_across_batches_and_states() {
    let fixture = Fixture::new().await;
    let jobs = numbered(MANY).zip(0..).map(|(job, number)| NewJob::new(&job).delay(HOUR * (number % 2)));
    let ids = fixture.client.enqueue_many(jobs).await.unwrap();
    assert_eq!((ids.len(), fixture.count(Scheduled).await), (MANY, MANY as i64 / 2));
    assert_ids_follow_input(&fixture, &ids).await;
}

#[tokio::test]
async fn each_job_keeps_its_own_kind_and_options() {
    let fixture = Fixture::new().await;
    let time = std::time::SystemTime::now() + HOUR;
    let jobs = [
        NewJob::new(&Plain).priority(7),
        NewJob::new(&Keyed("acme".into())).delay(HOUR),
        Echo(json!(1)).into(),
        NewJob::new(&Plain).run_at(time).priority(-1),
    ];
    let expected = [
        ("plain", None, 7, Ready),
        ("keyed", Some("acme"), 0, Scheduled),
        ("echo", None, 0, Ready),
        ("plain", None, -1, Scheduled),
    ];
    let ids = fixture.client.enqueue_many(jobs).await.unwrap();
    assert_eq!(ids.len(), expected.len());
    for (id, expected) in ids.into_iter().zip(expected) {
        let job = fixture.job(id).await;
        assert_eq!((job.kind(), job.group(), job.priority(), job.state()), expected);
    }
}

#[tokio::test]
async fn no_jobs_give_no_ids() {
    let fixture = Fixture::new().await;
    assert_eq!(fixture.client.enqueue_many(numbered(0)).await.unwrap(), []);
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    assert_eq!(fixture.client.enqueue_many(numbered(0)).on(&transaction).await.unwrap(), []);
}

#[tokio::test]
async fn one_bad_job_is_named_by_its_index_and_none_is_added() {
    let fixture = Fixture::new().await;
    for index in [0, 3, 10_000, MANY] {
        let refused = fixture.client.enqueue_many(ending_badly(index)).await;
        assert_invalid(refused, &[&format!("at index {index},"), "the group key is empty"]);
        // A connection that went back to the pool inside its transaction would show the jobs.
        assert_eq!(stored_jobs(&fixture).await, 0);
    }
}

#[tokio::test]
async fn batches_that_are_cut_by_size_are_all_or_nothing_too() {
    let fixture = Fixture::new().await;
    let large = || (0..6).map(|_| Echo(json!("x".repeat(MIB - 2))));
    assert_invalid(fixture.client.enqueue_many(large().chain([Echo(json!("\0"))])).await, &["at index 6,"]);
    assert_eq!(fixture.client.enqueue_many(large()).await.unwrap().len(), 6);
    assert_eq!(stored_jobs(&fixture).await, 6);
}

#[tokio::test]
async fn a_refusal_leaves_the_callers_transaction_usable_and_its_earlier_work_intact() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let before = fixture.client.enqueue(&Plain).on(&transaction).await.unwrap();
    for index in [3, MANY] {
        let refused = fixture.client.enqueue_many(ending_badly(index)).on(&transaction).await;
        assert_invalid(refused, &[&format!("at index {index},")]);
    }
    let after = fixture.client.enqueue(&Plain).on(&transaction).await.unwrap();
    transaction.commit().await.unwrap();
    let stored: Vec<i64> = fixture.value("select array_agg(id order by id) from evenkeel.jobs").await;
    assert_eq!(stored, [i64::from(before), after.into()]);
}

#[tokio::test]
async fn many_batches_commit_and_roll_back_with_the_callers_transaction() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    fixture.client.enqueue_many(numbered(MANY)).on(&transaction).await.unwrap();
    transaction.rollback().await.unwrap();

    let transaction = connection.transaction().await.unwrap();
    let ids = fixture.client.enqueue_many(numbered(MANY)).on(&transaction).await.unwrap();
    assert_eq!(stored_jobs(&fixture).await, 0);
    transaction.commit().await.unwrap();
    assert_ids_follow_input(&fixture, &ids).await;
}

#[tokio::test]
async fn a_database_error_in_a_later_batch_undoes_the_earlier_ones() {
    let fixture = Fixture::new().await;
    fixture.execute("alter table evenkeel._ready add constraint full_up check (group_key <> '10020')").await;
    assert_error(fixture.client.enqueue_many(numbered(MANY)).await, ErrorKind::Database, &["full_up"]);

    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let failed = fixture.client.enqueue_many(numbered(MANY)).on(&transaction).await;
    assert_error(failed, ErrorKind::Database, &["full_up"]);
    fixture.client.enqueue(&Plain).on(&transaction).await.unwrap();
    transaction.commit().await.unwrap();
    assert_eq!(stored_jobs(&fixture).await, 1);
}
