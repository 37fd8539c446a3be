use std::fmt;

use futures::{FutureExt, future::BoxFuture};

use super::{
    NewJob, Tally,
    batch::{Batch, Batches},
};
use crate::{Client, Error, JobId, Transaction, transaction::query_json};

type Jobs<'a> = Box<dyn Iterator<Item = NewJob> + Send + 'a>;

impl Client {
    /// Adds jobs, or [`NewJob`]s with options of their own: all of them, or none. Await this for their
    /// ids, in the same order.
    ///
    /// The iterator is read as the jobs are sent, so it may be far larger than memory. To keep your
    /// jobs, pass `jobs.iter().map(NewJob::new)`.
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
    /// Adds the jobs inside your transaction, with which they commit or roll back.
    ///
    /// If a job is refused, none is added and the transaction can go on. If you drop this future
    /// before it is done, roll the transaction back.
    pub async fn on(mut self, mut transaction: impl Transaction) -> Result<Vec<JobId>, Error> {
        if !self.batches.has_more() {
            return Ok(Vec::new());
        }
        let notify = self.client.0.announcer.is_some();
        let first = self.batches.next()?;
        let ids = if self.batches.has_more() {
            run(&mut transaction, "savepoint evenkeel_enqueue").await?;
            let ids = self.insert_from(first, &mut transaction, notify).await;
            let undone = match ids {
                Ok(_) => Ok(()),
                Err(_) => run(&mut transaction, "rollback to savepoint evenkeel_enqueue").await,
            };
            let released = run(&mut transaction, "release savepoint evenkeel_enqueue").await;
            ids.and_then(|ids| undone.and(released).map(|()| ids))?
        } else {
            self.insert_from(first, &mut transaction, notify).await?
        };
        self.tally.record_as_enqueued();
        Ok(ids)
    }

    async fn on_pool(mut self) -> Result<Vec<JobId>, Error> {
        if !self.batches.has_more() {
            return Ok(Vec::new());
        }
        let client = self.client;
        let first = self.batches.next()?;
        let is_long = self.batches.has_more();
        let mut borrowed = client.database().borrow().await?;

        let announcer = client.0.announcer.as_ref();
        let deferred = announcer
            .zip(first.lone_queue().filter(|_| !is_long))
            .filter(|(announcer, queue)| !announcer.take_turn(queue));
        let notify = announcer.is_some() && deferred.is_none();

        // After an error the connection is closed, which rolls back.
        if is_long {
            run(&mut borrowed, "begin").await?;
        }
        let ids = self.insert_from(first, &mut borrowed, notify).await?;
        if is_long {
            run(&mut borrowed, "commit").await?;
        }
        if let Some((announcer, queue)) = deferred {
            announcer.follow_up(client, queue);
        }
        self.tally.record_as_enqueued();
        borrowed.settle(Ok(ids))
    }

    async fn insert_from(
        &mut self,
        mut batch: Batch,
        transaction: &mut impl Transaction,
        notify: bool,
    ) -> Result<Vec<JobId>, Error> {
        let mut ids = Vec::new();
        loop {
            ids.extend(batch.insert(self.client, transaction, notify).await?);
            batch.add_to(&mut self.tally);
            if !self.batches.has_more() {
                return Ok(ids);
            }
            batch = self.batches.next()?;
        }
    }
}

async fn run(transaction: &mut impl Transaction, command: &str) -> Result<(), Error> {
    query_json(transaction, command, &[]).await
}

impl<'a> IntoFuture for EnqueueMany<'a> {
    type Output = Result<Vec<JobId>, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.on_pool().boxed()
    }
}

impl fmt::Debug for EnqueueMany<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EnqueueMany").finish_non_exhaustive()
    }
}
