use futures::{FutureExt, future::BoxFuture};

use super::Action;
use crate::{
    Client, Error, JobId, JobInfo, JobState, Param, Transaction, connection::transaction::query_json, types::validate,
};

impl Client {
    /// The job with this id, whether or not there is one.
    pub fn job(&self, id: impl Into<JobId>) -> JobHandle {
        JobHandle { client: self.clone(), id: id.into() }
    }
}

/// One job, by its id.
///
/// ```no_run
/// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
/// let job = client.job(42);
/// if job.retry().await? {
///     println!("{:?}", job.get().await?);
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct JobHandle {
    pub(crate) client: Client,
    pub(crate) id: JobId,
}

/// What [`JobHandle::cancel`] did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cancellation {
    /// The job was waiting, or was dead and held up its sequence, and is now cancelled.
    Cancelled,
    /// The job is running, and its handler is being stopped. It keeps its slot until then, and ends
    /// as cancelled unless it succeeds first.
    Stopping,
    /// The job had already succeeded, died or been cancelled.
    AlreadyFinished,
    /// There is no such job, or no longer.
    NotFound,
}

/// What [`JobHandle::delete`] did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Deletion {
    /// The job is gone, with its failures and its progress.
    Deleted,
    /// The job is running, and its handler is being stopped. It keeps its slot until then, and is then gone,
    /// however it ends.
    Stopping,
    /// There is no such job, or no longer.
    NotFound,
}

impl JobHandle {
    /// The job as it is now, or `None` if there is no such job, or no longer.
    pub async fn get(&self) -> Result<Option<JobInfo>, Error> {
        let sql = self.client.sql("select evenkeel._job_infos(array[$1::bigint])::text");
        let id = self.id.to_string();
        let mut jobs: Vec<JobInfo> = query_json(&mut self.client.database(), &sql, &[id.as_str().into()]).await?;
        Ok(jobs.pop())
    }

    /// Makes sure that the job does not start again, and stops its handler on whichever worker it runs. Its
    /// unfinished descendants are cancelled with it.
    pub fn cancel(&self) -> Change<Cancellation> {
        self.change(Action::Cancel, |state, changed| match state {
            None => Cancellation::NotFound,
            Some(JobState::Running) => Cancellation::Stopping,
            Some(_) if changed => Cancellation::Cancelled,
            Some(_) => Cancellation::AlreadyFinished,
        })
    }

    /// Makes a dead or cancelled job ready again, with all its attempts. Gives `false`, and changes
    /// nothing, for any other job.
    ///
    /// Its steps stay, and its dead and cancelled children are retried with it.
    pub fn retry(&self) -> Change<bool> {
        self.change(Action::Retry, |_, changed| changed)
    }

    /// Ends a scheduled job's delay, backoff or snooze. It still waits for its turn and its limits. Gives `false`,
    /// and changes nothing, for any other job.
    pub fn run_now(&self) -> Change<bool> {
        self.change(Action::RunNow, |_, changed| changed)
    }

    /// Deletes the job and its descendants, in whatever state, and stops its handler on whichever worker it runs.
    pub fn delete(&self) -> Change<Deletion> {
        self.change(Action::Delete, |state, _| match state {
            None => Deletion::NotFound,
            Some(JobState::Running) => Deletion::Stopping,
            Some(_) => Deletion::Deleted,
        })
    }

    pub(super) fn change<T>(&self, action: Action, conclude: fn(Option<JobState>, bool) -> T) -> Change<T> {
        Change { job: self.clone(), action, first_step: None, conclude }
    }
}

/// A change to one job that is made once this is awaited.
///
/// While another transaction holds the job, it waits for up to 10 s and then fails.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client, tx: deadpool_postgres::Transaction<'_>) -> Result<(), BoxError> {
/// if client.job(42).cancel().on(&tx).await? == Cancellation::Stopping {
///     println!("its handler is being stopped");
/// }
/// client.job(43).run_now().await?;
/// client.job(44).delete().await?;
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use = "the job is changed only when this is awaited"]
pub struct Change<T> {
    job: JobHandle,
    action: Action,
    /// The first step that a retry forgets.
    first_step: Option<String>,
    /// From the state that the job was in, and whether it was changed.
    conclude: fn(Option<JobState>, bool) -> T,
}

impl Change<bool> {
    /// Has a [retry](JobHandle::retry) forget this step or wait, and all that the job stored after it, so that they are done again.
    /// Their signals and their children are deleted. A name that the job has not stored is refused.
    pub fn from_step(self, name: impl Into<String>) -> Self {
        Self { first_step: Some(name.into()), ..self }
    }
}

impl<T> Change<T> {
    /// Makes the change inside your transaction. Until that ends, the job can neither start nor finish.
    pub async fn on(self, mut transaction: impl Transaction) -> Result<T, Error> {
        self.job.client.apply_notify(&mut transaction).await?;
        self.make(transaction).await
    }

    async fn make(&self, mut transaction: impl Transaction) -> Result<T, Error> {
        let (call, argument) = match (&self.first_step, &self.action) {
            (None, action) => ("_change_one($1, $2::bigint, $3::jsonb)", action.name()),
            (Some(name), Action::Retry) => {
                validate::name("step", name)?;
                ("_retry_from_step($2::bigint, $1)", name.as_str())
            }
            (Some(_), _) => return Err(Error::invalid("`from_step` goes with `retry`")),
        };
        let sql = &format!("select json_build_array(c.state, c.changed)::text from evenkeel.{call} c");
        let id = self.job.id.to_string();
        let edit = self.action.argument()?;
        let mut params = vec![argument.into(), id.as_str().into()];
        params.extend(self.first_step.is_none().then_some(Param::Text(edit.as_deref())));
        let answer = query_json(&mut transaction, &self.job.client.sql(sql), &params).await;
        let (state, changed) = answer.map_err(|error| error.while_trying(format_args!("change job {id}")))?;
        Ok((self.conclude)(state, changed))
    }
}

impl<T: 'static> IntoFuture for Change<T> {
    type Output = Result<T, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async move { self.make(self.job.client.database()).await }.boxed()
    }
}
