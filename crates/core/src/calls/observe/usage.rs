//! What groups have used, to bill by.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Client, Error, GroupKey, Param,
    calls::limits::require_key,
    connection::transaction::query_json,
    types::{time, validate},
};

const MATCHING: &str = include_str!("../../../sql/queries/usage.sql");
const MOST_ROWS: usize = 1_000_000;

impl Client {
    /// The attempts and slot time of the last 400 days, to narrow down and then to read.
    pub fn usage(&self) -> UsageFilter {
        UsageFilter { client: self.clone(), first_day: None, last_day: None, queue: None, kind: None, group: None }
    }
}

/// Part of the view `evenkeel.usage`. Days are those of UTC, and an attempt belongs to the day on which it ended.
///
/// ```no_run
/// # use std::time::*;
/// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
/// for group in client.usage().first_day(SystemTime::now()).busiest(10).await? {
///     println!("{:?} has used {:?} today", group.group(), group.slot_time());
/// }
/// let days = client.usage().group("acme").days().await?;
/// println!("acme has made {} attempts", days.iter().map(|day| day.attempts()).sum::<u64>());
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct UsageFilter {
    client: Client,
    first_day: Option<SystemTime>,
    last_day: Option<SystemTime>,
    queue: Option<String>,
    kind: Option<String>,
    group: Option<Option<String>>,
}

impl UsageFilter {
    /// Leaves out the days before the one that has this time.
    pub fn first_day(self, time: SystemTime) -> Self {
        Self { first_day: Some(time), ..self }
    }

    /// Leaves out the days after the one that has this time.
    pub fn last_day(self, time: SystemTime) -> Self {
        Self { last_day: Some(time), ..self }
    }

    /// Only this queue.
    pub fn queue(self, name: impl Into<String>) -> Self {
        Self { queue: Some(name.into()), ..self }
    }

    /// Only this kind.
    pub fn kind(self, name: impl Into<String>) -> Self {
        Self { kind: Some(name.into()), ..self }
    }

    /// Only this group.
    pub fn group(self, key: impl GroupKey) -> Self {
        Self { group: Some(key.group_key()), ..self }
    }

    /// The totals of the groups that used most slot time, the busiest first: from 1 to a million of them.
    pub async fn busiest(&self, groups: usize) -> Result<Vec<GroupUsage>, Error> {
        if !(1..=MOST_ROWS).contains(&groups) {
            return Err(Error::invalid(format!("ask for 1 to {MOST_ROWS} of the busiest groups, not {groups}")));
        }
        let sql = format!(
            "select u.group_key as group, sum(u.attempts) as attempts, sum(u.slot_seconds) as slot_seconds
            from ({MATCHING}) u group by 1 order by 3 desc, 1 limit $6::int"
        );
        self.read(&sql, groups).await
    }

    /// A row for each day, group, queue and kind, in that order. More than a million are refused.
    pub async fn days(&self) -> Result<Vec<DayUsage>, Error> {
        let sql = format!(
            "select u.day::timestamp at time zone 'UTC' as day, u.group_key as group, u.queue, u.kind, u.attempts, u.slot_seconds
            from ({MATCHING}) u order by 1, 2, 3, 4 limit $6::int"
        );
        let rows = self.read(&sql, MOST_ROWS + 1).await?;
        if rows.len() > MOST_ROWS {
            return Err(Error::invalid(format!("the usage has more than {MOST_ROWS} rows: ask for fewer days")));
        }
        Ok(rows)
    }

    async fn read<T: DeserializeOwned>(&self, rows: &str, most: usize) -> Result<Vec<T>, Error> {
        let day = |time: Option<SystemTime>| time.map(|time| validate::time("day", time)).transpose();
        let (first, last, most) = (day(self.first_day)?, day(self.last_day)?, most.to_string());
        let (queue, kind) = (self.queue.as_deref(), self.kind.as_deref());
        queue.map(|name| validate::name("queue", name)).transpose()?;
        kind.map(|name| validate::name("kind", name)).transpose()?;
        let group = self.group.as_ref().map(|key| require_key(key.as_deref())).transpose()?;
        let params = [first.as_deref(), last.as_deref(), queue, kind, group, Some(&most)].map(Param::Text);
        let sql = self.client.sql(&format!("select coalesce(json_agg(r), '[]')::text from ({rows}) r"));
        query_json(&mut self.client.database(), &sql, &params).await
    }
}

/// What one group has used in all that a [`UsageFilter`] covers.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GroupUsage {
    group: Option<String>,
    attempts: u64,
    slot_seconds: f64,
}

impl GroupUsage {
    /// The group's key, or `None` for the jobs without a group.
    pub fn group(&self) -> Option<&str> {
        self.group.as_deref()
    }

    /// The attempts that have ended, in whatever way.
    pub fn attempts(&self) -> u64 {
        self.attempts
    }

    /// How long their handlers ran.
    pub fn slot_time(&self) -> Duration {
        Duration::try_from_secs_f64(self.slot_seconds).unwrap_or_default()
    }
}

/// What one group's jobs of one kind have used in one queue on one day.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DayUsage {
    #[serde(with = "time::required")]
    day: SystemTime,
    queue: String,
    kind: String,
    #[serde(flatten)]
    used: GroupUsage,
}

impl DayUsage {
    /// When the day began, in UTC.
    pub fn day(&self) -> SystemTime {
        self.day
    }

    /// The queue's name.
    pub fn queue(&self) -> &str {
        &self.queue
    }

    /// The jobs' kind.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The group's key, or `None` for the jobs without a group.
    pub fn group(&self) -> Option<&str> {
        self.used.group()
    }

    /// The attempts that ended on that day, in whatever way.
    pub fn attempts(&self) -> u64 {
        self.used.attempts()
    }

    /// How long their handlers ran.
    pub fn slot_time(&self) -> Duration {
        self.used.slot_time()
    }
}
