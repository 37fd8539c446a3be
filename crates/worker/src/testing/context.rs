use std::{
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use evenkeel_core::{
    Client, DeadJob, Error, GroupKey, Job, JobId, Kind, Outcome, StepKind, Use,
    deadpool_postgres::{
        Manager, Pool,
        tokio_postgres::{Config, NoTls},
    },
    engine::{self, Claimed, Progress},
};

use serde::{Serialize, de::DeserializeOwned};

use super::{or_panic, steps::Steps};
use crate::{
    Batched, Context, IntoHandler, StopReason,
    attempt::{AnyTransaction, Attempt, Store},
    call::Call,
    handler::{Decoded, SharedValues},
    workflow::Workflow,
};

/// One attempt at a job, without a worker or a database.
///
/// ```
/// # use evenkeel_core::{Job, Kind, Outcome};
/// # use evenkeel_worker::{Context, testing::TestContext};
/// # #[derive(serde::Serialize, serde::Deserialize)]
/// # struct Export;
/// # impl Job for Export { const KIND: Kind = Kind::new("export"); }
/// async fn export(_: Export, ctx: Context) -> Outcome {
///     Outcome::output(&ctx.attempt())
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// let test = TestContext::builder(&Export).attempt(3).build();
/// assert_eq!(test.run(export).await, Outcome::output(&3));
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct TestContext {
    context: Context,
    memory: Arc<Memory>,
}

impl TestContext {
    /// The first attempt at `job`, whose id is 1.
    #[track_caller]
    pub fn new<J: Job>(job: &J) -> Self {
        Self::builder(job).build()
    }

    /// For another attempt, shared values or a client.
    ///
    /// # Panics
    /// If `job` cannot be written as JSON.
    #[track_caller]
    pub fn builder<J: Job>(job: &J) -> TestContextBuilder {
        let uses = job.uses();
        let job = Claimed {
            id: 1.into(),
            claim: 1,
            kind: J::KIND.name().to_owned(),
            group: job.group(),
            priority: J::KIND.priority(),
            attempt: 1,
            max_attempts: J::KIND.max_attempts(),
            options: None,
            waited: Duration::ZERO,
            created_at_us: 0,
            payload: or_panic("write the job as JSON", serde_json::to_string(job)),
            riders: Vec::new(),
        };
        TestContextBuilder {
            kind: J::KIND,
            job,
            uses,
            shared: SharedValues::default(),
            client: None,
            steps: Steps::default(),
        }
    }

    /// The context, for calling a handler as the function that it is.
    pub fn context(&self) -> Context {
        self.context.clone()
    }

    /// Calls `handler` with the job and the shared values, and returns what its result means for the job.
    ///
    /// It runs until it returns: there is no timeout, and a panic is the test's own. Sleeps end at once, and so does the wait for
    /// a signal that the builder was not given. Each call finds the steps that earlier ones stored.
    pub async fn run<Marker>(&self, handler: impl IntoHandler<Marker>) -> Outcome {
        let handler = handler.into_registration().handler;
        let attempt = &self.context.0;
        attempt.workflow.reset();
        attempt.job.checked(attempt.workflow.drive(|| handler.handle(self.context())).await)
    }

    /// Calls a batch handler with the jobs of `tests`, and returns what its result means for each. The shared values are the first one's.
    pub async fn run_batch(tests: &[Self], handler: Batched) -> Vec<Outcome> {
        let Some(first) = tests.first() else { return Vec::new() };
        let ctx = Context::of_batch(first.context(), tests.iter().map(Self::context).collect());
        let of_call = handler.into_registration().handler.handle(ctx.clone()).await;
        tests.iter().zip(ctx.outcomes(of_call)).map(|(test, outcome)| test.context.0.job.checked(outcome)).collect()
    }

    /// Tells the handler to stop, through [`Context::cancelled`] and [`Context::stop_reason`].
    pub fn stop(&self, reason: StopReason) {
        self.context.0.call.stop(reason);
    }

    /// The cost that the handler last gave to [`Context::settle`] for this resource.
    pub fn settled(&self, resource: &str) -> Option<i64> {
        self.memory.settled.lock().unwrap_or_else(PoisonError::into_inner).get(resource).copied()
    }

    /// The value that is stored for this step.
    ///
    /// # Panics
    /// If it does not fit `T`.
    #[track_caller]
    pub fn step<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        Some(or_panic("read the step", serde_json::from_str(&self.memory.steps.value(name)?)))
    }

    /// The success that the handler gave to [`Context::complete`], which here runs no statement in its transaction.
    pub fn completion(&self) -> Option<Outcome> {
        self.memory.completion.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// The settings of a [`TestContext`].
#[must_use]
pub struct TestContextBuilder {
    kind: Kind,
    job: Claimed,
    uses: Vec<Use>,
    shared: SharedValues,
    client: Option<Client>,
    steps: Steps,
}

impl TestContextBuilder {
    /// The job's id.
    pub fn id(mut self, id: impl Into<JobId>) -> Self {
        self.job.id = id.into();
        self
    }

    /// The number of the attempt, from 1.
    pub fn attempt(mut self, attempt: u32) -> Self {
        self.job.attempt = attempt;
        self
    }

    /// The number of the last attempt, in place of the kind's.
    pub fn max_attempts(mut self, max_attempts: u32) -> Self {
        self.job.max_attempts = max_attempts;
        self
    }

    /// The job's group, in place of the one in its payload.
    pub fn group(mut self, group: impl GroupKey) -> Self {
        self.job.group = group.group_key();
        self
    }

    /// Has the job use a resource besides those of its type, as a producer can.
    pub fn uses(mut self, used: Use) -> Self {
        self.uses.push(used);
        self
    }

    /// Makes the job the follow-up of one that died with this error.
    pub fn dead_job(mut self, id: impl Into<JobId>, error: impl Into<String>) -> Self {
        self.job.options.get_or_insert_default().dead_job = Some(DeadJob::new(id.into(), error.into()));
        self
    }

    /// Has an earlier attempt stored this step, so that its work is not done.
    #[track_caller]
    pub fn step<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Self {
        self.stored(name, StepKind::Step, value)
    }

    /// Has the job got this signal.
    #[track_caller]
    pub fn signal<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Self {
        self.stored(name, StepKind::Signal, value)
    }

    /// Has the children of this step ended: each with an output, or dead with an error. Their ids count from 1001.
    #[track_caller]
    pub fn children<T: Serialize>(
        self,
        name: &str,
        results: impl IntoIterator<Item = Result<T, &'static str>>,
    ) -> Self {
        let ended = |(id, result): (i64, Result<T, &'static str>)| match result {
            Ok(output) => (id, "succeeded", Some(output), None),
            Err(error) => (id, "dead", None, Some(error)),
        };
        self.stored(name, StepKind::Children, &(1001..).zip(results).map(ended).collect::<Vec<_>>())
    }

    #[track_caller]
    fn stored<T: Serialize + ?Sized>(self, name: &str, kind: StepKind, value: &T) -> Self {
        self.steps.store(
            name.to_owned(),
            kind,
            Some(or_panic("write the value as JSON", serde_json::to_string(value))),
        );
        self
    }

    /// Shares `value`, as [`WorkerBuilder::share`](crate::WorkerBuilder::share) does.
    pub fn share<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.shared.insert(value);
        self
    }

    /// What [`Context::client`] returns. Without this its pool is closed, and every call on it fails at once.
    pub fn client(mut self, client: Client) -> Self {
        self.client = Some(client);
        self
    }

    /// Makes the context.
    ///
    /// # Panics
    /// If a worker would refuse the job's kind, or an enqueue its uses.
    #[track_caller]
    pub fn build(mut self) -> TestContext {
        or_panic("make a test context", engine::validate_kind(&self.kind).and(self.job.set_uses(self.uses)));
        let client = self.client.unwrap_or_else(closed_client);
        let memory =
            Arc::new(Memory { client, completion: Mutex::default(), settled: Mutex::default(), steps: self.steps });
        let attempt = Attempt {
            kind: self.kind,
            job: self.job,
            decoded: Decoded::default(),
            call: Arc::new(Call::new(None, 1)),
            shared: Arc::new(self.shared),
            store: Arc::<Memory>::clone(&memory),
            workflow: Workflow::default(),
        };
        TestContext { context: Context::of_job(Arc::new(attempt)), memory }
    }
}

impl fmt::Debug for TestContextBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TestContextBuilder").field("kind", &self.job.kind).finish_non_exhaustive()
    }
}

