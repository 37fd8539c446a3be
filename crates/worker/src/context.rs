use std::{fmt, sync::Arc, time::SystemTime};

use evenkeel_core::{Client, Cost, DeadJob, Error, JobId, Use, engine::Progress};
use serde::{Deserialize, Serialize};

use crate::{Complete, Shared, StopReason, attempt::Attempt, batch::Batch};

/// What a handler can know of its attempt, and ask of its worker. Clones are cheap.
///
/// ```
/// # use evenkeel_core::BoxError;
/// # use evenkeel_worker::Context;
/// # struct Export { pages: u32 }
/// # fn render(_: u32) {}
/// async fn export(job: Export, ctx: Context) -> Result<(), BoxError> {
///     println!("attempt {} of {} at job {}", ctx.attempt(), ctx.max_attempts(), ctx.id());
///     for page in 1..=job.pages {
///         ctx.spawn_blocking(move || render(page)).await?;
///         ctx.set_progress(&page).await?;
///     }
///     Ok(())
/// }
/// ```
#[derive(Clone)]
pub struct Context(pub(crate) Arc<Attempt>, pub(crate) Option<Arc<Batch>>);

impl Context {
    pub(crate) fn of_job(attempt: Arc<Attempt>) -> Self {
        Self(attempt, None)
    }

    /// The job's id, which is the same at every attempt.
    pub fn id(&self) -> JobId {
        self.0.job.id
    }

    /// A key that is the same at every attempt, and that no other job ever gets, as an id can after a failover.
    ///
    /// Send it to another system, so that it can tell a repeated request from a new one. It has at most 36 characters,
    /// which are digits and one hyphen. That of a [batch](Self::batch) is the same only for the same jobs.
    pub fn idempotency_key(&self) -> String {
        self.batch_key().unwrap_or_else(|| self.0.job.idempotency_key())
    }

    /// The name of the job's kind as it is stored, which may be an alias.
    pub fn kind(&self) -> &str {
        &self.0.job.kind
    }

    /// The name of the job's queue.
    pub fn queue(&self) -> &str {
        self.0.kind.queue()
    }

    /// The key of the job's group.
    pub fn group(&self) -> Option<&str> {
        self.0.job.group.as_deref()
    }

    /// The resources that the job holds.
    pub fn uses(&self) -> &[Use] {
        self.0.job.uses()
    }

    /// The number of this attempt, from 1. It is 1 again once the attempt has stored a [step](Self::step) or begun a wait.
    pub fn attempt(&self) -> u32 {
        self.0.number()
    }

    /// The number of the attempt after which the job is dead.
    pub fn max_attempts(&self) -> u32 {
        self.0.max_attempts()
    }

    /// The tick for which a [`Schedule`](evenkeel_core::Schedule) enqueued the job, however late it runs.
    /// `None` for any other job.
    pub fn tick(&self) -> Option<SystemTime> {
        self.0.job.options.as_ref()?.tick()
    }

    /// A number that is larger with each later claim in this queue.
    ///
    /// Send it with your writes to another system, and have that system refuse a number lower than one
    /// that it has seen for this job. Then even a process that was frozen past its lease does no harm.
    pub fn claim_token(&self) -> i64 {
        self.0.job.claim
    }

