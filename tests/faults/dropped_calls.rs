//! Callers drop their futures midway, as a web server does when its client hangs up.

use std::{future::poll_fn, task::Poll, time::Duration};

use evenkeel::{Client, Error, Fetched, JobId};
use evenkeel_testing::faults::Link;
use evenkeel_tests::{Act, Fixture, QUEUE, Work, eventually, within_patience};
use futures::{FutureExt, future::LocalBoxFuture};
use tokio_postgres::SimpleQueryMessage;

use crate::faults::kit::*;

/// Enough that a bulk enqueue takes several statements.
const MANY: usize = 25_000;

fn pool_of_one(fixture: &Fixture, url: &str) -> Client {
    Client::builder().url(&named(fixture, url)).schema(fixture.client.schema()).pool_size(1).build().unwrap()
}

fn calls(client: &Client, id: JobId) -> Vec<LocalBoxFuture<'_, Result<(), Error>>> {
    let fetch_and_complete = async {
        match client.queue(QUEUE).fetch(1).await? {
            Fetched::Jobs(jobs) => jobs[0].complete().await,
            _ => Ok(()),
        }
    };
    vec![
        async { client.enqueue(&Work::of("acme", Act::Nothing)).await.map(drop) }.boxed_local(),
        fetch_and_complete.boxed_local(),
        async { client.queue(QUEUE).group("acme").set_concurrency(1000).await }.boxed_local(),
        async move { client.job(id).cancel().await.map(drop) }.boxed_local(),
        async move { client.job(id).retry().await.map(drop) }.boxed_local(),
        async { client.purge().await.map(drop) }.boxed_local(),
        async { client.migrate().await.map(drop) }.boxed_local(),
    ]
}

/// Drops the call at its `nth` wait, and says whether it finished before that.
async fn drop_at_wait(nth: usize, mut call: LocalBoxFuture<'_, Result<(), Error>>) -> bool {
    let mut waits = 0;
    let polled = poll_fn(|cx| match call.poll_unpin(cx) {
        Poll::Ready(result) => Poll::Ready(result.map(|()| true)),
        Poll::Pending => {
            waits += 1;
            if waits < nth { Poll::Pending } else { Poll::Ready(Ok(false)) }
        }
    });
    within_patience("a call on the pool of one", polled).await.unwrap()
}

/// Checks the connection that the next caller would get.
async fn pool_is_clean(client: &Client) {
    let connection = within_patience("the pool's connection", client.pool().get()).await.unwrap();
    // Only a transaction's first statement starts when it does.
    let is_clean = "select now() = statement_timestamp()
        and not exists (select from pg_locks where pid = pg_backend_pid() and locktype = 'advisory')";
    let messages = connection.simple_query(is_clean).await.unwrap();
    assert!(messages.iter().any(|it| matches!(it, SimpleQueryMessage::Row(row) if row.get(0) == Some("t"))));
}

async fn nothing_is_left_open(fixture: &Fixture) {
    let is_open = "state <> 'idle' or pid in (select pid from pg_locks)";
    eventually("no transaction or lock is left", async || backends(fixture, is_open).await.is_empty()).await;
}

#[tokio::test]
async fn calls_that_are_dropped_at_random_points_leave_no_transaction_or_lock() {
    let fixture = Fixture::new().await;
    let client = pool_of_one(&fixture, &fixture.url);
    let id = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).delay(HOUR).await.unwrap();

    let mut dropped = 0;
    for round in 0..12 {
        for call in calls(&client, id) {
            let finished = match round {
                0..6 => drop_at_wait(round + 1, call).await,
                _ => tokio::time::timeout(Duration::from_micros(fastrand::u64(0..4000)), call).await.is_ok(),
            };
            dropped += usize::from(!finished);
            pool_is_clean(&client).await;
        }
    }
    assert!(dropped > 0);
    nothing_is_left_open(&fixture).await;
    for call in calls(&client, id) {
        within_patience("a call that is not dropped", call).await.unwrap();
    }
}

#[tokio::test]
async fn a_bulk_enqueue_that_is_dropped_before_its_commit_adds_nothing() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let client = pool_of_one(&fixture, link.url());
    let jobs = std::iter::repeat_n(Act::Nothing, MANY).chain([until("the last job")]).map(|act| Work(None, act));

    let reply = link.hold_reply_to("the last job");
    tokio::select! {
        result = client.enqueue_many(jobs).into_future() => panic!("it ended with {result:?}"),
        () = sprung(&reply) => {}
    }
    reply.release();
    pool_is_clean(&client).await;
    nothing_is_left_open(&fixture).await;
    assert_eq!(fixture.value::<i64>("select count(*) from evenkeel.jobs").await, 0);
}

#[tokio::test]
async fn a_first_migration_that_is_dropped_anywhere_leaves_no_lock_and_can_be_done_again() {
    let fixture = Fixture::new().await;
    let client = pool_of_one(&fixture, &fixture.url);
    fixture.execute(&format!("drop schema {} cascade", client.schema())).await;

    let mut nth = 1;
    while !drop_at_wait(nth, async { client.migrate().await.map(drop) }.boxed_local()).await {
        pool_is_clean(&client).await;
        nothing_is_left_open(&fixture).await;
        nth += 1 + nth / 4;
    }
    assert!(nth > 1);
    client.enqueue(&Work::of("acme", Act::Nothing)).await.unwrap();
}