/// Takes a handler's writes in place of a database.
#[derive(Debug)]
pub(super) struct Memory {
    pub(super) steps: Steps,
    client: Client,
    completion: Mutex<Option<Outcome>>,
    settled: Mutex<HashMap<String, i64>>,
}

#[async_trait]
impl Store for Memory {
    fn client(&self) -> &Client {
        &self.client
    }

    async fn set_progress(&self, _: &Attempt, _: Progress) -> Result<(), Error> {
        Ok(())
    }

    async fn settle(&self, attempt: &Attempt, resource: &str, cost: i64, _: &[JobId]) -> Result<(), Error> {
        attempt.job.check_settlement(resource, cost)?;
        self.settled.lock().unwrap_or_else(PoisonError::into_inner).insert(resource.to_owned(), cost);
        Ok(())
    }

    async fn complete(&self, _: &Attempt, success: Outcome, _: AnyTransaction<'_>) -> Result<(), Error> {
        *self.completion.lock().unwrap_or_else(PoisonError::into_inner) = Some(success);
        Ok(())
    }
}

fn closed_client() -> Client {
    let pool = or_panic("make a pool", Pool::builder(Manager::new(Config::new(), NoTls)).build());
    pool.close();
    or_panic("make a client", Client::builder().pool(pool).build())
}
