//! Where a handler's writes about its own job go: to the job's database, or to memory in a user's test.

use async_trait::async_trait;
use evenkeel_core::{
    BoxError, Client, Error, JobId, Outcome, Param, Transaction,
    engine::{self, Progress},
};
use futures::{FutureExt, future::BoxFuture};

use super::Attempt;
use crate::{installation::Installation, workflow::StepStore};

#[async_trait]
pub(crate) trait Store: StepStore {
    fn client(&self) -> &Client;

    async fn set_progress(&self, attempt: &Attempt, progress: Progress) -> Result<(), Error>;

    /// The cost is also that of `others` in the attempt's batch.
    async fn settle(&self, attempt: &Attempt, resource: &str, cost: i64, others: &[JobId]) -> Result<(), Error>;

    async fn complete(&self, attempt: &Attempt, success: Outcome, transaction: AnyTransaction<'_>)
    -> Result<(), Error>;
}

#[async_trait]
impl Store for Installation {
    fn client(&self) -> &Client {
        &self.client
    }

    async fn set_progress(&self, attempt: &Attempt, progress: Progress) -> Result<(), Error> {
        attempt.job.set_progress(&self.client, progress).await
    }

    async fn settle(&self, attempt: &Attempt, resource: &str, cost: i64, others: &[JobId]) -> Result<(), Error> {
        attempt.job.settle(&self.client, resource, cost, others).await
    }

    async fn complete(
        &self,
        attempt: &Attempt,
        success: Outcome,
        transaction: AnyTransaction<'_>,
    ) -> Result<(), Error> {
        // A call that comes too late is still made, so that it fails the transaction.
        let claim = attempt.call.begin_completion(attempt.job.id).then_some(attempt.job.claim);
        engine::complete(&self.client, transaction, attempt.job.id, claim, &success, self.process.settings.lease).await
    }
}

/// A user's transaction without its type, which a `dyn Store` could not take.
pub(crate) struct AnyTransaction<'a>(&'a mut dyn BoxedQueries);

impl<'a> AnyTransaction<'a> {
    pub(crate) fn new(transaction: &'a mut impl Transaction) -> Self {
        Self(transaction)
    }
}

impl Transaction for AnyTransaction<'_> {
    async fn query_text(&mut self, sql: &str, params: &[Param<'_>]) -> Reply {
        self.0.query(sql, params).await
    }
}

type Reply = Result<Option<String>, BoxError>;

trait BoxedQueries: Send {
    fn query<'a>(&'a mut self, sql: &'a str, params: &'a [Param<'a>]) -> BoxFuture<'a, Reply>;
}

impl<T: Transaction> BoxedQueries for T {
    fn query<'a>(&'a mut self, sql: &'a str, params: &'a [Param<'a>]) -> BoxFuture<'a, Reply> {
        self.query_text(sql, params).boxed()
    }
}
