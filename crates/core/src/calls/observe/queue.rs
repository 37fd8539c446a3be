use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use serde::Deserialize;

use super::{HeldBack, Limits, limits::LimitColumns};
use crate::{
    Client, Error, Figure, JobState, List, QueueHandle,
    limit_kinds::Holder,
    types::{figure::LowerBounds, state::StateCounts, time},
};

impl Client {
    /// The queues that have jobs, or that a worker, a fetch or an operator has used.
    ///
    /// Workers' gauges show these same figures, so this is also what to export while no worker is up.
    pub fn queues(&self) -> List<QueueInfo> {
        List::new(self, include_str!("../../../sql/queries/list_queues.sql"), None)
    }
}

impl QueueHandle {
    /// The queue as it is now, or `None` if it has no jobs and was never used, as when its name is misspelt.
    pub async fn get(&self) -> Result<Option<QueueInfo>, Error> {
        self.observe("select to_json(q)::text from evenkeel.queues q where q.name = $1", &[]).await
    }

    /// As [`get`](Self::get), without counting any jobs.
    #[doc(hidden)]
    pub async fn outline(&self) -> Result<Option<QueueOutline>, Error> {
        self.observe(include_str!("../../../sql/queries/queue_outline.sql"), &[]).await
    }

    /// How many jobs could start now if there were slots. This is the figure to scale workers by.
    ///
    /// It leaves out what limits, rates, pauses, snoozes and sequences hold back, so a million jobs behind a limit of 2 are
    /// a demand of at most 2. It includes what only a worker would bring forward: jobs that have fallen due, and those whose
    /// lease has run out. It stops at 10,000 jobs, or after 1,000 groups besides those that have a running job.
    pub async fn demand(&self) -> Result<Figure, Error> {
        let sql = "select json_build_array(d.jobs, d.is_exact)::text
            from evenkeel._streams_in_use($1) s, evenkeel._queue_demand($1, s.open) d";
        let (value, is_exact) = self.observe(sql, &[]).await?;
        Ok(Figure { value, is_exact })
    }
}

/// What is known of a queue without counting its jobs.
#[doc(hidden)]
#[derive(Debug, Deserialize)]
pub struct QueueOutline {
    pub is_paused: bool,
    pub workers: u32,
    #[serde(flatten)]
    limits: LimitColumns,
}

#[doc(hidden)]
impl QueueOutline {
    pub fn limits(&self) -> Limits {
        self.limits.all(Holder::Queue)
    }
}

/// A queue, as it was when it was read.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// if let Some(queue) = client.queue("exports").get().await? {
///     println!("{} ready, for {} workers", queue.jobs(JobState::Ready), queue.workers());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Deserialize)]
pub struct QueueInfo {
    name: String,
    #[serde(flatten)]
    jobs: StateCounts,
    oldest_wait_seconds: f64,
    demand: u64,
    groups_at_limit: u64,
    held_back: BTreeMap<String, u64>,
    lower_bounds: LowerBounds,
    is_paused: bool,
    #[serde(with = "time::optional")]
    throttled_until: Option<SystemTime>,
    #[serde(default, with = "time::optional")]
    last_died_at: Option<SystemTime>,
    workers: u32,
    unserved_kinds: Vec<String>,
    #[serde(flatten)]
    pub(super) limits: LimitColumns,
}

impl QueueInfo {
    /// The queue's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its jobs in this state. Running jobs are all counted, and others up to 10,000.
    pub fn jobs(&self, state: JobState) -> Figure {
        self.lower_bounds.figure(state.as_str(), self.jobs.get(state))
    }

    /// How long its oldest ready job has been due, or zero. It is exact if the count of ready jobs is.
    pub fn oldest_wait(&self) -> Figure<Duration> {
        self.lower_bounds.oldest_wait(self.oldest_wait_seconds)
    }

    /// How many jobs could start now if there were slots, as [`QueueHandle::demand`] says.
    pub fn demand(&self) -> Figure {
        self.lower_bounds.figure("demand", self.demand)
    }

    /// The groups whose running jobs fill their limit, and those with ready jobs and a limit of 0.
    pub fn groups_at_limit(&self) -> Figure {
        self.lower_bounds.figure("groups_at_limit", self.groups_at_limit)
    }

    /// Its ready jobs that this cause holds back. The count is exact for up to 10,000 ready jobs in 2,000 groups.
    pub fn held_back(&self, cause: HeldBack) -> Figure {
        self.lower_bounds.figure("held_back", self.held_back.get(cause.as_str()).copied().unwrap_or_default())
    }

    /// Whether the whole queue is paused.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// When the queue's rate allows the next claim, if not now.
    pub fn throttled_until(&self) -> Option<SystemTime> {
        self.throttled_until
    }

    /// When the newest of its stored dead jobs died.
    pub fn last_died_at(&self) -> Option<SystemTime> {
        self.last_died_at
    }

    /// How many live workers serve it.
    pub fn workers(&self) -> u32 {
        self.workers
    }

    /// The kinds that have ready jobs, and that no live worker serves.
    pub fn unserved_kinds(&self) -> &[String] {
        &self.unserved_kinds
    }
}
