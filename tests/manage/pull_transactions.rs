//! A fetched job's outcome inside the consumer's own transaction.

use evenkeel::{Client, ErrorKind, Fetched, JobState, Outcome};
use evenkeel_testing::Postgres;
use evenkeel_tests::{Fixture, QUEUE};
use tokio_postgres::error::SqlState;

use crate::manage::common::*;

const CREDIT: &str = "insert into evenkeel.credits values (1)";

async fn with_credits() -> Fixture {
    let fixture = Fixture::new().await;
    fixture.execute("create table evenkeel.credits (cents int)").await;
    fixture
}

async fn credits(fixture: &Fixture) -> i64 {
    fixture.value("select count(*) from evenkeel.credits").await
}

#[tokio::test]
async fn a_stale_outcome_aborts_the_transaction_even_if_its_error_is_ignored() {
    let fixture = with_credits().await;
    let stale = add_fetched(&fixture, "acme").await;
    expire_leases(&fixture).await;
    let current = take(&fixture, 1).await.remove(0);

    let mut connection = fixture.connection().await;
    for (job, outcome) in [(&stale, Outcome::success()), (&stale, Outcome::fail("no")), (&current, Outcome::success())]
    {
        let transaction = connection.transaction().await.unwrap();
        transaction.batch_execute(&fixture.sql(CREDIT)).await.unwrap();
        let error = job.finish(outcome).on(&transaction).await.err().map(|error| error.kind());
        assert_eq!(error, (job.claim_token() == stale.claim_token()).then_some(ErrorKind::StaleClaim));
        transaction.commit().await.unwrap();
    }
    assert_eq!(credits(&fixture).await, 1);
}

#[tokio::test]
async fn from_sql_a_stale_outcome_aborts_earlier_writes_but_not_the_other_outcomes_of_its_statement() {
    let fixture = with_credits().await;
    add(&fixture, "acme", 2).await;
    let jobs = take(&fixture, 2).await;
    let (id, claim) = (jobs[1].id(), jobs[1].claim_token());
    jobs[1].complete().await.unwrap();

    let mut connection = fixture.connection().await;
    for call in ["complete(?)", "fail(?, 'no')", "give_up(?, 'no')", "snooze(?, '1 s')"] {
        let transaction = connection.transaction().await.unwrap();
        transaction.batch_execute(&fixture.sql(CREDIT)).await.unwrap();
        let call = fixture.sql(&format!("select evenkeel.{}", call.replace('?', &format!("{id}, {claim}"))));
        let error = transaction.batch_execute(&call).await.unwrap_err();
        assert_eq!(error.code(), Some(&SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE));
        transaction.commit().await.unwrap();
    }
    assert_eq!(credits(&fixture).await, 0);

    let both =
        format!("select array_agg(evenkeel.complete(id, {claim})) from unnest(array[{}, {id}]) id", jobs[0].id());
    assert_eq!(fixture.value::<Vec<bool>>(&both).await, [true, false]);
}

#[tokio::test]
async fn an_output_that_is_too_large_is_refused_while_the_work_can_be_undone() {
    let fixture = with_credits().await;
    let job = add_fetched(&fixture, "acme").await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    transaction.batch_execute(&fixture.sql(CREDIT)).await.unwrap();

    let error = job.finish(Outcome::output(&"x".repeat(1 << 20))).on(&transaction).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains("1 MiB"), "{error}");
    let complete =
        format!("select evenkeel.complete({}, {}, to_jsonb(repeat('x', 1048576)))", job.id(), job.claim_token());
    let error = transaction.batch_execute(&fixture.sql(&complete)).await.unwrap_err();
    assert!(error.as_db_error().unwrap().message().contains("1 MiB"), "{error:?}");
    transaction.commit().await.unwrap();
    assert_eq!((state(&fixture, job.id()).await, credits(&fixture).await), (Some(JobState::Running), 0));
}

#[tokio::test]
async fn every_call_can_join_a_transaction_that_is_then_prepared_if_it_is_not_to_notify() {
    let postgres = Postgres::builder().setting("max_prepared_transactions", "1").start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    let quiet = Client::builder().url(postgres.url()).notify(false).build().unwrap();
    let ids = add(&fixture, "acme", 5).await;
    let mut connection = fixture.connection().await;
    let commit_in_two_phases = async |transaction: deadpool_postgres::Transaction<'_>| {
        transaction.batch_execute("prepare transaction 'both'").await.unwrap();
        fixture.execute("commit prepared 'both'").await;
    };

    let Fetched::Jobs(jobs) = quiet.queue(QUEUE).fetch(5).await.unwrap() else { panic!("no jobs") };
    let transaction = connection.transaction().await.unwrap();
    jobs[0].complete().on(&transaction).await.unwrap();
    jobs[1].fail("no").on(&transaction).await.unwrap();
    commit_in_two_phases(transaction).await;

    let transaction = connection.transaction().await.unwrap();
    quiet.job(ids[2]).cancel().on(&transaction).await.unwrap();
    quiet.job(ids[1]).run_now().on(&transaction).await.unwrap();
    commit_in_two_phases(transaction).await;

    let claim = jobs[0].claim_token();
    for sql in [
        format!("select evenkeel.complete({}, {claim}, notify => false)", ids[3]),
        format!("set local evenkeel.notify = off; select evenkeel.complete({}, {claim})", ids[4]),
    ] {
        let transaction = connection.transaction().await.unwrap();
        transaction.batch_execute(&sql).await.unwrap();
        commit_in_two_phases(transaction).await;
    }
    assert_eq!(listed(&fixture.client.jobs().state(JobState::Succeeded)).await.len(), 3);
}

#[tokio::test]
async fn a_jobs_idempotency_key_is_the_same_at_every_attempt_in_rust_and_in_sql() {
    let fixture = Fixture::new().await;
    let job = add_fetched(&fixture, "acme").await;
    job.finish(Outcome::snooze(std::time::Duration::ZERO)).await.unwrap();
    for source in ["evenkeel.jobs", "evenkeel.fetch('main')"] {
        assert_eq!(
            fixture.value::<String>(&format!("select idempotency_key from {source}")).await,
            job.idempotency_key()
        );
    }
}
