//! How a caller sets a new job's options. `Enqueue` has those of `NewJob`, but for the group.

use std::time::{Duration, SystemTime};

use super::{Enqueue, NewJob, new_job::Time};
use crate::{
    GroupKey, JobId, Unique, Use,
    types::{options::MOST_PREREQUISITES, validate},
};

impl NewJob {
    /// Puts the job in this group, or with `None` in none, whatever its payload says.
    pub fn group(mut self, key: impl GroupKey) -> Self {
        self.keys_are_final |= replace_key(&mut self.group, &key);
        self
    }

    /// Runs the job after the earlier jobs of its queue and group that have this key, and not beside any of them.
    pub fn sequence(mut self, key: impl GroupKey) -> Self {
        self.keys_are_final |= replace_key(&mut self.sequence, &key);
        self
    }

    /// Adds the job only if no other of its kind and group holds this key.
    pub fn unique_key(mut self, key: impl GroupKey) -> Self {
        self.keys_are_final |= replace_key(&mut self.unique_key, &key);
        self
    }

    /// Holds the job's unique key, which it must have, by another rule than its kind's.
    pub fn unique(mut self, unique: Unique) -> Self {
        self.unique = Some(unique);
        self
    }

    /// Has the job use a resource, besides those that its type names. The costs of one resource and key add up.
    pub fn uses(mut self, used: Use) -> Self {
        self.uses.push(used);
        self
    }

    /// Starts the job no sooner than this long from now, by the database's clock. Replaces an earlier `run_at`.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.start = Some(Time::After(delay));
        self
    }

    /// Starts the job no sooner than this time. Replaces an earlier `delay`.
    pub fn run_at(mut self, time: impl Into<SystemTime>) -> Self {
        self.start = Some(Time::At(time.into()));
        self
    }

    /// Starts the job only when all of these jobs have succeeded. Until then it is suspended, and if one of them dies or is
    /// cancelled or deleted, it is dead. A job may wait for 10,000 others, and an id that no job has is refused.
    pub fn after(mut self, ids: impl IntoIterator<Item: Into<JobId>>) -> Self {
        self.own().after.extend(ids.into_iter().take(MOST_PREREQUISITES + 1).map(Into::into));
        self
    }

    /// As [`after`](Self::after), however those jobs end.
    pub fn after_finished(mut self, ids: impl IntoIterator<Item: Into<JobId>>) -> Self {
        self.own().after_finished.extend(ids.into_iter().take(MOST_PREREQUISITES + 1).map(Into::into));
        self
    }

    /// Starts no attempt after this time, by the database's clock. A job that is waiting then is dead.
    /// A job has one deadline: the last that is given.
    pub fn deadline(mut self, time: impl Into<SystemTime>) -> Self {
        self.deadline = Some(Time::At(time.into()));
        self
    }

    /// Sets the [`deadline`](Self::deadline) to this long after the job is first due.
    pub fn deadline_after(mut self, wait: Duration) -> Self {
        self.deadline = Some(Time::After(wait));
        self
    }

    /// Puts the job ahead of its group's jobs of a lower priority. Other groups are not affected.
    pub fn priority(mut self, priority: i16) -> Self {
        self.priority = priority;
        self
    }

    /// Gives this job another number of attempts than its kind has.
    pub fn max_attempts(mut self, max_attempts: u32) -> Self {
        self.own().max_attempts = Some(max_attempts);
        self
    }

    /// Gives this job another timeout than its kind has.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.own().timeout_ms = Some(validate::to_ms(timeout));
        self
    }
}

/// The job's options.
///
/// ```no_run
/// # use std::time::*;
/// # use evenkeel_core::*;
/// # async fn example(client: Client, export: impl Job) -> Result<(), BoxError> {
/// let (minute, tomorrow) = (Duration::from_secs(60), SystemTime::now() + Duration::from_secs(24 * 60 * 60));
/// client.enqueue(&export).run_at(tomorrow).deadline_after(10 * minute).await?;
/// client.enqueue(&export).deadline(tomorrow).max_attempts(3).timeout(minute).await?;
/// client.enqueue(&export).sequence("report-7").await?;
/// client.enqueue(&export).unique_key("report-7").unique(Unique::until_finished()).await?;
/// # Ok(()) }
/// ```
impl<'a> Enqueue<'a> {
    /// Runs the job after the earlier jobs of its queue and group that have this key, and not beside any of them.
    pub fn sequence(self, key: impl GroupKey) -> Self {
        self.with(|job| job.sequence(key))
    }

    /// Adds the job only if no other of its kind and group holds this key.
    pub fn unique_key(self, key: impl GroupKey) -> Self {
        self.with(|job| job.unique_key(key))
    }

    /// Holds the job's unique key, which it must have, by another rule than its kind's.
    pub fn unique(self, unique: Unique) -> Self {
        self.with(|job| job.unique(unique))
    }

    /// Has the job use a resource, besides those that its type names. The costs of one resource and key add up.
    pub fn uses(self, used: Use) -> Self {
        self.with(|job| job.uses(used))
    }

    /// Starts the job no sooner than this long from now, by the database's clock. Replaces an earlier `run_at`.
    pub fn delay(self, delay: Duration) -> Self {
        self.with(|job| job.delay(delay))
    }

    /// Starts the job no sooner than this time. Replaces an earlier `delay`.
    pub fn run_at(self, time: impl Into<SystemTime>) -> Self {
        self.with(|job| job.run_at(time))
    }

    /// Starts the job only when all of these jobs have succeeded. Until then it is suspended, and if one of them dies or is
    /// cancelled or deleted, it is dead. A job may wait for 10,000 others, and an id that no job has is refused.
    pub fn after(self, ids: impl IntoIterator<Item: Into<JobId>>) -> Self {
        self.with(|job| job.after(ids))
    }

    /// As [`after`](Self::after), however those jobs end.
    pub fn after_finished(self, ids: impl IntoIterator<Item: Into<JobId>>) -> Self {
        self.with(|job| job.after_finished(ids))
    }

    /// Starts no attempt after this time, by the database's clock. A job that is waiting then is dead.
    /// A job has one deadline: the last that is given.
    pub fn deadline(self, time: impl Into<SystemTime>) -> Self {
        self.with(|job| job.deadline(time))
    }

    /// Sets the [`deadline`](Self::deadline) to this long after the job is first due.
    pub fn deadline_after(self, wait: Duration) -> Self {
        self.with(|job| job.deadline_after(wait))
    }

    /// Puts the job ahead of its group's jobs of a lower priority. Other groups are not affected.
    pub fn priority(self, priority: i16) -> Self {
        self.with(|job| job.priority(priority))
    }

    /// Gives this job another number of attempts than its kind has.
    pub fn max_attempts(self, max_attempts: u32) -> Self {
        self.with(|job| job.max_attempts(max_attempts))
    }

    /// Gives this job another timeout than its kind has.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.with(|job| job.timeout(timeout))
    }

    fn with(self, change: impl FnOnce(NewJob) -> NewJob) -> Self {
        Self { client: self.client, job: change(self.job) }
    }
}

/// Returns whether there was a key, and is none now.
fn replace_key(slot: &mut Option<String>, key: &impl GroupKey) -> bool {
    std::mem::replace(slot, key.group_key()).is_some() && slot.is_none()
}
