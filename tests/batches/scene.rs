//! A worker with one batch handler, whose calls are recorded.

use std::{
    ops::{Deref, Range},
    sync::{Arc, Mutex},
    time::Duration,
};

use evenkeel::{Batched, Context, Job, JobId, JobState, NewJob, Outcome, Worker, WorkerBuilder, observe::Reason};
use evenkeel_tests::{Fixture, Gate, HOUR, QUEUE, eventually};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "item", queue = "main", max_attempts = 2)]
pub(super) struct Item(#[job(group)] pub(super) String, pub(super) u32);

pub(super) fn item(number: u32) -> NewJob {
    NewJob::new(&Item("acme".to_owned(), number))
}

pub(super) struct Scene {
    fixture: Fixture,
    calls: Arc<Mutex<Vec<Vec<u32>>>>,
}

impl Deref for Scene {
    type Target = Fixture;

    fn deref(&self) -> &Fixture {
        &self.fixture
    }
}

impl Scene {
    pub(super) async fn new() -> Self {
        Self { fixture: Fixture::new().await, calls: Arc::default() }
    }

    /// Makes a handler of one that takes its jobs' numbers.
    pub(super) fn recorded<Run, Handler>(
        &self,
        handler: Handler,
    ) -> impl Fn(Vec<Item>, Context) -> Run + use<Run, Handler>
    where
        Handler: Fn(Vec<u32>, Context) -> Run,
    {
        let calls = Arc::clone(&self.calls);
        move |jobs, ctx| {
            let numbers: Vec<_> = jobs.iter().map(|job| job.1).collect();
            calls.lock().unwrap().push(numbers.clone());
            handler(numbers, ctx)
        }
    }

    /// One that succeeds at once.
    pub(super) fn plain(&self, size: usize) -> Batched {
        Batched::new(size, self.recorded(async |_, _| Outcome::success()))
    }

    pub(super) fn gated(&self, size: usize, gate: &'static Gate) -> Batched {
        Batched::new(size, self.recorded(move |_, _| gate.pass()))
    }

    /// It never polls, and retries at once.
    pub(super) fn worker(&self, handler: Batched) -> WorkerBuilder {
        let worker = Worker::builder(self.client.clone()).handler(handler);
        worker.poll_interval(HOUR).lease(HOUR).backoff(|_| Some(Duration::ZERO))
    }

    pub(super) async fn start(&self, handler: Batched) -> Worker {
        self.worker(handler).start().await.unwrap()
    }

    pub(super) async fn add(&self, numbers: Range<u32>) -> Vec<JobId> {
        self.add_jobs(numbers.map(item)).await
    }

    pub(super) async fn add_jobs(&self, jobs: impl IntoIterator<Item = NewJob>) -> Vec<JobId> {
        self.client.enqueue_many(Vec::from_iter(jobs)).await.unwrap()
    }

    pub(super) async fn limit_groups_to(&self, limit: u32) {
        self.client.queue(QUEUE).set_group_concurrency(limit).await.unwrap();
    }

    pub(super) async fn succeeded(&self, jobs: i64) {
        self.count_becomes(jobs, JobState::Succeeded).await;
    }

    /// In the order in which they began.
    pub(super) fn calls(&self) -> Vec<Vec<u32>> {
        self.calls.lock().unwrap().clone()
    }

    pub(super) fn sorted_calls(&self) -> Vec<Vec<u32>> {
        let mut calls = self.calls();
        calls.sort();
        calls
    }

    pub(super) async fn errors(&self, id: JobId) -> Vec<String> {
        self.job(id).await.failures().iter().map(|failure| failure.error().to_owned()).collect()
    }

    pub(super) async fn comes_to_wait(&self, id: JobId, is_reason: impl Fn(&Reason) -> bool) -> Reason {
        let mut found = None;
        eventually("the reason", async || {
            let explanation = self.client.job(id).explain().await.unwrap().unwrap();
            found = explanation.reasons().iter().find(|reason| is_reason(reason)).cloned();
            found.is_some()
        })
        .await;
        found.unwrap()
    }
}
