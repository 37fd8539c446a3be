use std::time::Duration;

use futures::{FutureExt, future::BoxFuture};
use serde::{Deserialize, Serialize};

use super::lease_seconds;
use crate::{
    BoxError, Cost, Error, JobId, Outcome, Param, QueueHandle, Transaction, Use,
    calls::manage::stale_claim,
    connection::transaction::query_json,
    types::{
        claimed::{self, Claimed},
        outcome::Ending,
    },
};

/// A job that you have fetched, and must complete or fail before its lease runs out.
///
/// ```no_run
/// # use std::time::*;
/// # use evenkeel_core::*;
/// # async fn example(job: FetchedJob, tx: deadpool_postgres::Transaction<'_>) -> Result<(), BoxError> {
/// let pages: Vec<String> = job.payload()?;
/// for (done, page) in pages.iter().enumerate() {
///     if job.extend(Duration::from_secs(60)).await? == Extended::Cancelled {
///         return Ok(job.fail("cancelled").await?);
///     }
///     job.set_progress(&done).await?;
///     println!("printing {page}");
/// }
/// job.finish(Outcome::output(&pages.len())).on(&tx).await?;
/// # Ok(()) }
/// ```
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

    /// The resources that the job holds.
    pub fn uses(&self) -> &[Use] {
        self.job.uses()
    }

    /// The number of this attempt, from 1.
    pub fn attempt(&self) -> u32 {
        self.job.attempt
    }

    /// The number of the attempt after which the job is dead.
    pub fn max_attempts(&self) -> u32 {
        self.job.max_attempts
    }

    /// A number that is larger with each later claim in this queue, to fence your writes elsewhere.
    pub fn claim_token(&self) -> i64 {
        self.job.claim
    }

    /// A key that is the same at every attempt, and that no other job ever gets, as an id can after a failover.
    pub fn idempotency_key(&self) -> String {
        self.job.idempotency_key()
    }

    /// The payload as `T`, or an error that names the field that does not fit.
    pub fn payload<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        self.job.decode()
    }

    /// Makes the lease last at least this long from now, and tells whether the job is still wanted.
    ///
    /// A lease that has run out can be extended until its job is rescued. After that, or once the job is finished,
    /// this fails with [`StaleClaim`](crate::ErrorKind::StaleClaim).
    pub async fn extend(&self, lease: Duration) -> Result<Extended, Error> {
        let client = &self.queue.client;
        let (id, claim, lease) = (self.job.id.to_string(), self.job.claim.to_string(), lease_seconds(lease)?);
        let sql = client
            .sql("select to_json(evenkeel.extend($1::bigint, $2::bigint, make_interval(secs => $3::float8)))::text");
        let params = [id.as_str().into(), claim.as_str().into(), lease.as_str().into()];
        match query_json::<String>(&mut client.database(), &sql, &params).await?.as_str() {
            "held" => Ok(Extended::Held),
            "cancelled" => Ok(Extended::Cancelled),
            _ => Err(stale_claim(self.job.id)),
        }
    }

    /// Stores how far the job has come, as up to 64 KiB of JSON, for [`JobInfo::progress`](crate::JobInfo::progress).
    pub async fn set_progress<T: Serialize + ?Sized>(&self, progress: &T) -> Result<(), Error> {
        self.job.set_progress(&self.queue.client, crate::calls::manage::Progress::new(progress)?).await
    }

    /// Replaces the cost that this attempt took of the rate of `resource` with its true one, which may be higher or lower.
    pub async fn settle(&self, resource: &str, cost: impl Cost) -> Result<(), Error> {
        self.job.settle(&self.queue.client, resource, cost.cost(), &[]).await
    }

    /// Records that the job succeeded.
    pub fn complete(&self) -> Finish<'_> {
        self.finish(Outcome::success())
    }

    /// Records that the attempt failed. The job is retried after a backoff if it has attempts left.
    pub fn fail(&self, error: impl Into<BoxError>) -> Finish<'_> {
        self.finish(Outcome::fail(error))
    }

    /// Records any outcome, such as an output, a snooze or giving up.
    pub fn finish(&self, outcome: Outcome) -> Finish<'_> {
        Finish { fetched: self, outcome: self.job.checked(outcome) }
    }
}

/// What [`FetchedJob::extend`] found. Either way the lease is extended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[must_use = "the job may have been cancelled"]
pub enum Extended {
    /// Go on with the job.
    Held,
    /// The job was cancelled or deleted. Stop, and then record any outcome but success to free its slot.
    Cancelled,
}

/// An outcome that is recorded once this is awaited.
///
/// That fails with [`StaleClaim`](crate::ErrorKind::StaleClaim) if the job was rescued, or is already finished.
#[derive(Debug)]
#[must_use = "the outcome is recorded only when this is awaited"]
pub struct Finish<'a> {
    fetched: &'a FetchedJob,
    outcome: Outcome,
}

impl Finish<'_> {
    /// Records the outcome inside your transaction. The job's slot is freed when that commits.
    ///
    /// A stale claim aborts the transaction, so that it can commit nothing. An output that cannot be stored is refused.
    pub async fn on(self, mut transaction: impl Transaction) -> Result<(), Error> {
        let id = self.fetched.id();
        self.outcome.require_storable(id)?;
        self.fetched.queue.client.apply_notify(&mut transaction).await?;
        self.record(&mut transaction, true).await.map_err(|error| claimed::unfinished(id, error))
    }

    async fn record(&self, transaction: &mut impl Transaction, aborts_if_stale: bool) -> Result<(), Error> {
        let FetchedJob { queue, job } = self.fetched;
        if let Ending::OutputOmitted { reason } = &self.outcome.0 {
            tracing::error!(job = i64::from(job.id), reason, "the job succeeded, but its output is not stored");
        }
        let ending = &self.outcome.0;
        let (id, claim) = (job.id.to_string(), job.claim.to_string());
        let delay = ending.delay_seconds().map(|seconds| seconds.to_string());
        let params = [
            id.as_str().into(),
            claim.as_str().into(),
            ending.name().into(),
            Param::Text(ending.detail()),
            Param::Text(delay.as_deref()),
            if aborts_if_stale { "true" } else { "false" }.into(),
        ];
        let sql = "select evenkeel._finish_fetched($1::bigint, $2::bigint, $3, $4, $5::float8, $6::boolean)::text";
        if query_json(transaction, &queue.client.sql(sql), &params).await? {
            return Ok(());
        }
        Err(stale_claim(job.id))
    }
}

impl<'a> IntoFuture for Finish<'a> {
    type Output = Result<(), Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async move { self.record(&mut self.fetched.queue.client.database(), false).await }.boxed()
    }
}
