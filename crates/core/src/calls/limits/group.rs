use std::time::Duration;

use super::{ChangeLimits, change::Target};
use crate::{Error, GroupKey, QueueHandle, types::validate};

impl QueueHandle {
    /// One group of this queue, which need not have jobs yet.
    pub fn group(&self, key: impl GroupKey) -> GroupHandle {
        GroupHandle { queue: self.clone(), key: key.group_key() }
    }
}

/// One group of one queue, for all workers. What is set here wins over the group's tier and its queue, and takes effect
/// as a change of a [`QueueHandle`] does.
///
/// ```no_run
/// # use std::time::*;
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// let acme = client.queue("exports").group("acme");
/// acme.set_concurrency(10).await?;
/// acme.set_rate(Rate::per_minute(600)).await?;
/// acme.set_weight(5).await?;
/// acme.clear_concurrency().await?;
///
/// acme.snooze(Duration::from_secs(60)).await?;
/// acme.pause().await?;
/// acme.resume().await?;
/// println!("{} running", acme.get().await?.running());
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct GroupHandle {
    pub(crate) queue: QueueHandle,
    key: Option<String>,
}

impl GroupHandle {
    /// Changes several of these settings at once, or inside a transaction of yours.
    pub fn change(&self) -> ChangeLimits {
        ChangeLimits::new(&self.queue.client, self.queue.owner(), Target::Group(self.key.clone()))
    }

    /// Starts no job of this group until it is resumed. Jobs can still be enqueued.
    pub async fn pause(&self) -> Result<(), Error> {
        self.change().pause().await
    }

    /// Starts no job of this group for this long. A longer snooze is not shortened.
    ///
    /// A handler whose own job must wait too returns [`Outcome::snooze_group`](crate::Outcome::snooze_group) instead.
    pub async fn snooze(&self, delay: Duration) -> Result<(), Error> {
        self.change().snooze(delay).await
    }

    /// Ends this group's pause and its snooze.
    pub async fn resume(&self) -> Result<(), Error> {
        self.change().resume().await
    }

    pub(crate) fn key(&self) -> Result<&str, Error> {
        require_key(self.key.as_deref())
    }
}

pub(crate) fn require_key(key: Option<&str>) -> Result<&str, Error> {
    let key = key.filter(|key| !key.is_empty());
    let key =
        key.ok_or_else(|| Error::invalid("the group key is empty, and jobs without a group have no group limit"))?;
    validate::group_key(key).map(|()| key)
}
