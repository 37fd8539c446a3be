//! Errors and dropped calls in a transaction of sqlx.

use evenkeel::{Client, Error, ErrorKind, Transaction};
use evenkeel_testing::faults::Link;
use evenkeel_tests::{Fixture, within_patience};
use sqlx::{Connection, postgres::PgPoolOptions};

use crate::topics::common::*;

async fn fetch_error(client: &Client, transaction: impl Transaction) -> (ErrorKind, Option<String>, String) {
    let error: Error = client.queue("default").fetch(1).on(transaction).await.unwrap_err();
    (error.kind(), error.sqlstate().map(str::to_owned), error.to_string())
}

#[tokio::test]
async fn an_error_of_the_server_is_the_same_as_with_tokio_postgres() {
    let fixture = Fixture::new().await;
    fixture.client.queue("default").set_concurrency(1).await.unwrap();
    let unmigrated = Client::builder().url(&fixture.url).schema("evenkeel_never_migrated").build().unwrap();
    let (mut ours, mut theirs) = (fixture.connection().await, sqlx_connection(&fixture.url).await);

    for (client, before, kind, sqlstate) in [
        (&unmigrated, "select 1", ErrorKind::Schema, "3F000"),
        (&fixture.client, "set transaction isolation level serializable", ErrorKind::Database, "25000"),
        (&fixture.client, "set transaction read only", ErrorKind::Database, "25006"),
        (&fixture.client, "select 1 / 0", ErrorKind::Database, "25P02"),
    ] {
        let (transaction, mut tx) = (ours.transaction().await.unwrap(), theirs.begin().await.unwrap());
        let prepared = transaction.batch_execute(before).await.is_ok();
        assert_eq!(sqlx::raw_sql(before).execute(&mut *tx).await.is_ok(), prepared);

        let error = fetch_error(client, &mut *tx).await;
        assert_eq!((error.0, error.1.as_deref()), (kind, Some(sqlstate)), "{}", error.2);
        assert_eq!(error, fetch_error(client, &transaction).await);
    }
}

#[tokio::test]
async fn a_lost_connection_is_unavailable() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let mut connection = sqlx_connection(link.url()).await;
    let mut tx = connection.begin().await.unwrap();
    link.sever();

    let error = fixture.client.enqueue(&note()).on(&mut tx).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
    assert!(error.to_string().starts_with("the database connection failed"), "{error}");
}

#[tokio::test]
async fn a_request_that_is_dropped_in_mid_call_adds_nothing_and_its_connection_serves_the_next() {
    let fixture = subscribed().await;
    let link = Link::to(&fixture.url);
    let pool = PgPoolOptions::new().max_connections(1).connect(link.url()).await.unwrap();
    let request = async |user| {
        let mut tx = pool.begin().await.unwrap();
        let ids = fixture.client.publish(&signed_up(user)).on(&mut *tx).await.unwrap();
        tx.commit().await.unwrap();
        ids
    };

    let trap = link.hold_reply_to("_fan_out");
    tokio::select! {
        () = within_patience("the reply", trap.happened()) => {}
        _ = request(1) => panic!("the reply was not held"),
    }
    trap.release();

    let ids = request(2).await;
    assert_eq!(stored(&fixture).await.len(), 2);
    assert_eq!(fixture.job(ids[0]).await.payload::<SignedUp>().unwrap(), signed_up(2));
}
