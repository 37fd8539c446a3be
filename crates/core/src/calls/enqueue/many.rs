use std::fmt;

use futures::{FutureExt, TryFutureExt, future::BoxFuture};

use super::{
    Detailed, NewJob, Tally,
    batch::{Batch, Batches, Sink},
    keyed::Keyed,
};
use crate::{Client, Enqueued, Error, ErrorKind, JobId, Transaction, connection::transaction::query_json};

type Jobs<'a> = Box<dyn Iterator<Item = NewJob> + Send + 'a>;

impl Client {
    /// Adds jobs, or [`NewJob`]s with options of their own: all of them, or none. Await this for their
    /// ids, in the same order.
    ///
    /// The iterator is read as the jobs are sent, so it may be far larger than memory. Only jobs with a
    /// unique key are kept until it ends. To keep your jobs, pass `jobs.iter().map(NewJob::new)`.
    ///
    /// ```no_run
    /// # use evenkeel_core::*;
    /// # async fn example(client: Client, exports: Vec<impl Job + Sync>, tx: deadpool_postgres::Transaction<'_>) -> Result<(), BoxError> {
    /// client.enqueue_many(exports.iter().map(NewJob::new)).on(&tx).await?;
    /// let ids = client.enqueue_many(exports).await?;
    /// # Ok(()) }
    /// ```
    pub fn enqueue_many<'a, I>(&'a self, jobs: I) -> EnqueueMany<'a>
    where
        I: IntoIterator<Item: Into<NewJob> + 'a, IntoIter: Send + 'a>,
    {
        EnqueueMany {
            client: self,
            batches: Batches::new(Box::new(jobs.into_iter().map(Into::into))),
            tally: Tally::default(),
        }
    }
}

/// Jobs that are added once this is awaited.
#[must_use = "the jobs are added only when this is awaited"]
pub struct EnqueueMany<'a> {
    client: &'a Client,
    batches: Batches<Jobs<'a>>,
    tally: Tally,
}

impl EnqueueMany<'_> {
    /// Also tells which jobs were duplicates.
    pub fn detailed(self) -> Detailed<Self> {
        Detailed(self)
    }

    /// Adds the jobs inside your transaction, with which they commit or roll back.
    ///
    /// If a job is invalid, none is added and the transaction can go on. A refusal over a quota aborts the
    /// transaction. If you drop this future before it is done, roll the transaction back.
    pub async fn on(self, transaction: impl Transaction) -> Result<Vec<JobId>, Error> {
        self.in_transaction(transaction).await.map(ids)
    }

    pub(super) async fn in_transaction(mut self, mut transaction: impl Transaction) -> Result<Vec<Enqueued>, Error> {
        if !self.batches.has_more() {
            return Ok(Vec::new());
        }
        let notify = self.client.0.announcer.is_some();
        let first = self.batches.next()?;
        let answers = if self.batches.has_more() {
            run(&mut transaction, "savepoint evenkeel_enqueue").await?;
            let answers = self.insert_from(first, &mut transaction, notify).await;
            let undone = match answers {
                Ok(_) => Ok(()),
                // The transaction stays aborted, as it does when a call of one batch is refused.
                Err(ref refusal) if refusal.kind() == ErrorKind::OverQuota => return answers,
                Err(_) => run(&mut transaction, "rollback to savepoint evenkeel_enqueue").await,
            };
            let released = run(&mut transaction, "release savepoint evenkeel_enqueue").await;
            answers.and_then(|answers| undone.and(released).map(|()| answers))?
        } else {
            self.insert_from(first, &mut transaction, notify).await?
        };
        self.tally.record_as_enqueued();
        Ok(answers)
    }

    pub(super) async fn on_pool(mut self) -> Result<Vec<Enqueued>, Error> {
        if !self.batches.has_more() {
            return Ok(Vec::new());
        }
        let client = self.client;
        let mut first = self.batches.next()?;
        let is_long = self.batches.has_more();
        if !is_long && let Some(row) = first.take_only_row() {
            return Ok(vec![client.commit_single(row).await?]);
        }
        let notify = client.0.announcer.is_some();
        let mut borrowed = client.database().borrow().await?;
        if !is_long {
            return first.commit(client, borrowed, notify).await;
        }

        // After an error the connection is closed, which rolls back.
        run(&mut borrowed, "begin isolation level read committed").await?;
        let answers = self.insert_from(first, &mut borrowed, notify).await?;
        run(&mut borrowed, "commit").await?;
        self.tally.record_as_enqueued();
        borrowed.settle(Ok(answers))
    }

    async fn insert_from(
        &mut self,
        mut batch: Batch,
        transaction: &mut impl Transaction,
        notify: bool,
    ) -> Result<Vec<Enqueued>, Error> {
        let mut sink = Sink { client: self.client, transaction, notify, tally: &mut self.tally };
        if !self.batches.has_more() {
            return sink.insert(&batch).await;
        }
        let (mut answers, mut keyed) = (Vec::new(), Keyed::default());
        loop {
            if batch.has_keys() {
                keyed.set_aside(batch, &mut sink, &mut answers).await?;
            } else {
                answers.extend(sink.insert(&batch).await?);
            }
            if !self.batches.has_more() {
                keyed.insert(&mut sink, &mut answers).await?;
                return Ok(answers);
            }
            batch = self.batches.next()?;
        }
    }
}

/// Consumes the answers, so that the ids take their place in memory.
fn ids(answers: Vec<Enqueued>) -> Vec<JobId> {
    answers.into_iter().map(|answer| answer.id()).collect()
}

async fn run(transaction: &mut impl Transaction, command: &str) -> Result<(), Error> {
    query_json(transaction, command, &[]).await
}

impl<'a> IntoFuture for EnqueueMany<'a> {
    type Output = Result<Vec<JobId>, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.on_pool().map_ok(ids).boxed()
    }
}

impl fmt::Debug for EnqueueMany<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EnqueueMany").finish_non_exhaustive()
    }
}
