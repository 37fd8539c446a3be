use std::fmt;

use evenkeel_core::{Error, Outcome, Transaction};
use serde::Serialize;

use crate::{Context, attempt::AnyTransaction};

/// A job's success, to be recorded in its handler's transaction. [`Context::complete`](crate::Context::complete)
/// makes one.
#[must_use = "the job is completed only by `.on(&transaction).await`"]
pub struct Complete<'a> {
    ctx: &'a Context,
    success: Outcome,
}

impl<'a> Complete<'a> {
    pub(crate) fn new(ctx: &'a Context) -> Self {
        Self { ctx, success: Outcome::success() }
    }

    /// Stores `output` with the job, as [`Outcome::output`] does. If it cannot be stored, the completion is refused.
    pub fn output<T: Serialize + ?Sized>(mut self, output: &T) -> Self {
        self.success = Outcome::output(output);
        self
    }

    /// Records the success in `transaction`, which may have any isolation level.
    ///
    /// If the job was rescued or is already completed, the error is
    /// [`StaleClaim`](evenkeel_core::ErrorKind::StaleClaim), and the transaction can commit nothing.
    ///
    /// Commit soon afterwards. The transaction's connection is ended if it is then idle for as long as the worker's
    /// lease, if the transaction outlasts the handler by half of that, or if the worker loses its lease.
    pub async fn on(self, mut transaction: impl Transaction) -> Result<(), Error> {
        for Context(attempt, _) in self.ctx.batch() {
            attempt.store.complete(attempt, self.success.clone(), AnyTransaction::new(&mut transaction)).await?;
        }
        Ok(())
    }
}

impl fmt::Debug for Complete<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Complete").field("id", &self.ctx.id()).finish_non_exhaustive()
    }
}
