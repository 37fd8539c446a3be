use std::{
    fmt,
    time::{Duration, Instant},
};

use futures::{FutureExt, future::BoxFuture};
use itertools::Itertools;

use super::{
    Action,
    filter::Conditions,
    sweep::{PATIENCE, REST, Sweep},
};
use crate::{Error, JobFilter, JobId, Preview};

impl JobFilter {
    /// [Cancels](crate::JobHandle::cancel) the matching jobs that have not finished, or that are dead and hold up their
    /// sequence.
    pub fn cancel(&self) -> ChangeMany<'static> {
        self.change(Action::Cancel)
    }

    /// [Retries](crate::JobHandle::retry) the matching jobs that are dead or cancelled.
    pub fn retry(&self) -> ChangeMany<'static> {
        self.change(Action::Retry)
    }

    /// [Ends the wait](crate::JobHandle::run_now) of the matching jobs that are scheduled.
    pub fn run_now(&self) -> ChangeMany<'static> {
        self.change(Action::RunNow)
    }

    /// [Deletes](crate::JobHandle::delete) the matching jobs.
    pub fn delete(&self) -> ChangeMany<'static> {
        self.change(Action::Delete)
    }

    pub(super) fn change(&self, action: Action) -> ChangeMany<'static> {
        ChangeMany { filter: self.clone(), action, only: None, patience: PATIENCE, on_progress: Box::new(|_| {}) }
    }
}

/// A change to all the jobs that match a filter, which is made once this is awaited.
///
/// It covers the jobs that exist when it begins, each at most once, and only if it matches when its turn comes.
/// Every batch of up to 1,000 jobs or 4 MiB commits by itself, so what is done stays done if this fails or is dropped.
///
/// ```no_run
/// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
/// let cancel = client.jobs().kind("newsletter").cancel();
/// let cancelled = cancel.on_progress(|so_far| println!("{} so far", so_far.jobs())).await?;
/// println!("{} handlers are still stopping", cancelled.stopping());
/// # Ok(()) }
/// ```
#[must_use = "jobs are changed only when this is awaited"]
pub struct ChangeMany<'a> {
    filter: JobFilter,
    action: Action,
    only: Option<Vec<JobId>>,
    patience: Duration,
    on_progress: Box<dyn FnMut(Changed) + Send + 'a>,
}

impl ChangeMany<'_> {
    /// Calls `report` after each batch, with the totals so far.
    pub fn on_progress<'a>(self, report: impl FnMut(Changed) + Send + 'a) -> ChangeMany<'a> {
        let Self { filter, action, only, patience, .. } = self;
        ChangeMany { filter, action, only, patience, on_progress: Box::new(report) }
    }

    /// Finds the jobs that match now and that this can change, and changes none.
    ///
    /// To ask somebody first, show them the preview and give its ids to [`only`](Self::only). The change then leaves
    /// out every job that has come to match since.
    ///
    /// ```no_run
    /// # use evenkeel_core::*;
    /// # async fn example(client: Client, agrees: fn(String) -> bool) -> Result<(), Error> {
    /// let dead = client.jobs().group("acme").state(JobState::Dead);
    /// let found = dead.delete().preview().await?;
    /// if agrees(format!("Delete {} jobs ({dead})?", found.ids().len())) {
    ///     dead.delete().only(found.ids().iter().copied()).await?;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn preview(&self) -> Preview {
        Preview::new(self.filter.client.clone(), self.action.clone(), self.conditions())
    }

    /// Changes no jobs but these, of which there may be any number. Each must still match when its turn comes.
    pub fn only(mut self, ids: impl IntoIterator<Item = impl Into<JobId>>) -> Self {
        self.only = Some(ids.into_iter().map(Into::into).collect());
        self
    }

    /// How long to wait, once all other jobs are done, for those that another transaction holds. The default is 30 s.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    async fn run(mut self) -> Result<Changed, Error> {
        let conditions = self.conditions()?;
        let mut sweep = match self.only.take() {
            Some(ids) => Sweep::over(&self.filter.client, self.action.clone(), conditions, ids),
            None => Sweep::begin(&self.filter.client, self.action.clone(), conditions).await?,
        };
        let mut total = Changed::default();
        let mut waiting_since = None;
        loop {
            let advanced = sweep.advance().await;
            let batch = advanced
                .map_err(|error| error.while_trying(format_args!("go on after changing {} jobs", total.jobs)))?;
            total.jobs += batch.changed;
            total.stopping += batch.stopping;
            total.skipped = sweep.missed() as u64;
            (self.on_progress)(total);

            if sweep.has_read_all() {
                if total.skipped == 0 || waiting_since.get_or_insert_with(Instant::now).elapsed() >= self.patience {
                    return Ok(total);
                }
                tokio::time::sleep(REST).await;
            }
        }
    }

    /// Those of the filter, narrowed to the states that the action applies to.
    fn conditions(&self) -> Result<Conditions, Error> {
        let mut conditions = self.filter.conditions()?;
        self.action.argument()?;
        let (action, applicable) = (self.action.name(), self.action.states());
        if conditions.is_empty() && !self.filter.means_all {
            return Err(Error::invalid(format!(
                "the filter has no condition, so `{action}` would apply to every job: add one, or say `.all()`"
            )));
        }
        let asked = conditions.states.take().unwrap_or_else(|| applicable.to_vec());
        let states: Vec<_> = asked.iter().copied().filter(|state| applicable.contains(state)).collect();
        if states.is_empty() && !asked.is_empty() {
            return Err(Error::invalid(format!(
                "`{action}` applies to jobs that are {}, and the filter asks for {} ones",
                applicable.iter().format(" or "),
                asked.iter().format(" or ")
            )));
        }
        conditions.states = Some(states);
        Ok(conditions)
    }
}

impl<'a> IntoFuture for ChangeMany<'a> {
    type Output = Result<Changed, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.run().boxed()
    }
}

impl fmt::Debug for ChangeMany<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChangeMany").field("action", &self.action).field("filter", &self.filter).finish_non_exhaustive()
    }
}

/// What a [`ChangeMany`] has done.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Changed {
    jobs: u64,
    stopping: u64,
    skipped: u64,
}

impl Changed {
    /// The jobs that it changed.
    pub fn jobs(&self) -> u64 {
        self.jobs
    }

    /// Those of them that were running, and have only been told to stop. Each keeps its slot until its handler has
    /// stopped. After a cancel it may yet succeed.
    pub fn stopping(&self) -> u64 {
        self.stopping
    }

    /// The matching jobs that it has not changed, because another transaction holds them, or their sequence could not change queue.
    pub fn skipped(&self) -> u64 {
        self.skipped
    }
}
