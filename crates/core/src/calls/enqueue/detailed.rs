//! Enqueues that also say whether each job was a duplicate.

use futures::{FutureExt, future::BoxFuture};

use super::{Enqueue, EnqueueMany};
use crate::{Enqueued, Error, Transaction};

/// An [`Enqueue`] or an [`EnqueueMany`] that answers with [`Enqueued`] in place of a bare id.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client, export: impl Job) -> Result<(), BoxError> {
/// let enqueued = client.enqueue(&export).unique_key("report-7").detailed().await?;
/// if enqueued.is_duplicate() {
///     println!("job {} already stands for it", enqueued.id());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use = "nothing is added until this is awaited"]
pub struct Detailed<T>(pub(super) T);

impl Detailed<Enqueue<'_>> {
    /// Adds the job inside your transaction, as [`Enqueue::on`] does.
    pub async fn on(self, transaction: impl Transaction) -> Result<Enqueued, Error> {
        only(self.0.into_many().in_transaction(transaction).await?)
    }
}

impl Detailed<EnqueueMany<'_>> {
    /// Adds the jobs inside your transaction, as [`EnqueueMany::on`] does.
    pub async fn on(self, transaction: impl Transaction) -> Result<Vec<Enqueued>, Error> {
        self.0.in_transaction(transaction).await
    }
}

impl<'a> IntoFuture for Detailed<Enqueue<'a>> {
    type Output = Result<Enqueued, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.0.into_many().on_pool().map(|answers| only(answers?)).boxed()
    }
}

impl<'a> IntoFuture for Detailed<EnqueueMany<'a>> {
    type Output = Result<Vec<Enqueued>, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.0.on_pool().boxed()
    }
}

pub(super) fn only(mut answers: Vec<Enqueued>) -> Result<Enqueued, Error> {
    answers.pop().ok_or_else(|| Error::unreadable_reply("it has no id"))
}
