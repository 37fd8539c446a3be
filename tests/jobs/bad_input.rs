//! Errors in setting up name their cause and the next step.

use std::net::{Ipv4Addr, TcpListener};

use evenkeel::{Client, ErrorKind, Worker};
use evenkeel_testing::{Postgres, TestDatabase, faults::Link};
use evenkeel_tests::{Fixture, eventually, scene::worker, within_patience};

use crate::jobs::common::{Plain, assert_error, assert_invalid};

#[test]
fn a_malformed_url_is_refused_without_connecting() {
    for (url, phrase) in [
        ("mysql://app@127.0.0.1/app", "postgres://"),
        ("127.0.0.1:5432/app", "postgres://"),
        ("postgres://app@127.0.0.1:fivethousand/app", "port"),
        ("postgres://app@127.0.0.1/app?sslmode=sometimes", "verify-full"),
    ] {
        assert_invalid(Client::builder().url(url).build(), &[phrase]);
    }
}

#[tokio::test]
async fn a_client_setting_that_cannot_work_is_refused() {
    let database = TestDatabase::new().await;
    let client = || Client::builder().url(database.url());
    assert_invalid(Client::builder().build(), &["no database", ".url(..)"]);
    for size in [0, 10_001, usize::MAX] {
        assert_invalid(client().pool_size(size).build(), &["the pool size", "from 1 to 10000"]);
    }
    assert_invalid(client().listen_url("mysql://127.0.0.1/app").build(), &["postgres://"]);
    for schema in ["", "pg_jobs", "it's", "a\0b", &"s".repeat(64)] {
        assert_invalid(client().schema(schema).build(), &["the schema name", "1 to 63 bytes"]);
    }
}

#[tokio::test]
async fn a_database_that_is_down_is_named_and_the_same_client_works_once_it_is_back() {
    let postgres = Postgres::start();
    let client = Client::connect(postgres.url()).await.unwrap();
    client.migrate().await.unwrap();
    postgres.stop();
    // This call may still meet the pool's old connection.
    assert_error(client.enqueue(&Plain).await, ErrorKind::Unavailable, &[]);

    let place = format!("127.0.0.1:{}", postgres.port());
    let phrases = [&place, "refused", "Check that it is running"];
    assert_error(Client::connect(postgres.url()).await, ErrorKind::Unavailable, &phrases);
    assert_error(client.enqueue(&Plain).await, ErrorKind::Unavailable, &phrases);
    assert_error(client.migrate().await, ErrorKind::Unavailable, &phrases);

    postgres.restart();
    client.enqueue(&Plain).await.unwrap();
}

#[tokio::test]
async fn a_connection_that_breaks_during_a_call_says_what_to_do() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let client = Client::builder().url(link.url()).schema(fixture.client.schema()).build().unwrap();
    let _lost = link.lose_reply_to("_insert");
    assert_error(client.enqueue(&Plain).await, ErrorKind::Unavailable, &["connection", "Check that", "may"]);
}

#[tokio::test]
async fn a_call_that_the_server_terminates_finds_the_database_unavailable() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    let obstacle = connection.transaction().await.unwrap();
    obstacle.batch_execute(&fixture.sql("lock table evenkeel._ready")).await.unwrap();
    let terminate = "select count(pg_terminate_backend(pid)) > 0 from pg_locks
        where relation = 'evenkeel._ready'::regclass and not granted";
    let terminated = eventually("the enqueue waits", async || fixture.value(terminate).await);
    let (enqueued, ()) = futures::join!(fixture.client.enqueue(&Plain).into_future(), terminated);
    assert_error(enqueued, ErrorKind::Unavailable, &["terminating connection", "Check that"]);
}

#[tokio::test]
async fn a_wrong_user_or_database_fails_a_worker_instead_of_making_it_wait() {
    let postgres = Postgres::start();
    for (login, cause) in [("user=stranger dbname=postgres", "\"stranger\""), ("user=postgres dbname=typo", "\"typo\"")]
    {
        let url = format!("host=127.0.0.1 port={} {login}", postgres.port());
        let phrases = [cause, "does not exist", "Check the user"];
        assert_error(Client::connect(&url).await, ErrorKind::Refused, &phrases);
        let worker = Worker::builder(Client::builder().url(&url).build().unwrap()).handler(|_: Plain| async {});
        assert_error(within_patience("the refusal", worker.start()).await, ErrorKind::Refused, &phrases);
    }
}

#[tokio::test]
async fn every_call_on_a_database_that_is_not_migrated_says_to_migrate() {
    let database = TestDatabase::new().await;
    let client = Client::builder().url(database.url()).schema(database.schema()).connect().await.unwrap();
    let phrases = [database.schema(), "client.migrate()"];
    let worker = Worker::builder(client.clone()).handler(|_: Plain| async {});
    assert_error(worker.start().await, ErrorKind::Schema, &phrases);
    assert_error(client.enqueue(&Plain).await, ErrorKind::Schema, &phrases);
    assert_error(client.job(1).get().await, ErrorKind::Schema, &phrases);
    assert_error(client.job(1).cancel().await, ErrorKind::Schema, &phrases);
    assert_error(client.queue("default").fetch(1).await, ErrorKind::Schema, &phrases);
    assert_error(client.queue("default").set_group_concurrency(1).await, ErrorKind::Schema, &phrases);
    assert_error(client.purge().await, ErrorKind::Schema, &phrases);

    client.migrate().await.unwrap();
    client.enqueue(&Plain).await.unwrap();
}

#[tokio::test]
async fn a_metrics_port_in_use_is_named_and_no_lease_is_taken() {
    let fixture = Fixture::new().await;
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let addr = taken.local_addr().unwrap();
    let started = worker(&fixture).handler(|_: Plain| async {}).metrics_addr(addr).start().await;
    assert_error(started, ErrorKind::Worker, &[&addr.to_string(), "in use", "Choose another `metrics_addr`"]);
    assert_eq!(fixture.value::<i64>("select count(*) from evenkeel._worker").await, 0);
}

#[tokio::test]
async fn a_negative_limit_or_an_impossible_fetch_is_refused() {
    let fixture = Fixture::new().await;
    let queue = fixture.client.queue("default");
    assert_invalid(queue.set_group_concurrency(-1).await, &["-1 is negative", "Limit::UNLIMITED"]);
    assert_invalid(queue.group("acme").set_concurrency(i64::MIN).await, &["is negative"]);
    assert_invalid(queue.group("").set_concurrency(1).await, &["the group key is empty"]);
    assert_invalid(queue.fetch(0).await, &["1 to 1000"]);
    assert_invalid(queue.fetch(1001).await, &["1 to 1000"]);
    assert_invalid(queue.fetch(1).lease(std::time::Duration::ZERO).await, &["longer than zero"]);
}
