//! Adding jobs.

mod announcer;
mod batch;
mod many;
mod new_job;
mod tally;

use std::time::{Duration, SystemTime};

use futures::{FutureExt, future::BoxFuture};

pub(crate) use announcer::Announcer;
pub use many::EnqueueMany;
pub use new_job::NewJob;
pub(crate) use new_job::encode as encode_payload;
pub use tally::Tally;

use crate::{Client, Error, Job, JobId, Transaction};

impl Client {
    /// Adds a job. Await this for the job's id, or set options first.
    pub fn enqueue<J: Job>(&self, job: &J) -> Enqueue<'_> {
        Enqueue { client: self, job: NewJob::new(job) }
    }
}

/// A job that is added once this is awaited.
#[derive(Debug)]
#[must_use = "the job is added only when this is awaited"]
pub struct Enqueue<'a> {
    client: &'a Client,
    job: NewJob,
}

impl Enqueue<'_> {
    /// Starts the job no sooner than this long from now, by the database's clock.
    pub fn delay(self, delay: Duration) -> Self {
        self.with(|job| job.delay(delay))
    }

    /// Starts the job no sooner than this time.
    pub fn run_at(self, time: impl Into<SystemTime>) -> Self {
        self.with(|job| job.run_at(time))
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

    /// Adds the job inside your transaction, with which it commits or rolls back.
    pub async fn on(self, transaction: impl Transaction) -> Result<JobId, Error> {
        only(self.client.enqueue_many([self.job]).on(transaction).await?)
    }

    fn with(self, change: impl FnOnce(NewJob) -> NewJob) -> Self {
        Self { client: self.client, job: change(self.job) }
    }
}

impl<'a> IntoFuture for Enqueue<'a> {
    type Output = Result<JobId, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async move { only(self.client.enqueue_many([self.job]).await?) }.boxed()
    }
}

fn only(mut ids: Vec<JobId>) -> Result<JobId, Error> {
    ids.pop().ok_or_else(|| Error::unreadable_reply("it has no id"))
}
