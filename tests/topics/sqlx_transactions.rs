//! Every call that joins a transaction can join one of sqlx.

use evenkeel::{
    Client, Fetched, JobId,
    JobState::{Ready, Running, Succeeded},
    NewJob,
};
use evenkeel_testing::{Postgres, faults::PgBouncer};
use evenkeel_tests::Fixture;
use sqlx::{Connection, PgPool};

use crate::topics::common::*;

/// Enough for more than one statement.
fn long_notes() -> impl Iterator<Item = Note> {
    (0..6).map(|n| Note(n.to_string().repeat(1_000_000)))
}

/// Makes each call with `tx` spelt in one way, and leaves four ready jobs and one that has succeeded.
macro_rules! make_every_call {
    ($client:ident, $tx:expr) => {
        let id = $client.enqueue(&note()).priority(1).on($tx).await.unwrap();
        $client.enqueue_many([NewJob::new(&note()), NewJob::new(&note()).max_attempts(2)]).on($tx).await.unwrap();
        $client.publish(&signed_up(1)).on($tx).await.unwrap();
        let Fetched::Jobs(jobs) = $client.queue("default").fetch(1).on($tx).await.unwrap() else { panic!("no job") };
        assert_eq!(jobs[0].id(), id);
        jobs[0].complete().on($tx).await.unwrap();
    };
}

/// Spawned, which takes a future that is `Send`.
async fn commit_every_call(client: Client, url: String) {
    let task = tokio::spawn(async move {
        let mut connection = sqlx_connection(&url).await;
        let mut tx = connection.begin().await.unwrap();
        make_every_call!(client, &mut tx);
        make_every_call!(client, &mut *tx);
        tx.commit().await.unwrap();
        assert_eq!(connection.cached_statements_size(), 0);
    });
    task.await.unwrap();
}

#[tokio::test]
async fn every_call_commits_with_the_transaction() {
    let fixture = subscribed().await;
    commit_every_call(fixture.client.clone(), fixture.url.clone()).await;
    assert_eq!((fixture.count(Ready).await, fixture.count(Succeeded).await), (8, 2));
}

#[tokio::test]
async fn every_call_rolls_back_with_the_transaction() {
    let fixture = subscribed().await;
    let (client, pool) = (fixture.client.clone(), PgPool::connect(&fixture.url).await.unwrap());
    let task = tokio::spawn(async move {
        let mut tx = pool.begin().await.unwrap();
        make_every_call!(client, &mut tx);
        make_every_call!(client, &mut *tx);
        tx.rollback().await.unwrap();
    });
    task.await.unwrap();
    assert_eq!(stored(&fixture).await, [""; 0]);
}

#[tokio::test]
async fn every_call_works_through_pgbouncer_and_leaves_no_statement_behind() {
    let postgres = Postgres::start();
    let bouncer = PgBouncer::start(&postgres);
    let fixture = Fixture::on(bouncer.url(), "a \"quoted\" schema").await;
    for _ in 0..5 {
        commit_every_call(fixture.client.clone(), bouncer.url().to_owned()).await;
        assert_eq!(fixture.value::<i64>("select count(*) from pg_prepared_statements").await, 0);
    }
    assert_eq!(fixture.count(Succeeded).await, 10);
}

#[tokio::test]
async fn a_function_that_borrows_the_transaction_can_join_it_and_a_savepoint_undoes_its_own_jobs() {
    async fn add(client: &Client, tx: &mut sqlx::PgTransaction<'_>) -> [JobId; 2] {
        [client.enqueue(&note()).on(&mut **tx).await.unwrap(), client.enqueue(&note()).on(tx).await.unwrap()]
    }
    let fixture = Fixture::new().await;
    let (client, mut connection) = (fixture.client.clone(), sqlx_connection(&fixture.url).await);
    let task = tokio::spawn(async move {
        let mut tx = connection.begin().await.unwrap();
        let mut savepoint = tx.begin().await.unwrap();
        add(&client, &mut savepoint).await;
        savepoint.rollback().await.unwrap();
        let kept = add(&client, &mut tx).await;
        tx.commit().await.unwrap();
        kept.map(i64::from)
    });
    let kept = task.await.unwrap();
    assert_eq!(fixture.value::<Vec<i64>>("select array(select id from evenkeel.jobs order by id)").await, kept);
}

#[tokio::test]
async fn jobs_of_several_batches_are_added_all_or_none_and_the_transaction_goes_on() {
    let fixture = Fixture::new().await;
    let mut connection = sqlx_connection(&fixture.url).await;
    let mut tx = connection.begin().await.unwrap();

    let spoilt = long_notes().chain([Note("\0".into())]);
    assert_invalid(fixture.client.enqueue_many(spoilt).on(&mut *tx).await, &["index 6", "NUL"]);
    let ids = fixture.client.enqueue_many(long_notes()).on(&mut tx).await.unwrap();
    tx.commit().await.unwrap();

    assert_eq!(fixture.count(Ready).await, 6);
    assert!(fixture.job(ids[5]).await.payload::<String>().unwrap().starts_with("555"));
}

#[tokio::test]
async fn text_and_numbers_come_back_exactly() {
    let fixture = subscribed().await;
    let mut connection = sqlx_connection(&fixture.url).await;
    let mut tx = connection.begin().await.unwrap();
    for tenant in ["NULL", r#"{"it's", \ 🎉}"#] {
        let message = || SignedUp { tenant: tenant.into(), user: u64::MAX };
        fixture.client.publish(&message()).on(&mut tx).await.unwrap();
        fixture.client.enqueue(&Welcome(message())).on(&mut tx).await.unwrap();
        let Fetched::Jobs(jobs) = fixture.client.queue("mail").fetch(9).on(&mut tx).await.unwrap() else { panic!() };
        assert_eq!(jobs.len(), 2);
        for job in jobs {
            assert_eq!((job.group(), job.payload::<SignedUp>().unwrap()), (Some(tenant), message()));
        }
    }
}

#[tokio::test]
async fn a_connection_outside_a_transaction_is_refused_and_nothing_changes() {
    let fixture = subscribed().await;
    let client = &fixture.client;
    client.enqueue(&note()).await.unwrap();
    let Fetched::Jobs(jobs) = client.queue("default").fetch(1).await.unwrap() else { panic!("no job") };
    let mut connection = sqlx_connection(&fixture.url).await;
    connection.begin().await.unwrap().commit().await.unwrap();

    let phrases = ["not in a transaction", "`begin()`"];
    assert_invalid(client.enqueue(&note()).on(&mut connection).await, &phrases);
    assert_invalid(client.publish(&signed_up(1)).on(&mut connection).await, &phrases);
    assert_invalid(client.queue("default").fetch(1).on(&mut connection).await, &phrases);
    assert_invalid(jobs[0].complete().on(&mut connection).await, &phrases);
    assert_eq!((stored(&fixture).await.len(), fixture.count(Running).await), (1, 1));
}
