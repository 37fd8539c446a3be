use std::time::{Duration, SystemTime};

use serde::Deserialize;

use super::limits::LimitColumns;
use crate::{
    Error, Figure, GroupHandle, Hold, JobState, List, QueueHandle,
    types::{figure::LowerBounds, state::StateCounts, time},
};

const MOST_AT_THE_TOP: usize = 100;

impl QueueHandle {
    /// The groups that have an unfinished job, a setting or a snooze in this queue.
    pub fn groups(&self) -> List<GroupInfo> {
        let sql = "select evenkeel._group_page(s, $1, $2, $3::int)::text from evenkeel._streams_in_use($4) s";
        List::new(&self.client, sql, Some(self.owner()))
    }

    /// The groups whose ready jobs have waited longest, the longest first: from 1 to 100 of them.
    ///
    /// This is an estimate. It goes by the next jobs of the first 2,000 groups, and by the 10,000 ready jobs of all queues
    /// that were enqueued first.
    pub async fn longest_waiting_groups(&self, groups: usize) -> Result<Vec<GroupInfo>, Error> {
        let found = self.client.search_groups(Some(&self.name)).longest_waiting(groups).await?;
        Ok(found.into_values().flatten().collect())
    }

    /// The first of the groups that [`QueueInfo::groups_at_limit`](crate::QueueInfo::groups_at_limit) counts, by key: from 1 to
    /// 100 of them.
    pub async fn groups_at_limit(&self, groups: usize) -> Result<Vec<GroupInfo>, Error> {
        validate_top("full", groups)?;
        let sql = "select coalesce(json_agg(g), '[]')::text
            from evenkeel._streams_in_use($1) s, evenkeel._groups_at_limit(evenkeel._queue_row($1), s.every, clock_timestamp()) full_up,
                evenkeel._group_infos(s, nullif(full_up.keys[:$2::int], '{}')) g";
        self.observe(sql, &[&groups.to_string()]).await
    }

    /// Up to four prefixes that keys of its [`groups`](Self::groups) have, and that differ from this one at most in letter
    /// case and in spaces at the ends. This is for a search by what a person has typed.
    pub async fn spellings(&self, prefix: &str) -> Result<Vec<String>, Error> {
        self.client.search_groups(Some(&self.name)).spellings(prefix).await
    }
}

pub(crate) fn validate_top(which: &str, groups: usize) -> Result<(), Error> {
    if (1..=MOST_AT_THE_TOP).contains(&groups) {
        return Ok(());
    }
    Err(Error::invalid(format!("ask for 1 to {MOST_AT_THE_TOP} of the {which} groups, not {groups}")))
}

impl GroupHandle {
    /// The group as it is now. One without jobs still has the limits that its jobs would meet.
    pub async fn get(&self) -> Result<GroupInfo, Error> {
        let sql = "select to_json(g)::text from evenkeel._streams_in_use($1) s, evenkeel._group_infos(s, array[$2]) g";
        self.queue.observe(sql, &[self.key()?]).await
    }
}

/// One group of one queue, as it was when it was read.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// for group in client.queue("exports").longest_waiting_groups(10).await? {
///     println!("{} has waited {:?}, with {} ready", group.key(), group.oldest_wait().get(), group.ready());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Deserialize)]
pub struct GroupInfo {
    group_key: String,
    tier: Option<String>,
    #[serde(flatten)]
    jobs: StateCounts,
    oldest_wait_seconds: f64,
    demand: u64,
    lower_bounds: LowerBounds,
    is_paused: bool,
    is_failing: bool,
    holds: Vec<Hold>,
    #[serde(with = "time::optional")]
    snoozed_until: Option<SystemTime>,
    #[serde(with = "time::optional")]
    throttled_until: Option<SystemTime>,
    #[serde(flatten)]
    pub(super) limits: LimitColumns,
}

impl GroupInfo {
    /// The group's key.
    pub fn key(&self) -> &str {
        &self.group_key
    }

    /// Its tier, whether or not this queue has limits for that.
    pub fn tier(&self) -> Option<&str> {
        self.tier.as_deref()
    }

    /// Its scheduled jobs, up to 1,000.
    pub fn scheduled(&self) -> Figure {
        self.jobs(JobState::Scheduled)
    }

    /// Its suspended jobs. These and the scheduled ones are counted up to 1,000 together.
    pub fn suspended(&self) -> Figure {
        self.jobs(JobState::Suspended)
    }

    /// Its ready jobs, up to 1,000. That includes those that a limit or their sequence holds back.
    pub fn ready(&self) -> Figure {
        self.jobs(JobState::Ready)
    }

    /// Its running handlers, which are what counts against its limit. A batch is one.
    pub fn running(&self) -> u64 {
        self.jobs.get(JobState::Running)
    }

    /// Its jobs in each state that is not finished.
    #[doc(hidden)]
    pub fn unfinished(&self) -> impl Iterator<Item = (JobState, Figure)> {
        JobState::UNFINISHED.iter().map(|&state| (state, self.jobs(state)))
    }

    fn jobs(&self, state: JobState) -> Figure {
        self.lower_bounds.figure(state.as_str(), self.jobs.get(state))
    }

    /// How long its oldest ready job has been due, or zero. It is exact if the count of ready jobs is.
    pub fn oldest_wait(&self) -> Figure<Duration> {
        self.lower_bounds.oldest_wait(self.oldest_wait_seconds)
    }

    /// How many of its jobs could start now if there were slots and no other group, up to 1,000.
    pub fn demand(&self) -> Figure {
        self.lower_bounds.figure("demand", self.demand)
    }

    /// Whether the group itself is paused. Its queue may be paused too.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Whether any of the scheduled jobs that were counted has failed, and waits to be retried.
    pub fn is_failing(&self) -> bool {
        self.is_failing
    }

    /// Its holds, which stop it in every queue.
    pub fn holds(&self) -> &[Hold] {
        &self.holds
    }

    /// When its snooze ends, if it is snoozed.
    pub fn snoozed_until(&self) -> Option<SystemTime> {
        self.snoozed_until
    }

    /// When its rate allows the next claim, if not now.
    pub fn throttled_until(&self) -> Option<SystemTime> {
        self.throttled_until
    }
}
