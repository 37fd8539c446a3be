use std::time::Duration;

use deadpool_postgres::Transaction;
use evenkeel::{Enqueued, Fetched, FetchedJob, Job, JobId, NewJob, Unique};
use evenkeel_tests::{Fixture, eventually};
use serde::{Deserialize, Serialize};

pub(crate) const INSTANT: Duration = Duration::from_millis(1);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "note")]
pub(crate) struct Note(pub(crate) usize);

pub(crate) fn note(key: &str, unique: Unique, text: usize) -> NewJob {
    NewJob::new(&Note(text)).unique_key(key).unique(unique)
}

/// Holds its key until it starts.
pub(crate) fn keyed(key: &str) -> NewJob {
    note(key, Unique::until_started(), 0)
}

pub(crate) async fn add(fixture: &Fixture, job: NewJob) -> Enqueued {
    fixture.client.enqueue_many([job]).detailed().await.unwrap()[0]
}

pub(crate) async fn add_on(fixture: &Fixture, transaction: &Transaction<'_>, job: NewJob) -> Enqueued {
    fixture.client.enqueue_many([job]).detailed().on(transaction).await.unwrap()[0]
}

pub(crate) async fn text(fixture: &Fixture, id: JobId) -> usize {
    fixture.job(id).await.payload::<Note>().unwrap().0
}

pub(crate) async fn rows(fixture: &Fixture, table: &str) -> i64 {
    fixture.value(&format!("select count(*) from evenkeel.{table}")).await
}

#[track_caller]
pub(crate) fn only(fetched: Fetched) -> FetchedJob {
    match fetched {
        Fetched::Jobs(mut jobs) if jobs.len() == 1 => jobs.remove(0),
        other => panic!("expected one job, and the answer was {other:?}"),
    }
}

/// Starts the next job of the default queue.
pub(crate) async fn start(fixture: &Fixture) -> FetchedJob {
    only(fixture.client.queue("default").fetch(1).await.unwrap())
}

pub(crate) async fn backend(transaction: &Transaction<'_>) -> i32 {
    transaction.query_one("select pg_backend_pid()", &[]).await.unwrap().get(0)
}

/// Waits until this many connections wait for that backend, or for one that does.
pub(crate) async fn blocks(fixture: &Fixture, backend: i32, waiters: i64) {
    let count = format!(
        "with recursive waiting(pid) as (
            select {backend}
            union select a.pid from waiting, pg_stat_activity a where waiting.pid = any(pg_blocking_pids(a.pid)))
        select count(*) - 1 from waiting"
    );
    eventually("a wait for the transaction", async || fixture.value::<i64>(&count).await >= waiters).await;
}
