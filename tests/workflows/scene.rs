//! A worker whose one handler each test writes, and children that the test itself fetches and ends.

use std::{ops::Deref, time::Duration};

use evenkeel::{Context, Job, JobId, JobState, Worker, WorkerBuilder};
pub(super) use evenkeel_tests::{Counter, Gate, assert_says};
use evenkeel_tests::{Fixture, HOUR, eventually, scene::take};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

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
