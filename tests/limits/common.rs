//! Jobs, fetches and workers as these tests need them.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use evenkeel::{Fetched, FetchedJob, JobId, JobState, QueueHandle};
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, QUEUE, Record, Work, eventually, within_patience};

pub(crate) const HOUR: Duration = Duration::from_secs(3600);

pub(crate) fn queue(fixture: &Fixture) -> QueueHandle {
    fixture.client.queue(QUEUE)
}

/// Adds jobs that succeed at once.
pub(crate) async fn add(fixture: &Fixture, group: &str, jobs: usize) -> Vec<JobId> {
    fixture.client.enqueue_many(std::iter::repeat_n(Work::of(group, Act::Nothing), jobs)).await.unwrap()
}

/// Adds jobs that each run until they are given to [`finish`].
pub(crate) async fn add_held(fixture: &Fixture, group: &str, jobs: usize) -> Vec<JobId> {
    fixture.client.enqueue_many((0..jobs).map(|_| Work::of(group, held()))).await.unwrap()
}

/// Waits at a gate of its own.
pub(crate) fn held() -> Act {
    static GATES: AtomicU32 = AtomicU32::new(0);
    Act::Await(GATES.fetch_add(1, Ordering::Relaxed).to_string())
}

/// Lets a [`held`] job end.
pub(crate) async fn release(fixture: &Fixture, id: JobId) {
    let Work(_, Act::Await(gate)) = fixture.job(id).await.payload().unwrap() else { panic!("job {id} is not held") };
    fixture.journal.open(&gate);
}

/// Lets a [`held`] job end, and waits until that is recorded.
pub(crate) async fn finish(fixture: &Fixture, id: JobId) {
    release(fixture, id).await;
    fixture.job_becomes(id, JobState::Succeeded).await;
}

/// Waits until the job's handler has begun.
pub(crate) async fn started(fixture: &Fixture, id: JobId) -> Record {
    let find = || fixture.journal.all(Event::Started).into_iter().find(|record| record.id == id);
    eventually(&format!("job {id} starts"), async || find().is_some()).await;
    find().unwrap()
}

/// Every one of these jobs has started once, and no other job has.
pub(crate) fn assert_each_ran_once(fixture: &Fixture, ids: &[JobId]) {
    let mut ran: Vec<_> = fixture.journal.all(Event::Started).iter().map(|record| record.id).collect();
    ran.sort();
    assert_eq!(ran, ids);
}

pub(crate) async fn running(fixture: &Fixture, group: &str) -> i64 {
    fixture
        .value(&format!("select count(*) from evenkeel.jobs where state = 'running' and group_key = '{group}'"))
        .await
}

/// A worker that finds jobs promptly or not at all. The end of another worker's lease also causes a poll.
pub(crate) fn unpolled(fixture: &Fixture) -> NodeSpec {
    NodeSpec { poll_interval: Some(HOUR), lease: Some(HOUR), ..fixture.node() }
}

/// Runs a job without a group. Its claim had slots to spare, and so took all else that could start.
pub(crate) async fn let_a_claim_pass(fixture: &Fixture) {
    let marker = fixture.client.enqueue(&Work(None, Act::Nothing)).await.unwrap();
    fixture.job_becomes(marker, JobState::Succeeded).await;
}

/// Waits out the polls that a worker makes as it starts, by a job that only a later one can make ready.
pub(crate) async fn let_first_polls_pass(fixture: &Fixture) {
    let marker = fixture.client.enqueue(&Work(None, Act::Nothing)).delay(Duration::from_millis(200)).await.unwrap();
    fixture.job_becomes(marker, JobState::Succeeded).await;
}

/// Fetches until the answer is not busy. No jobs means empty.
pub(crate) async fn take(queue: &QueueHandle, jobs: u32) -> Vec<FetchedJob> {
    within_patience("an answer other than busy", async {
        loop {
            match queue.fetch(jobs).await.unwrap() {
                Fetched::Jobs(jobs) => return jobs,
                Fetched::Empty => return Vec::new(),
                Fetched::Busy => {}
            }
        }
    })
    .await
}

#[track_caller]
pub(crate) fn jobs(fetched: Fetched) -> Vec<FetchedJob> {
    match fetched {
        Fetched::Jobs(jobs) => jobs,
        other => panic!("expected jobs, and the answer was {other:?}"),
    }
}

#[track_caller]
pub(crate) fn assert_empty(fetched: Fetched) {
    assert!(matches!(fetched, Fetched::Empty), "expected empty, and the answer was {fetched:?}");
}

#[track_caller]
pub(crate) fn assert_busy(fetched: Fetched) {
    assert!(matches!(fetched, Fetched::Busy), "expected busy, and the answer was {fetched:?}");
}

pub(crate) fn ids(jobs: &[FetchedJob]) -> Vec<JobId> {
    jobs.iter().map(FetchedJob::id).collect()
}

/// The jobs' groups in key order, with `-` for none.
pub(crate) fn groups(jobs: &[FetchedJob]) -> String {
    let mut groups: Vec<_> = jobs.iter().map(|job| job.group().unwrap_or("-")).collect();
    groups.sort_unstable();
    groups.concat()
}

/// The groups of this many fetches of one job each, in the order in which they were served.
pub(crate) async fn turns(fixture: &Fixture, fetches: usize) -> String {
    let mut order = String::new();
    for _ in 0..fetches {
        order += &groups(&take(&queue(fixture), 1).await);
    }
    order
}

/// Gathers statistics on all of the schema's tables.
pub(crate) async fn analyze(fixture: &Fixture) {
    let tables = "select string_agg(oid::regclass::text, ', ') from pg_class
        where relkind = 'r' and relnamespace = (select relnamespace from pg_class where oid = 'evenkeel.jobs'::regclass)";
    let tables: String = fixture.value(tables).await;
    fixture.connection().await.batch_execute(&format!("analyze {tables}")).await.unwrap();
}

/// A transaction that has fetched from the queue, which is busy until it ends.
pub(crate) async fn hold_queue<'a>(
    fixture: &Fixture,
    connection: &'a mut deadpool_postgres::Object,
) -> deadpool_postgres::Transaction<'a> {
    // A queue's first use creates its row, and a worker cannot start while that is uncommitted.
    queue(fixture).group("nobody").clear_concurrency().await.unwrap();
    let transaction = connection.transaction().await.unwrap();
    jobs(queue(fixture).fetch(1).on(&transaction).await.unwrap());
    transaction
}
