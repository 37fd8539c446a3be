//! A worker whose one handler each test writes, and children that the test itself fetches and ends.

use std::{
    ops::Deref,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use evenkeel::{Context, Job, JobId, JobState, Worker, WorkerBuilder};
use evenkeel_tests::{
    Fixture, eventually,
    scene::{HOUR, take},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::sync::Semaphore;

/// The number tells a handler which of its jobs this is.
#[derive(Serialize, Deserialize, Job)]
#[job(kind = "flow", queue = "flows", max_attempts = 3)]
pub(super) struct Flow(#[job(group)] pub(super) Option<String>, pub(super) u32);

/// No worker serves it unless the test adds a handler.
#[derive(Clone, Serialize, Deserialize, Job)]
#[job(kind = "part", queue = "parts")]
pub(super) struct Part(pub(super) u32);

pub(super) struct Scene {
    fixture: Fixture,
    /// Starts of the handler of [`Flow`].
    pub(super) runs: Counter,
}

impl Deref for Scene {
    type Target = Fixture;

    fn deref(&self) -> &Fixture {
        &self.fixture
    }
}

impl Scene {
    pub(super) async fn new() -> Self {
        Self { fixture: Fixture::new().await, runs: Counter::default() }
    }

    /// It never polls, and retries at once.
    pub(super) fn worker<T, Run>(&self, handler: impl Fn(u32, Context) -> Run + Send + Sync + 'static) -> WorkerBuilder
    where
        T: Serialize + 'static,
        Run: Future<Output = anyhow::Result<T>> + Send + 'static,
    {
        let runs = self.runs.clone();
        let counted = move |job: Flow, ctx: Context| {
            runs.add();
            handler(job.1, ctx)
        };
        Worker::builder(self.client.clone())
            .handler(counted)
            .poll_interval(HOUR)
            .lease(HOUR)
            .backoff(|_| Some(Duration::ZERO))
    }

    pub(super) async fn start<T, Run>(&self, handler: impl Fn(u32, Context) -> Run + Send + Sync + 'static) -> Worker
    where
        T: Serialize + 'static,
        Run: Future<Output = anyhow::Result<T>> + Send + 'static,
    {
        self.worker(handler).start().await.unwrap()
    }

    pub(super) async fn enqueue(&self, number: u32) -> JobId {
        self.client.enqueue(&flow(number)).await.unwrap()
    }

    pub(super) async fn suspended(&self, number: u32) -> JobId {
        let id = self.enqueue(number).await;
        self.job_becomes(id, JobState::Suspended).await;
        id
    }

    /// Waits until the job has finished, which must be as a success.
    pub(super) async fn output<T: DeserializeOwned>(&self, id: JobId) -> T {
        eventually("the job's end", async || self.state(id).await.is_finished()).await;
        let job = self.job(id).await;
        assert_eq!(job.state(), JobState::Succeeded, "{job:?}");
        serde_json::from_value(job.output().unwrap().unwrap_or_default()).unwrap()
    }

    /// Waits until the job has finished, which must be as dead, and returns its errors.
    pub(super) async fn errors(&self, id: JobId) -> Vec<String> {
        eventually("the job's end", async || self.state(id).await.is_finished()).await;
        let job = self.job(id).await;
        assert_eq!(job.state(), JobState::Dead, "{job:?}");
        job.failures().iter().map(|failure| failure.error().to_owned()).collect()
    }

    pub(super) async fn state(&self, id: JobId) -> JobState {
        self.job(id).await.state()
    }

    /// Makes this many ready parts run, and returns them by id.
    pub(super) async fn take_parts(&self, parts: usize) -> Vec<JobId> {
        let mut ids = Vec::new();
        eventually("the parts", async || {
            ids.extend(take(&self.client.queue("parts"), (parts - ids.len()) as u32).await.iter().map(|job| job.id()));
            ids.len() == parts
        })
        .await;
        ids.sort();
        ids
    }

    /// The statement that ends a running part: with an output, or without one as dead.
    pub(super) fn ending(&self, id: JobId, output: Option<u32>) -> String {
        let call = output
            .map_or("give_up(id, claim, 'unreadable')".to_owned(), |output| format!("complete(id, claim, '{output}')"));
        self.sql(&format!("select evenkeel.{call} from evenkeel._running where id = {id}"))
    }

    pub(super) async fn end(&self, id: JobId, output: Option<u32>) {
        self.connection().await.batch_execute(&self.ending(id, output)).await.unwrap();
    }

    pub(super) async fn rows(&self, table: &str) -> i64 {
        self.value(&format!("select count(*) from evenkeel.{table}")).await
    }

    pub(super) async fn errands_are_done(&self) {
        let run = "select next_seconds is null or next_seconds > 60 from evenkeel._run_due_errands()";
        eventually("the errands' end", async || self.value(run).await).await;
    }

    /// Purges as if these finished jobs were years old.
    pub(super) async fn purge_as_old(&self, ids: &[JobId]) {
        let ids: Vec<_> = ids.iter().map(JobId::to_string).collect();
        let age =
            format!("update evenkeel._finished set finished_at = '2001-01-01 00:00Z' where id in ({})", ids.join(","));
        self.execute(&age).await;
        self.purge().await;
    }

    pub(super) async fn exists(&self, id: JobId) -> bool {
        self.client.job(id).get().await.unwrap().is_some()
    }

    pub(super) async fn assert_nothing_is_left(&self) {
        self.errands_are_done().await;
        for table in ["_step", "_edge", "_signal", "_errand"] {
            assert_eq!(self.rows(table).await, 0, "rows in {table}");
        }
    }
}

pub(super) fn flow(number: u32) -> Flow {
    Flow(Some("acme".to_owned()), number)
}

#[track_caller]
pub(super) fn assert_says(text: impl ToString, phrase: &str) {
    let text = text.to_string();
    assert!(text.contains(phrase), "no {phrase:?} in {text:?}");
}

#[derive(Clone, Default)]
pub(super) struct Counter(Arc<AtomicUsize>);

impl Counter {
    /// One that handlers can copy.
    pub(super) fn leaked() -> &'static Self {
        Box::leak(Box::default())
    }

    /// Returns the count with this one.
    pub(super) fn add(&self) -> usize {
        self.0.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(super) fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

/// Holds up whoever passes it until the test opens it.
pub(super) struct Gate {
    closed: Semaphore,
    arrivals: Counter,
}

impl Gate {
    pub(super) fn leaked() -> &'static Self {
        Box::leak(Box::new(Self { closed: Semaphore::new(0), arrivals: Counter::default() }))
    }

    pub(super) async fn pass(&self) -> anyhow::Result<()> {
        self.arrivals.add();
        let _ = self.closed.acquire().await;
        Ok(())
    }

    pub(super) async fn is_reached(&self, times: usize) {
        eventually("a handler at the gate", async || self.arrivals.get() >= times).await;
    }

    pub(super) fn open(&self) {
        self.closed.close();
    }
}
