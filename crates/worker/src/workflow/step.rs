use std::{
    error::Error as StdError,
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use evenkeel_core::{
    BoxError, Error, StepKind, Transaction,
    engine::{self, NewStep},
};
use serde::{Serialize, de::DeserializeOwned};
use tracing::Instrument;

use super::turn::Turn;
use crate::{
    Context,
    attempt::{AnyTransaction, Attempt},
    error::invalid,
};

tokio::task_local! {
    static ENCLOSING: Arc<RunningStep>;
}

pub(super) struct RunningStep {
    pub(super) name: String,
    began_at: Instant,
    /// The value that it last gave to a transaction.
    completed: Mutex<Option<String>>,
}

impl RunningStep {
    fn completed(&self) -> MutexGuard<'_, Option<String>> {
        self.completed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The step whose work is being polled.
pub(super) fn enclosing_step() -> Option<Arc<RunningStep>> {
    ENCLOSING.try_with(Arc::clone).ok()
}

impl Context {
    /// Runs `work` and stores its value, unless the job has stored a step of this name. Then it returns that value at once.
    ///
    /// The value is on disk when this returns. Work that fails, or whose process dies before that, stores nothing and runs
    /// again, so it must be idempotent. [`complete_step`](Self::complete_step) makes writes to the database happen exactly once.
    ///
    /// ```
    /// # use evenkeel_core::BoxError;
    /// # use evenkeel_worker::Context;
    /// # async fn upload(_: &str) -> std::io::Result<String> { Ok(String::new()) }
    /// # async fn example(ctx: Context, path: String) -> Result<(), BoxError> {
    /// let url: String = ctx.step("upload", async || upload(&path).await).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// That of `work`. Or else an [`Error`], if the name is used twice in one run, the stored value does not fit `T`, or the job
    /// is no longer this attempt's. A value that cannot be stored, as one over 1 MiB, makes the job dead.
    pub async fn step<T, E, Work>(&self, name: impl Into<String>, work: impl FnOnce() -> Work) -> Result<T, StepError>
    where
        T: Serialize + DeserializeOwned,
        E: Into<BoxError>,
        Work: Future<Output = Result<T, E>>,
    {
        let mut turn = Turn::begin(&self.0, StepKind::Step, name.into()).map_err(StepError::ours)?;
        if let Some(stored) = turn.find().await.map_err(StepError::ours)? {
            turn.keep_name();
            return decode(&turn.name, stored.value.as_deref().unwrap_or("null"));
        }
        let running =
            Arc::new(RunningStep { name: turn.name.clone(), began_at: Instant::now(), completed: Mutex::default() });
        let span = tracing::info_span!(target: "evenkeel_worker::attempt", "step", name = turn.name);
        let encoded = match ENCLOSING.scope(Arc::clone(&running), async { work().await }).instrument(span).await {
            Ok(value) => running.completed().clone().map_or_else(|| engine::encode_step(&turn.name, &value), Ok),
            Err(error) => return Err(StepError { failed_step: Some(turn.name.clone()), cause: error.into() }),
        };
        let json = encoded.map_err(|fault| StepError::ours(turn.fatal(fault.to_string())))?;
        // This attempt goes on with what any later one would get.
        let value = decode(&turn.name, &json)?;
        turn.reserve(1, 0, json.len() as u64).map_err(StepError::ours)?;
        turn.keep_name();

        // Only the database knows whether a transaction has committed the step, and may have to wait to tell.
        let (step, may_block) = (turn.new_step(Some(json), running.began_at.elapsed()), running.completed().is_some());
        self.0.store.write_step(&self.0, step, may_block).await.map_err(StepError::ours)?;
        turn.note_stored();
        Ok(value)
    }

    /// Stores the value of the [step](Self::step) that calls this in a transaction of yours, so that your writes and the step
    /// commit together or not at all. Those writes then happen exactly once. Commit before the step returns.
    ///
    /// ```no_run
    /// # use evenkeel_core::BoxError;
    /// # use evenkeel_worker::Context;
    /// # async fn example(ctx: Context) -> Result<(), BoxError> {
    /// let invoice: i64 = ctx
    ///     .step("invoice", async || {
    ///         let mut connection = ctx.client().pool().get().await?;
    ///         let transaction = connection.transaction().await?;
    ///         let id: i64 = transaction.query_one("insert into invoices default values returning id", &[]).await?.get(0);
    ///         ctx.complete_step(&id).on(&transaction).await?;
    ///         transaction.commit().await?;
    ///         Ok::<_, BoxError>(id)
    ///     })
    ///     .await?;
    /// # Ok(()) }
    /// ```
    pub fn complete_step<T: Serialize + ?Sized>(&self, value: &T) -> CompleteStep<'_> {
        let step = enclosing_step().ok_or_else(|| {
            invalid("`complete_step` was called outside a step: call it in the work that you give to `ctx.step`")
        });
        CompleteStep {
            attempt: &self.0,
            step: step.and_then(|step| Ok((engine::encode_step(&step.name, value)?, step))),
        }
    }
}

fn decode<T: DeserializeOwned>(name: &str, json: &str) -> Result<T, StepError> {
    engine::decode_stored(format_args!("value of step {name:?}"), json).map_err(StepError::ours)
}

/// A step's value, to be stored in its handler's transaction. [`Context::complete_step`] makes one.
#[must_use = "the step is stored only by `.on(&transaction).await`"]
pub struct CompleteStep<'a> {
    attempt: &'a Attempt,
    step: Result<(String, Arc<RunningStep>), Error>,
}

impl CompleteStep<'_> {
    /// Stores it in `transaction`, which may have any isolation level.
    ///
    /// If the job was rescued or the step is already stored, this fails, and the transaction can commit nothing. Its connection
    /// is ended if it is then idle for as long as the worker's lease, or if the worker loses its lease.
    pub async fn on(self, mut transaction: impl Transaction) -> Result<(), Error> {
        let (Attempt { job, store, .. }, (json, running)) = (self.attempt, self.step?);
        let (name, value, time) = (Some(running.name.clone()), Some(json.clone()), running.began_at.elapsed());
        let step = NewStep { id: job.id, claim: job.claim, name, kind: StepKind::Step, value, time };
        store.complete_step(&step, AnyTransaction::new(&mut transaction)).await?;
        *running.completed() = Some(json);
        Ok(())
    }
}

impl fmt::Debug for CompleteStep<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompleteStep").field("id", &self.attempt.job.id).finish_non_exhaustive()
    }
}

/// Why a [step](Context::step) has no value: the error of its work, or an [`Error`] of Evenkeel's.
#[derive(Debug)]
pub struct StepError {
    /// Set if the error is the work's. Ours name the step themselves.
    failed_step: Option<String>,
    cause: BoxError,
}

impl StepError {
    fn ours(error: Error) -> Self {
        Self { failed_step: None, cause: error.into() }
    }

    /// The error, if it is an `E`. One that the work has turned into an `anyhow::Error` no longer is.
    pub fn downcast_ref<E: StdError + 'static>(&self) -> Option<&E> {
        self.cause.downcast_ref()
    }

    /// The error, without the step's name.
    pub fn into_inner(self) -> BoxError {
        self.cause
    }
}

impl fmt::Display for StepError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failed_step.as_ref().map_or(Ok(()), |name| write!(f, "step {name:?} failed: "))?;
        fmt::Display::fmt(&self.cause, f)
    }
}

impl StdError for StepError {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.cause.source()
    }
}
