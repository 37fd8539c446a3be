//! Jobs, fetches and workers as these tests need them.

use std::time::{Duration, SystemTime};

use evenkeel::{Fetched, FetchedJob, Job, JobId, Queue, Worker, WorkerBuilder, observe::Figure};
use evenkeel_tests::{Act, Fixture, Work, scene::queue, within_patience, work};
use serde::{Deserialize, Serialize};

/// A job of a group and a sequence, which holds up the sequence if it dies.
#[derive(Debug, Clone, Serialize, Deserialize, Job)]
#[job(kind = "step", queue = "main", hold_sequence)]
pub(crate) struct Step(#[job(group)] pub(crate) Option<String>, #[job(sequence)] pub(crate) String);

pub(crate) fn step(group: &str, sequence: &str) -> Step {
    Step(Some(group.to_owned()), sequence.to_owned())
}

pub(crate) async fn add(fixture: &Fixture, group: &str, jobs: usize) -> Vec<JobId> {
    fixture.client.enqueue_many(vec![Work::of(group, Act::Nothing); jobs]).await.unwrap()
}

/// Adds so many jobs to each of the groups `prefix 000001` and so on.
pub(crate) async fn add_groups(fixture: &Fixture, prefix: &str, groups: usize, jobs: usize) {
    let enqueue = format!(
        "select evenkeel._insert(array_agg('main'::text), array_agg('work'::text), array_agg('{prefix}' || to_char(n, '000000')),
            array_agg('null'::text), null, null, null, null, false)
        from generate_series(1, {groups}) n, generate_series(1, {jobs})"
    );
    fixture.execute(&enqueue).await;
}

/// Makes a ready job look as if it had been due for so many seconds.
pub(crate) async fn age(fixture: &Fixture, id: JobId, seconds: u64) {
    fixture
        .execute(&format!("update evenkeel._ready set run_at = now() - interval '{seconds}s' where id = {id}"))
        .await;
}

pub(crate) async fn make_all_due(fixture: &Fixture) {
    fixture.execute("update evenkeel._scheduled set run_at = now() - interval '1s'").await;
}

/// Fetches until the answer is not busy. No jobs means empty.
pub(crate) async fn take(fixture: &Fixture, jobs: u32) -> Vec<FetchedJob> {
    within_patience("an answer other than busy", async {
        loop {
            match queue(fixture).fetch(jobs).await.unwrap() {
                Fetched::Jobs(jobs) => return jobs,
                Fetched::Empty => return Vec::new(),
                Fetched::Busy => {}
            }
        }
    })
    .await
}

pub(crate) fn worker(fixture: &Fixture) -> WorkerBuilder {
    Worker::builder(fixture.client.clone()).handler(work).share(fixture.journal.clone())
}

/// Stores what code declares of the queue and of [`Step`], and leaves no worker. Call it before there are jobs.
pub(crate) async fn declare(fixture: &Fixture, queue: Queue) {
    let worker = worker(fixture).handler(|_: Step| async {}).queue(queue).start().await.unwrap();
    fixture.workers_become(1).await;
    worker.shutdown().await.unwrap();
}

/// Takes a lease for a worker of eight slots that serves [`Work`] and [`Step`], and never claims.
pub(crate) async fn join_idle_worker(fixture: &Fixture) {
    let join = "select evenkeel._begin_lease('idle', 8, 3600, array_fill(evenkeel._queue_id('main'), '{2}'), '{work,step}', '{}')";
    fixture.execute(join).await;
}

#[track_caller]
pub(crate) fn exact<T: Copy + std::fmt::Debug>(figure: Figure<T>) -> T {
    assert!(figure.is_exact(), "{figure:?}");
    figure.get()
}

/// The time is at most this far ahead, and less than two minutes short of it.
#[track_caller]
pub(crate) fn assert_ahead(time: SystemTime, ahead: Duration) {
    let short = (SystemTime::now() + ahead).duration_since(time).unwrap();
    assert!(short < Duration::from_secs(120), "{short:?} short");
}
