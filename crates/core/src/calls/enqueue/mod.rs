//! Adding jobs.

mod batch;
mod combiner;
mod detailed;
mod keyed;
mod many;
mod missing_keys;
mod new_job;
mod payload;
mod setters;
mod tally;

use futures::{FutureExt, future::BoxFuture};

pub use detailed::Detailed;
pub use many::EnqueueMany;
pub use new_job::NewJob;
pub(crate) use payload::{check as check_payload, encode as encode_payload};
pub use tally::Tally;

use crate::{Client, Error, Job, JobId, Transaction};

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
#[derive(Debug, Clone)]
#[must_use = "the job is added only when this is awaited"]
pub struct Enqueue<'a> {
    client: &'a Client,
    job: NewJob,
}

impl<'a> Enqueue<'a> {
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
}

impl<'a> IntoFuture for Enqueue<'a> {
    type Output = Result<JobId, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.into_many().on_pool().map(|answers| Ok(detailed::only(answers?)?.id())).boxed()
    }
}
