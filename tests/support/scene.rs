//! Jobs, fetches and workers as the tests of limits and controls need them.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use evenkeel::{
    Fetched, FetchedJob, Job, JobId, JobState, NewJob, QueueHandle, Worker, WorkerBuilder, observe::Reason,
};

use crate::{Act, Event, Fixture, HOUR, NodeSpec, QUEUE, Record, Work, eventually, within_patience};

/// The handle of [`QUEUE`].
pub fn queue(fixture: &Fixture) -> QueueHandle {
    fixture.client.queue(QUEUE)
}

/// Sets the unit in which groups are charged. With an [`HOUR`] every job is short, so turns are exact on any machine.
pub async fn set_tick(fixture: &Fixture, tick: Duration) {
    let replace = format!(
        "create or replace function evenkeel._tick() returns float8 language sql immutable as 'select {}::float8'",
        tick.as_secs_f64()
    );
    fixture.execute(&replace).await;
}

/// A fixture in which all jobs count as equally long.
pub async fn with_equal_jobs() -> Fixture {
    let fixture = Fixture::new().await;
    set_tick(&fixture, HOUR).await;
    fixture
}

/// Makes the running jobs so old, by any tick, that a group which they fill goes to sleep.
pub async fn age_running_jobs(fixture: &Fixture) {
    fixture.execute("update evenkeel._running set started_at = started_at - interval '30 hours'").await;
}

/// How many groups a claim can come upon.
pub async fn awake(fixture: &Fixture) -> i64 {
    let count = "select count(*) from (
        select l.group_key from evenkeel._mail m, unnest(m.arrivals) l
        union select group_key from evenkeel._account where wake_at is null) awake";
    fixture.value(count).await
}

/// Adds jobs that succeed at once.
pub async fn add(fixture: &Fixture, group: &str, jobs: usize) -> Vec<JobId> {
    fixture.client.enqueue_many(std::iter::repeat_n(Work::of(group, Act::Nothing), jobs)).await.unwrap()
}

/// Adds jobs that each run until they are given to [`finish`].
pub async fn add_held(fixture: &Fixture, group: &str, jobs: usize) -> Vec<JobId> {
    fixture.client.enqueue_many((0..jobs).map(|_| Work::of(group, held()))).await.unwrap()
}

/// Waits at a gate of its own.
pub fn held() -> Act {
    static GATES: AtomicU32 = AtomicU32::new(0);
    Act::Await(GATES.fetch_add(1, Ordering::Relaxed).to_string())
}

/// Lets a [`held`] job end.
pub async fn release(fixture: &Fixture, id: JobId) {
    let Work(_, Act::Await(gate)) = fixture.job(id).await.payload().unwrap() else { panic!("job {id} is not held") };
    fixture.journal.open(&gate);
}

/// Lets a [`held`] job end, and waits until that is recorded.
pub async fn finish(fixture: &Fixture, id: JobId) {
    release(fixture, id).await;
    fixture.job_becomes(id, JobState::Succeeded).await;
}

/// Waits until the job's handler has begun.
pub async fn started(fixture: &Fixture, id: JobId) -> Record {
    recorded(fixture, id, 1, Event::Started).await
}

/// Every one of these jobs has started once, and no other job has.
pub fn assert_each_ran_once(fixture: &Fixture, ids: &[JobId]) {
    let mut ran: Vec<_> = fixture.journal.all(Event::Started).iter().map(|record| record.id).collect();
    ran.sort();
    assert_eq!(ran, ids);
}

/// How many rows of this group are running.
pub async fn running(fixture: &Fixture, group: &str) -> i64 {
    fixture
        .value(&format!("select count(*) from evenkeel.jobs where state = 'running' and group_key = '{group}'"))
        .await
}

/// A worker that finds jobs promptly or not at all. The end of another worker's lease also causes a poll.
pub fn unpolled(fixture: &Fixture) -> NodeSpec {
    NodeSpec { poll_interval: Some(HOUR), lease: Some(HOUR), ..fixture.node() }
}

/// Runs a job without a group. Its claim had slots to spare, and so took all else that could start.
pub async fn let_a_claim_pass(fixture: &Fixture) {
    let marker = fixture.client.enqueue(&Work(None, Act::Nothing)).await.unwrap();
    fixture.job_becomes(marker, JobState::Succeeded).await;
}

/// Waits out the polls that a worker makes as it starts, by a job that only a later one can make ready. Its claim takes all
/// else that can start.
pub async fn let_first_polls_pass(fixture: &Fixture) {
    let marker = fixture.client.enqueue(&Work(None, Act::Nothing)).delay(Duration::from_millis(200)).await.unwrap();
    fixture.job_becomes(marker, JobState::Succeeded).await;
}

