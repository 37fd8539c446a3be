//! Adding jobs.

mod batch;
mod combiner;
mod detailed;
mod group_counts;
mod keyed;
mod many;
mod missing_keys;
mod new_job;
mod payload;
mod tally;

use std::time::{Duration, SystemTime};

use futures::{FutureExt, future::BoxFuture};

pub use detailed::Detailed;
pub use many::EnqueueMany;
pub use new_job::NewJob;
pub(crate) use payload::{check as check_payload, encode as encode_payload};
pub use tally::Tally;

use crate::{Client, Error, GroupKey, Job, JobId, Transaction, Unique, Use};

impl Client {
    /// Adds a job. Await this for the job's id, or set options first.
    ///
    /// If another job holds its unique key, none is added and the id is that job's. Enqueues that overlap may share
    /// a statement and a commit, and each still succeeds or is refused by itself.
    ///
    /// ```no_run
    /// # use std::time::*;
    /// # use evenkeel_core::*;
    /// # async fn example(client: Client, export: impl Job, tx: deadpool_postgres::Transaction<'_>) -> Result<(), BoxError> {
    /// let id = client.enqueue(&export).await?;
    /// client.enqueue(&export).delay(Duration::from_secs(60)).priority(5).on(&tx).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Invalid`](crate::ErrorKind::Invalid) if the job is refused, as for an empty key or a payload over 1 MiB. After
    /// [`Unavailable`](crate::ErrorKind::Unavailable) the job may or may not have been added.
    pub fn enqueue<J: Job>(&self, job: &J) -> Enqueue<'_> {
        Enqueue { client: self, job: NewJob::new(job) }
    }
}

/// A job that is added once this is awaited.
///
/// ```no_run
/// # use std::time::*;
/// # use evenkeel_core::*;
/// # async fn example(client: Client, export: impl Job) -> Result<(), BoxError> {
/// let (minute, tomorrow) = (Duration::from_secs(60), SystemTime::now() + Duration::from_secs(24 * 60 * 60));
/// client.enqueue(&export).run_at(tomorrow).deadline_after(10 * minute).await?;
/// client.enqueue(&export).deadline(tomorrow).max_attempts(3).timeout(minute).await?;
/// client.enqueue(&export).sequence("report-7").await?;
/// client.enqueue(&export).unique_key("report-7").unique(Unique::until_finished()).await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use = "the job is added only when this is awaited"]
pub struct Enqueue<'a> {
    client: &'a Client,
    job: NewJob,
}

impl<'a> Enqueue<'a> {
    /// Runs the job after the earlier jobs of its queue and group that have this key, and not beside any of them.
    pub fn sequence(self, key: impl GroupKey) -> Self {
        self.with(|job| job.sequence(key))
    }

    /// Adds the job only if no other of its kind and group holds this key.
    pub fn unique_key(self, key: impl GroupKey) -> Self {
        self.with(|job| job.unique_key(key))
    }

    /// Holds the job's unique key, which it must have, by another rule than its kind's.
    pub fn unique(self, unique: Unique) -> Self {
        self.with(|job| job.unique(unique))
    }

    /// Has the job use a resource, besides those that its type names. The costs of one resource and key add up.
    pub fn uses(self, used: Use) -> Self {
        self.with(|job| job.uses(used))
    }

    /// Starts the job no sooner than this long from now, by the database's clock. Replaces an earlier `run_at`.
    pub fn delay(self, delay: Duration) -> Self {
        self.with(|job| job.delay(delay))
    }

    /// Starts the job no sooner than this time. Replaces an earlier `delay`.
    pub fn run_at(self, time: impl Into<SystemTime>) -> Self {
        self.with(|job| job.run_at(time))
    }

    /// Starts the job only when all of these jobs have succeeded. Until then it is suspended, and if one of them dies or is
    /// cancelled or deleted, it is dead. A job may wait for 10,000 others, and an id that no job has is refused.
    pub fn after(self, ids: impl IntoIterator<Item: Into<JobId>>) -> Self {
        self.with(|job| job.after(ids))
    }

    /// As [`after`](Self::after), however those jobs end.
    pub fn after_finished(self, ids: impl IntoIterator<Item: Into<JobId>>) -> Self {
        self.with(|job| job.after_finished(ids))
    }

    /// Starts no attempt after this time, by the database's clock. A job that is waiting then is dead.
    /// A job has one deadline: the last that is given.
    pub fn deadline(self, time: impl Into<SystemTime>) -> Self {
        self.with(|job| job.deadline(time))
    }

    /// Sets the [`deadline`](Self::deadline) to this long after the job is first due.
    pub fn deadline_after(self, wait: Duration) -> Self {
        self.with(|job| job.deadline_after(wait))
    }

    /// Puts the job ahead of its group's jobs of a lower priority. Other groups are not affected.
    pub fn priority(self, priority: i16) -> Self {
        self.with(|job| job.priority(priority))
    }

    /// Gives this job another number of attempts than its kind has.
    pub fn max_attempts(self, max_attempts: u32) -> Self {
        self.with(|job| job.max_attempts(max_attempts))
    }

    /// Gives this job another timeout than its kind has.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.with(|job| job.timeout(timeout))
    }

    /// Also tells whether the job was a duplicate. Call this after the options.
    pub fn detailed(self) -> Detailed<Self> {
        Detailed(self)
    }

    /// Adds the job inside your transaction, with which it commits or rolls back.
    pub async fn on(self, transaction: impl Transaction) -> Result<JobId, Error> {
        Ok(self.detailed().on(transaction).await?.id())
    }

    fn into_many(self) -> EnqueueMany<'a> {
        self.client.enqueue_many([self.job])
    }

    fn with(self, change: impl FnOnce(NewJob) -> NewJob) -> Self {
        Self { client: self.client, job: change(self.job) }
    }
}

impl<'a> IntoFuture for Enqueue<'a> {
    type Output = Result<JobId, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.into_many().on_pool().map(|answers| Ok(detailed::only(answers?)?.id())).boxed()
    }
}
