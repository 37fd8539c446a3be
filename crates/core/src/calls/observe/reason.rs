use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{LimitSource, limits};
use crate::{JobId, JobState, Rate, types::time};

/// One part of an [`Explanation`](super::Explanation), which is displayed as a sentence.
///
/// `Finished` and `Running` come alone, and `AwaitingSlot` has only `InLine` beside it. Of the others several can hold at
/// once, and those of its resources come later. Within each part, those that tend to last longest come first.
///
/// It is serialized as an object with its fields, and its name in `reason`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The job has ended.
    #[non_exhaustive]
    Finished {
        /// Succeeded, dead or cancelled.
        state: JobState,
        /// When it ended.
        #[serde(with = "time::required")]
        at: SystemTime,
    },
    /// The job is claimed.
    #[non_exhaustive]
    Running {
        /// When it was claimed.
        #[serde(with = "time::required")]
        since: SystemTime,
        /// The name of its worker. A fetched job has none.
        worker: Option<String>,
        /// When the lease of its worker or its fetch runs out.
        #[serde(with = "time::optional")]
        lease_expires_at: Option<SystemTime>,
        /// The lease has run out, so the job waits to be rescued.
        is_lapsed: bool,
        /// It was cancelled, and its handler has not yet stopped.
        is_stopping: bool,
    },
    /// It is suspended on a sleep. Of several waits, the first that is over wakes it.
    #[non_exhaustive]
    Sleeping {
        /// The sleep's name.
        name: String,
        /// When it ends.
        #[serde(with = "time::required")]
        until: SystemTime,
    },
    /// It is suspended until it gets a signal.
    #[non_exhaustive]
    AwaitingSignal {
        /// The signal's name.
        name: String,
        /// When the wait times out.
        #[serde(with = "time::required")]
        until: SystemTime,
    },
    /// It is suspended until the children of a step have finished.
    #[non_exhaustive]
    AwaitingChildren {
        /// The step's name.
        name: String,
        /// Its children.
        total: u32,
        /// Those that have not finished.
        unfinished: u32,
        /// Up to 20 of those.
        jobs: Vec<JobId>,
    },
    /// It is suspended until the jobs that it runs after have finished.
    #[non_exhaustive]
    AwaitingPrerequisites {
        /// Those jobs.
        total: u32,
        /// Those that have not finished.
        unfinished: u32,
        /// Up to 20 of those.
        jobs: Vec<JobId>,
    },
    /// Its deadline has passed, so it will never start.
    #[non_exhaustive]
    PastDeadline {
        /// The deadline.
        #[serde(with = "time::required")]
        deadline: SystemTime,
    },
    /// It waits for its delay, a backoff or a snooze of its own.
    #[non_exhaustive]
    NotDue {
        /// When it falls due.
        #[serde(with = "time::required")]
        until: SystemTime,
        /// Which of the three it is.
        cause: DelayCause,
    },
    /// It was rescued twice or more, and may be what crashes workers. Each runs one suspect at a time, and others wait.
    #[non_exhaustive]
    Suspect {
        /// How often it was rescued.
        rescues: u32,
    },
    /// Its group is held in every queue. Each hold is a reason.
    #[non_exhaustive]
    GroupHeld {
        /// The hold's name.
        name: String,
        /// When it began.
        #[serde(with = "time::required")]
        since: SystemTime,
    },
    /// Its queue is paused.
    QueuePaused,
    /// Its group is paused.
    GroupPaused,
    /// No live worker serves its queue. A fetch can still take it.
    #[non_exhaustive]
    QueueUnserved {
        /// The queue's name.
        queue: String,
    },
    /// Live workers serve its queue, but none of them its kind. A fetch can still take it.
    #[non_exhaustive]
    KindUnserved {
        /// The kind's name.
        kind: String,
    },
    /// Another job is first in its sequence.
    #[non_exhaustive]
    Behind {
        /// The job that is first. More may stand between the two.
        job: JobId,
        /// That job's state. If it is dead, the sequence waits for an operator.
        state: JobState,
        /// The sequence's key.
        sequence: String,
    },
    /// Its handler takes batches, and waits for more jobs to fill this one.
    #[non_exhaustive]
    Gathering {
        /// When the batch starts, full or not.
        #[serde(with = "time::required")]
        until: SystemTime,
    },
    /// Its group is snoozed.
    #[non_exhaustive]
    GroupSnoozed {
        /// When the snooze ends.
        #[serde(with = "time::required")]
        until: SystemTime,
    },
    /// Its group's running jobs fill the group's limit, which may be 0.
    #[non_exhaustive]
    GroupAtLimit {
        /// The limit.
        limit: u32,
        /// Where the limit is set.
        source: LimitSource,
        /// The group's tier, whether or not that is the source.
        tier: Option<String>,
        /// The group's running jobs, which are more than a limit that was just lowered.
        running: u32,
        /// Up to 20 of those jobs, the longest running first.
        holders: Vec<JobId>,
    },
    /// Its queue's running jobs fill the cap on the whole queue, which may be 0.
    #[non_exhaustive]
    QueueAtLimit {
        /// The cap.
        limit: u32,
        /// Where the cap is set.
        source: LimitSource,
        /// The queue's running jobs.
        running: u32,
        /// Up to 20 of those jobs, the longest running first.
        holders: Vec<JobId>,
    },
    /// Its group has used up its rate.
    #[non_exhaustive]
    GroupThrottled {
        /// When the rate allows the next claim, which may be of another job.
        #[serde(with = "time::required")]
        until: SystemTime,
        /// The rate.
        #[serde(deserialize_with = "limits::rate_column")]
        rate: Rate,
        /// Where the rate is set.
        source: LimitSource,
        /// The group's tier, whether or not that is the source.
        tier: Option<String>,
    },
    /// Its queue has used up the rate of the whole queue.
    #[non_exhaustive]
    QueueThrottled {
        /// When the rate allows the next claim, which may be of another job.
        #[serde(with = "time::required")]
        until: SystemTime,
        /// The rate.
        #[serde(deserialize_with = "limits::rate_column")]
        rate: Rate,
        /// Where the rate is set.
        source: LimitSource,
    },
    /// It uses a resource that no worker has declared and no operator has set.
    #[non_exhaustive]
    ResourceUndefined {
        /// The resource's name.
        resource: String,
    },
    /// Its cost is more than its key's limit or burst, and so can never fit. Cheaper jobs go on.
    #[non_exhaustive]
    CostTooHigh {
        /// The resource's name.
        resource: String,
        /// The job's key.
        key: String,
        /// The job's cost.
        cost: u32,
        /// The largest cost that fits.
        most: u32,
        /// Whether that is the rate's burst, and not the limit.
        is_burst: bool,
    },
    /// Its key of a resource is paused, or the whole resource.
    #[non_exhaustive]
    ResourcePaused {
        /// The resource's name.
        resource: String,
        /// The job's key.
        key: String,
        /// Whether all of the resource's keys are paused.
        is_whole: bool,
    },
    /// Its key of a resource is snoozed.
    #[non_exhaustive]
    ResourceSnoozed {
        /// The resource's name.
        resource: String,
        /// The job's key.
        key: String,
        /// When the snooze ends.
        #[serde(with = "time::required")]
        until: SystemTime,
    },
    /// Running jobs leave less of its key's limit, which may be 0, than it costs.
    #[non_exhaustive]
    ResourceAtLimit {
        /// The resource's name.
        resource: String,
        /// The job's key.
        key: String,
        /// The job's cost.
        cost: u32,
        /// The limit.
        limit: u32,
        /// Where it is set.
        source: LimitSource,
        /// The key's tier, whether or not that is the source.
        tier: Option<String>,
        /// The sum of the running jobs' costs.
        in_use: u32,
        /// Up to 20 of those jobs, the oldest first.
        holders: Vec<JobId>,
    },
    /// Less is left of its key's rate than it costs.
    #[non_exhaustive]
    ResourceThrottled {
        /// The resource's name.
        resource: String,
        /// The job's key.
        key: String,
        /// The job's cost.
        cost: u32,
        /// When enough is refilled, unless another job takes it first.
        #[serde(with = "time::required")]
        until: SystemTime,
        /// The rate.
        #[serde(deserialize_with = "limits::rate_column")]
        rate: Rate,
        /// Where it is set.
        source: LimitSource,
        /// The key's tier, whether or not that is the source.
        tier: Option<String>,
    },
    /// Its key has room, which is kept for jobs that are ahead in the key's line.
    #[non_exhaustive]
    ResourceReserved {
        /// The resource's name.
        resource: String,
        /// The job's key.
        key: String,
        /// The first of those jobs.
        job: JobId,
    },
    /// Nothing in the database holds it back, so it waits for its turn and a slot.
    ///
    /// A worker may have slots to spare that it keeps from this queue or group. Only the worker knows of such limits.
    #[non_exhaustive]
    AwaitingSlot {
        /// The live workers that serve its kind.
        workers: u32,
        /// Their slots, for all their queues together.
        slots: u64,
        /// Their running jobs, of all their queues together.
        running: u64,
    },
    /// Other ready jobs of its group go before it.
    #[non_exhaustive]
    InLine {
        /// How many, up to 1,000.
        ahead: u32,
        /// Whether those are all.
        is_exact: bool,
    },
    /// Jobs of the group have failed, and wait to be retried. Only a [group's explanation](crate::GroupHandle::explain) has this.
    #[non_exhaustive]
    GroupFailing {
        /// How many there are among 1,000 of its scheduled jobs.
        jobs: u32,
        /// Whether it has no more scheduled jobs than that.
        is_exact: bool,
        /// The one of them that is retried first.
        job: JobId,
        /// When that is.
        #[serde(with = "time::required")]
        until: SystemTime,
        /// That job's last error.
        error: String,
    },
    /// A reason that only a later release can read, which has migrated the schema.
    #[non_exhaustive]
    #[serde(skip_deserializing)]
    Other {
        /// Its name in SQL.
        name: String,
    },
}

/// Why a job is [not due](Reason::NotDue).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DelayCause {
    /// It was given this time.
    Delay,
    /// Its last attempt failed, or was lost.
    Backoff,
    /// Its handler snoozed it.
    Snooze,
}

impl Reason {
    /// From a row of `explain`.
    pub(super) fn read(name: String, details: Option<Map<String, Value>>) -> Self {
        let mut fields = details.unwrap_or_default();
        fields.insert("reason".to_owned(), name.clone().into());
        Self::deserialize(Value::from(fields)).unwrap_or(Self::Other { name })
    }
}