/// Fetches until the answer is not busy. No jobs means empty.
pub async fn take(queue: &QueueHandle, jobs: u32) -> Vec<FetchedJob> {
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

/// The jobs of an answer that must have some.
#[track_caller]
pub fn jobs(fetched: Fetched) -> Vec<FetchedJob> {
    match fetched {
        Fetched::Jobs(jobs) => jobs,
        other => panic!("expected jobs, and the answer was {other:?}"),
    }
}

/// The answer is neither jobs nor busy.
#[track_caller]
pub fn assert_empty(fetched: Fetched) {
    assert!(matches!(fetched, Fetched::Empty), "expected empty, and the answer was {fetched:?}");
}

/// The answer is neither jobs nor empty.
#[track_caller]
pub fn assert_busy(fetched: Fetched) {
    assert!(matches!(fetched, Fetched::Busy), "expected busy, and the answer was {fetched:?}");
}

/// The jobs' ids, in the order given.
pub fn ids(jobs: &[FetchedJob]) -> Vec<JobId> {
    jobs.iter().map(FetchedJob::id).collect()
}

/// The jobs' groups in key order, with `-` for none.
pub fn groups(jobs: &[FetchedJob]) -> String {
    let mut groups: Vec<_> = jobs.iter().map(|job| job.group().unwrap_or("-")).collect();
    groups.sort_unstable();
    groups.concat()
}

/// The groups of this many fetches of one job each, in the order in which they were served.
pub async fn turns(fixture: &Fixture, fetches: usize) -> String {
    let mut order = String::new();
    for _ in 0..fetches {
        order += &groups(&take(&queue(fixture), 1).await);
    }
    order
}

/// Gathers statistics on all of the schema's tables.
pub async fn analyze(fixture: &Fixture) {
    let tables = "select string_agg(oid::regclass::text, ', ') from pg_class
        where relkind = 'r' and relnamespace = (select relnamespace from pg_class where oid = 'evenkeel.jobs'::regclass)";
    let tables: String = fixture.value(tables).await;
    fixture.connection().await.batch_execute(&format!("analyze {tables}")).await.unwrap();
}

/// A transaction that has fetched from the queue, which is busy until it ends.
pub async fn hold_queue<'a>(
    fixture: &Fixture,
    connection: &'a mut deadpool_postgres::Object,
) -> deadpool_postgres::Transaction<'a> {
    // A queue's first use creates its row, and a worker cannot start while that is uncommitted.
    queue(fixture).group("nobody").clear_concurrency().await.unwrap();
    let transaction = connection.transaction().await.unwrap();
    jobs(queue(fixture).fetch(1).on(&transaction).await.unwrap());
    transaction
}

/// Waits until each of the jobs has succeeded.
pub async fn all_succeed(fixture: &Fixture, ids: &[JobId]) {
    for &id in ids {
        fixture.job_becomes(id, JobState::Succeeded).await;
    }
}

/// The demand of [`QUEUE`], as it is displayed.
pub async fn demand(fixture: &Fixture) -> String {
    queue(fixture).demand().await.unwrap().to_string()
}

/// Why the job waits.
pub async fn reasons(fixture: &Fixture, id: JobId) -> Vec<Reason> {
    fixture.client.job(id).explain().await.unwrap().unwrap().reasons().to_vec()
}

/// The job as a producer without its type would give it.
pub fn untyped<J: Job>(job: &J) -> NewJob {
    NewJob::from_json(J::KIND.name(), J::KIND.queue(), &serde_json::to_string(job).unwrap())
}

/// A worker that polls too seldom for polling to pass a test.
pub fn worker(fixture: &Fixture) -> WorkerBuilder {
    Worker::builder(fixture.client.clone()).poll_interval(HOUR)
}

/// Waits at this gate.
pub fn until(gate: &str) -> Act {
    Act::Await(gate.to_owned())
}

/// Adds one job.
pub async fn enqueue(fixture: &Fixture, group: &str, act: Act) -> JobId {
    fixture.client.enqueue(&Work::of(group, act)).await.unwrap()
}

/// Enqueues a job, and waits until its handler has started.
pub async fn start(fixture: &Fixture, group: &str, act: Act) -> JobId {
    let id = enqueue(fixture, group, act).await;
    started(fixture, id).await;
    id
}

/// The job's records of this event.
pub fn records(fixture: &Fixture, id: JobId, event: Event) -> Vec<Record> {
    fixture.journal.all(event).into_iter().filter(|record| record.id == id).collect()
}

/// Waits for the job's `nth` record of this event, counted from 1.
pub async fn recorded(fixture: &Fixture, id: JobId, nth: usize, event: Event) -> Record {
    let what = format!("record {nth} of {event:?} for job {id}");
    eventually(&what, async || records(fixture, id, event).len() >= nth).await;
    records(fixture, id, event).swap_remove(nth - 1)
}

/// Waits until another session waits for this transaction.
pub async fn is_awaited(fixture: &Fixture, transaction: &deadpool_postgres::Transaction<'_>) {
    let pid: i32 = transaction.query_one("select pg_backend_pid()", &[]).await.unwrap().get(0);
    let awaited =
        format!("select exists (select from pg_locks where not granted and {pid} = any(pg_blocking_pids(pid)))");
    eventually("a wait for the transaction", async || fixture.value(&awaited).await).await;
}
