use std::{fmt, sync::Arc};

use evenkeel_core::{
    Error, ErrorKind, JobId, JobState, NewJob, StepKind,
    engine::{self, StoredStep},
};
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::turn::{MOST_CHILDREN, Turn};
use crate::Context;

impl Context {
    /// Enqueues `jobs` as this job's children, once, and returns their outputs in the same order when all have succeeded.
    ///
    /// Until all have finished, the job is suspended as by [`sleep`](Self::sleep). The children are jobs like any other, under all
    /// their limits. One without a group gets this job's, and none has a later deadline. They are cancelled or deleted with it.
    ///
    /// ```
    /// # use evenkeel_core::{BoxError, Job, Kind};
    /// # use evenkeel_worker::Context;
    /// # #[derive(serde::Serialize, serde::Deserialize)]
    /// # struct ReadPage { page: u32 }
    /// # impl Job for ReadPage { const KIND: Kind = Kind::new("read_page"); }
    /// # async fn example(ctx: Context) -> Result<(), BoxError> {
    /// let texts: Vec<String> = ctx.children("pages", (1..=20).map(|page| ReadPage { page })).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`ChildFailed`](ErrorKind::ChildFailed) names a child that died, or was cancelled or deleted. If the handler passes that
    /// on, the job is dead at once, and a retry of it retries those children.
    pub fn children<T: DeserializeOwned>(
        &self,
        name: impl Into<String>,
        jobs: impl IntoIterator<Item: Into<NewJob>>,
    ) -> BoxFuture<'_, Result<Vec<T>, Error>> {
        let ended = self.await_children(name.into(), collect(jobs));
        Box::pin(async move {
            let step = ended.await?;
            let results = self.results(&step)?;
            let failed = results.iter().filter(|result| result.is_err()).count();
            results.into_iter().collect::<Result<_, _>>().map_err(|first| {
                let others =
                    if failed > 1 { format!(" ({failed} of the step's children have failed)") } else { String::new() };
                Error::new(ErrorKind::ChildFailed, format!("{first}{others}"))
            })
        })
    }

    /// As [`children`](Self::children), with a result for each child, so that some may fail.
    pub fn children_settled<T: DeserializeOwned>(
        &self,
        name: impl Into<String>,
        jobs: impl IntoIterator<Item: Into<NewJob>>,
    ) -> BoxFuture<'_, Result<Vec<Result<T, ChildError>>, Error>> {
        let ended = self.await_children(name.into(), collect(jobs));
        Box::pin(async move { ended.await.and_then(|step| self.results(&step)) })
    }

    /// The job whose handler enqueued this one as a [child](Self::children).
    pub fn parent(&self) -> Option<JobId> {
        self.0.job.options.as_ref()?.parent
    }

    async fn await_children(&self, name: String, jobs: Vec<NewJob>) -> Result<Arc<StoredStep>, Error> {
        let mut turn = Turn::begin(&self.0, StepKind::Children, name)?;
        let mut wait = turn.find().await?;
        if wait.is_none() {
            turn.reserve(1, jobs.len() as u64, 0)?;
            let is_over = self.0.store.add_children(&self.0, &turn.name, &jobs).await?;
            turn.note_begun();
            if is_over {
                wait = turn.read_back().await?;
            }
        }
        drop(jobs);
        turn.wait(wait).await
    }

    fn results<T: DeserializeOwned>(&self, step: &StoredStep) -> Result<Vec<Result<T, ChildError>>, Error> {
        type Ended<'a> = (JobId, &'a str, Option<&'a RawValue>, Option<String>);
        let name = step.name.as_str();
        let children: Vec<Ended<'_>> =
            engine::decode_stored(format_args!("children of step {name:?}"), step.value.as_deref().unwrap_or("[]"))?;
        let result = |(id, state, output, error): Ended<'_>| match state.parse().ok() {
            Some(JobState::Succeeded) if error.is_none() => {
                let output = output.map_or("null", RawValue::get);
                engine::decode_stored(format_args!("output of job {id}, a child of step {name:?},"), output).map(Ok)
            }
            state => Ok(Err(ChildError { step: name.to_owned(), id, state, error })),
        };
        let results: Vec<_> = children.into_iter().map(result).collect::<Result<_, _>>()?;
        if results.iter().any(Result::is_err) {
            self.0.workflow.state().child_errors.push(beginning_of_error(name));
        }
        Ok(results)
    }
}

/// Done before the first poll, so that the caller's iterator need not be `Send`. An endless one ends just past the limit.
fn collect(jobs: impl IntoIterator<Item: Into<NewJob>>) -> Vec<NewJob> {
    jobs.into_iter().take(MOST_CHILDREN as usize + 1).map(Into::into).collect()
}

fn beginning_of_error(step: &str) -> String {
    format!("a child of step {step:?}, job ")
}

/// Why a [child](Context::children_settled) has no output. If a handler passes it on, its job is dead at once.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChildError {
    step: String,
    id: JobId,
    state: Option<JobState>,
    error: Option<String>,
}

impl ChildError {
    /// The child.
    pub fn id(&self) -> JobId {
        self.id
    }

    /// Dead or cancelled, or succeeded with an output that could not be stored. `None` if it was deleted.
    pub fn state(&self) -> Option<JobState> {
        self.state
    }

    /// The first 300 characters of a dead child's last error, or of why an output was not stored.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }
}

impl fmt::Display for ChildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = match self.state {
            None => "was deleted",
            Some(JobState::Cancelled) => "was cancelled",
            Some(JobState::Succeeded) => "succeeded, but has no stored output",
            Some(_) => "is dead",
        };
        write!(f, "{}{}, {end}", beginning_of_error(&self.step), self.id)?;
        self.error().map_or(Ok(()), |error| write!(f, ": {error}"))
    }
}

impl std::error::Error for ChildError {}
