use futures::{FutureExt, future::BoxFuture};
use serde::Deserialize;

use crate::{
    BoxError, Error, ErrorKind, JobId, Outcome, Param, QueueHandle, Transaction, claimed::Claimed,
    transaction::query_json,
};

/// A job that you have fetched, and must complete or fail before its lease runs out.
#[derive(Debug)]
pub struct FetchedJob {
    queue: QueueHandle,
    job: Claimed,
}

impl FetchedJob {
    pub(super) fn new(queue: QueueHandle, job: Claimed) -> Self {
        Self { queue, job }
    }

    /// The job's id.
    pub fn id(&self) -> JobId {
        self.job.id
    }

    /// The name of the job's kind, as it is stored.
    pub fn kind(&self) -> &str {
        &self.job.kind
    }

    /// The key of the job's group.
    pub fn group(&self) -> Option<&str> {
        self.job.group.as_deref()
    }

    /// The number of this attempt, from 1.
    pub fn attempt(&self) -> u32 {
        self.job.attempt
    }

    /// A number that is larger with each later claim in this queue, to fence your writes elsewhere.
    pub fn claim_token(&self) -> i64 {
        self.job.claim
    }

    /// The payload as `T`, or an error that names the field that does not fit.
    pub fn payload<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        self.job.decode()
    }

    /// Records that the job succeeded.
    pub fn complete(&self) -> Finish<'_> {
        self.finish(Outcome::success())
    }

    /// Records that the attempt failed. The job is retried after a backoff if it has attempts left.
    pub fn fail(&self, error: impl Into<BoxError>) -> Finish<'_> {
        self.finish(Outcome::fail(error))
    }

    /// Records any outcome, such as an output or a snooze.
    pub fn finish(&self, outcome: Outcome) -> Finish<'_> {
        Finish { fetched: self, outcome }
    }
}

/// An outcome that is recorded once this is awaited.
///
/// That fails with [`ErrorKind::StaleClaim`] if the job was rescued, or is already finished.
#[derive(Debug)]
#[must_use = "the outcome is recorded only when this is awaited"]
pub struct Finish<'a> {
    fetched: &'a FetchedJob,
    outcome: Outcome,
}

impl Finish<'_> {
    /// Records the outcome inside your transaction. The job's slot is freed when that commits.
    pub async fn on(self, mut transaction: impl Transaction) -> Result<(), Error> {
        let FetchedJob { queue, job } = self.fetched;
        let ending = &self.outcome.0;
        let (id, claim) = (job.id.to_string(), job.claim.to_string());
        let delay = ending.delay_seconds().map(|seconds| seconds.to_string());
        let params = [
            queue.name.as_str().into(),
            job.group.as_deref().unwrap_or_default().into(),
            id.as_str().into(),
            claim.as_str().into(),
            ending.name().into(),
            Param::Text(ending.detail()),
            Param::Text(delay.as_deref()),
        ];
        let sql = "select evenkeel._finish_fetched($1, $2, $3::bigint, $4::bigint, $5, $6, $7::float8)::text";
        if query_json(&mut transaction, &queue.client.sql(sql), &params).await? {
            return Ok(());
        }
        let message =
            format!("job {id} is no longer yours: it is already finished, or its lease ran out and it was rescued");
        Err(Error::new(ErrorKind::StaleClaim, message))
    }
}

impl<'a> IntoFuture for Finish<'a> {
    type Output = Result<(), Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let database = self.fetched.queue.client.database();
        self.on(database).boxed()
    }
}
