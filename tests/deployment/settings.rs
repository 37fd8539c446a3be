//! Unusual names and settings of the database.

use evenkeel::{
    Fetched,
    JobState::{Ready, Succeeded},
};
use evenkeel_testing::Postgres;
use evenkeel_tests::{Act, Fixture, QUEUE, Work};

use crate::deployment::routine::{everything_works, worker};

/// A worker retries what fails, so only the server's log shows that nothing did.
async fn everything_works_without_errors(postgres: &Postgres, schema: &str) {
    everything_works(&Fixture::on(postgres.url(), schema).await, worker).await;
    let log = postgres.log();
    // That is how a claim learns that its queue is busy.
    let errors: Vec<_> = log.lines().filter(|line| line.contains("ERROR:") && !line.contains("lock timeout")).collect();
    assert_eq!(errors, [""; 0], "in the schema {schema}");
}

#[tokio::test]
async fn schema_names_that_need_quoting_work() {
    let postgres = Postgres::start();
    for schema in ["My \"Jobs\"; --", "select", "evenkeel.évé 🦀", &"s".repeat(63), "public"] {
        everything_works_without_errors(&postgres, schema).await;
    }
}

#[tokio::test]
async fn an_empty_search_path_works() {
    everything_works_without_errors(&Postgres::builder().setting("search_path", "").start(), "evenkeel").await;
}

#[tokio::test]
async fn a_default_isolation_of_repeatable_read_works() {
    let postgres = Postgres::builder().setting("default_transaction_isolation", "repeatable read").start();
    everything_works_without_errors(&postgres, "evenkeel").await;
}

#[tokio::test]
async fn a_default_isolation_of_serializable_works() {
    let postgres = Postgres::builder().setting("default_transaction_isolation", "serializable").start();
    everything_works_without_errors(&postgres, "evenkeel").await;
}

#[tokio::test]
async fn other_styles_of_dates_numbers_and_strings_work() {
    let postgres = Postgres::builder()
        .setting("timezone", "Pacific/Chatham")
        .setting("datestyle", "German, DMY")
        .setting("intervalstyle", "sql_standard")
        .setting("extra_float_digits", "-3")
        .setting("standard_conforming_strings", "off")
        .setting("transform_null_equals", "on");
    everything_works_without_errors(&postgres.start(), "evenkeel").await;
}

#[tokio::test]
async fn a_fetch_in_a_transaction_whose_snapshot_could_break_a_limit_is_refused() {
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).await.unwrap();
    let mut connection = fixture.connection().await;
    for isolation in ["repeatable read", "serializable"] {
        let transaction = connection.transaction().await.unwrap();
        transaction.batch_execute(&format!("set transaction isolation level {isolation}")).await.unwrap();
        let error = fixture.client.queue(QUEUE).fetch(1).on(&transaction).await.unwrap_err().to_string();
        assert!(error.to_lowercase().contains("read committed"), "{error}");
    }
    assert_eq!(fixture.job(id).await.state(), Ready);
}

#[tokio::test]
async fn two_installations_in_one_database_work_side_by_side() {
    let (one, other) = (Fixture::new().await, Fixture::new().await);
    futures::join!(everything_works(&one, worker), everything_works(&other, worker));
}

#[tokio::test]
async fn two_installations_share_no_jobs_limits_or_locks() {
    let (locked, free) = (Fixture::new().await, Fixture::new().await);
    locked.client.queue(QUEUE).set_group_concurrency(1).await.unwrap();
    locked.client.queue(QUEUE).group("acme").set_concurrency(0).await.unwrap();
    free.client.queue(QUEUE).set_group_concurrency(1).await.unwrap();
    let held_back = locked.client.enqueue(&Work::of("acme", Act::Nothing)).await.unwrap();
    locked.client.enqueue(&Work::of("globex", Act::Nothing)).await.unwrap();

    let mut connection = locked.connection().await;
    let transaction = connection.transaction().await.unwrap();
    assert!(matches!(locked.client.queue(QUEUE).fetch(1).on(&transaction).await.unwrap(), Fetched::Jobs(_)));

    let _worker = worker(&free).start().await.unwrap();
    free.job_becomes(free.client.enqueue(&Work::of("acme", Act::Nothing)).await.unwrap(), Succeeded).await;
    assert_eq!(locked.job(held_back).await.state(), Ready);
    assert_ne!(locked.client.purge_lock_key().await.unwrap(), free.client.purge_lock_key().await.unwrap());
}