    /// The payload as `T`, or an error that names the field that does not fit.
    pub fn payload<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        self.0.job.decode()
    }

    /// Stores how far the job has come, as up to 64 KiB of JSON, for
    /// [`JobInfo::progress`](evenkeel_core::JobInfo::progress).
    ///
    /// Each call is a write on a pooled connection. Once the job is no longer this attempt's, it stores nothing and
    /// fails with [`StaleClaim`](evenkeel_core::ErrorKind::StaleClaim).
    pub async fn set_progress<T: Serialize + ?Sized>(&self, progress: &T) -> Result<(), Error> {
        let progress = Progress::new(progress)?;
        self.0.store.set_progress(&self.0, progress).await
    }

    /// Replaces the cost that this attempt took of the rate of `resource` with its true one, which may be higher or lower.
    ///
    /// What is more than the key has left becomes a debt, which its rate pays off before another job starts. The last call
    /// counts, and the job's place under the key's limit stays as it is. For a [batch](Self::batch) it is the cost of all its jobs.
    ///
    /// # Errors
    /// [`Invalid`](evenkeel_core::ErrorKind::Invalid) if the job does not use that resource, and
    /// [`StaleClaim`](evenkeel_core::ErrorKind::StaleClaim) once the job is no longer this attempt's.
    pub async fn settle(&self, resource: &str, cost: impl Cost) -> Result<(), Error> {
        let others: Vec<_> = self.batch().iter().skip(1).map(Self::id).collect();
        self.0.store.settle(&self.0, resource, cost.cost(), &others).await
    }

    /// The job whose death this job follows, if it was enqueued by [`Kind::with_on_dead`](evenkeel_core::Kind::with_on_dead).
    pub fn dead_job(&self) -> Option<&DeadJob> {
        self.0.job.options.as_ref()?.dead_job.as_ref()
    }

    /// Completes the job in a transaction of yours, so that your writes and its success commit together or not at all.
    ///
    /// After the commit the job never runs again, whatever becomes of the handler. It is `running`, and keeps its
    /// slot, until the handler has stopped. After a rollback, what the handler returns counts as usual. For a [batch](Self::batch)
    /// it completes every job.
    ///
    /// ```no_run
    /// # use evenkeel_core::BoxError;
    /// # use evenkeel_worker::Context;
    /// # async fn credit(ctx: Context) -> Result<(), BoxError> {
    /// let mut connection = ctx.client().pool().get().await?;
    /// let transaction = connection.transaction().await?;
    /// transaction.execute("update accounts set balance = balance + 5 where id = 7", &[]).await?;
    /// ctx.complete().on(&transaction).await?;
    /// transaction.commit().await?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn complete(&self) -> Complete<'_> {
        Complete::new(self)
    }

    /// The worker's client, with which to enqueue further jobs.
    pub fn client(&self) -> &Client {
        self.0.store.client()
    }

    /// The value of this type that the worker was given with `.share(..)`.
    pub fn shared<T: Send + Sync + 'static>(&self) -> Option<Shared<T>> {
        self.0.shared.get()
    }

    /// Waits until the handler should stop, and tells why.
    ///
    /// A handler that has never called this or [`stop_reason`](Self::stop_reason) is dropped at that
    /// moment. One that has gets a second to tidy up, or a tenth of the lease if that is less. Either
    /// way the reason decides what becomes of the job, and what the handler then returns is ignored.
    ///
    /// ```
    /// # use evenkeel_worker::{Context, StopReason};
    /// # async fn example(ctx: Context, upload: impl Future<Output = ()>) -> Result<(), StopReason> {
    /// tokio::select! {
    ///     () = upload => Ok(()),
    ///     reason = ctx.cancelled() => {
    ///         println!("abandoning the upload: {reason}");
    ///         Err(reason)
    ///     }
    /// }
    /// # }
    /// ```
    pub async fn cancelled(&self) -> StopReason {
        self.0.call.watch();
        self.0.call.stopped().await
    }

    /// Why the handler should stop, if it should. This is [`cancelled`](Self::cancelled) for blocking work.
    pub fn stop_reason(&self) -> Option<StopReason> {
        self.0.call.watch();
        self.0.call.stop_reason()
    }

    /// Runs blocking work on a thread meant for it, and keeps the job's slot until that work returns,
    /// even after a timeout or a cancel. Work that tokio's own `spawn_blocking` runs would outlive its slot.
    ///
    /// Long work should check [`stop_reason`](Self::stop_reason) now and then. If the handler should
    /// already stop, the work does not begin, and the error is the reason. A panic in it is the handler's.
    pub async fn spawn_blocking<T, F>(&self, work: F) -> Result<T, StopReason>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        // A handler that is told of a stop this way may return without having done its work.
        self.run_blocking(work).await.inspect_err(|_| self.0.call.watch())
    }

    async fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, StopReason> {
        let slot = self.0.call.begin_blocking()?;
        let (attempt, span) = (Arc::clone(&self.0), tracing::Span::current());
        let thread = tokio::task::spawn_blocking(move || {
            let _slot = slot;
            attempt.call.stop_reason().map_or_else(|| Ok(span.in_scope(work)), Err)
        });
        thread.await.unwrap_or_else(|error| match error.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(_) => Err(StopReason::Shutdown),
        })
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("id", &self.id())
            .field("kind", &self.kind())
            .field("attempt", &self.attempt())
            .finish_non_exhaustive()
    }
}
