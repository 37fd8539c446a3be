use super::{ChangeLimits, Owner, change::Target};
use crate::{Client, Error, Limit, Rate};

impl Client {
    /// The queue with this name, which need not exist yet.
    pub fn queue(&self, name: impl Into<String>) -> QueueHandle {
        QueueHandle { client: self.clone(), name: name.into() }
    }
}

/// One queue, for all workers.
///
/// What is set here wins over what code declares, and outlives deploys. A change waits for claims in flight. Once it
/// has returned, nothing is claimed against it. Handlers that already run are not stopped.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// let exports = client.queue("exports");
/// exports.set_concurrency(100).await?; // all groups together
/// exports.set_rate(Rate::per_second(50)).await?;
/// exports.set_group_concurrency(2).await?; // each group
/// exports.set_group_rate(Rate::per_minute(60)).await?;
/// exports.clear_group_concurrency().await?;
///
/// exports.pause().await?;
/// exports.resume().await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct QueueHandle {
    pub(crate) client: Client,
    pub(crate) name: String,
}

impl QueueHandle {
    /// Changes several of these settings at once, or inside a transaction of yours.
    pub fn change(&self) -> ChangeLimits {
        ChangeLimits::new(&self.client, self.owner(), Target::Whole)
    }

    /// Caps the handlers of the whole queue, whatever their groups.
    pub async fn set_concurrency(&self, limit: impl Into<Limit>) -> Result<(), Error> {
        self.change().concurrency(limit).await
    }

    /// Goes back to the cap that code declares.
    pub async fn clear_concurrency(&self) -> Result<(), Error> {
        self.change().clear_concurrency().await
    }

    /// Sets the rate of the whole queue, which its groups share.
    pub async fn set_rate(&self, rate: Rate) -> Result<(), Error> {
        self.change().rate(rate).await
    }

    /// Goes back to the rate that code declares for the whole queue.
    pub async fn clear_rate(&self) -> Result<(), Error> {
        self.change().clear_rate().await
    }

    /// Sets the limit of each group that has none of its own or from its tier.
    pub async fn set_group_concurrency(&self, limit: impl Into<Limit>) -> Result<(), Error> {
        self.change().group_concurrency(limit).await
    }

    /// Goes back to the limit that code declares for each group.
    pub async fn clear_group_concurrency(&self) -> Result<(), Error> {
        self.change().clear_group_concurrency().await
    }

    /// Sets the rate of each group that has none of its own or from its tier.
    pub async fn set_group_rate(&self, rate: Rate) -> Result<(), Error> {
        self.change().group_rate(rate).await
    }

    /// Goes back to the rate that code declares for each group.
    pub async fn clear_group_rate(&self) -> Result<(), Error> {
        self.change().clear_group_rate().await
    }

    /// Sets how many jobs each group may have ready or scheduled, unless it has a quota of its own or from its tier.
    pub async fn set_max_waiting(&self, limit: impl Into<Limit>) -> Result<(), Error> {
        self.change().max_waiting(limit).await
    }

    /// Goes back to the quota that code declares for each group.
    pub async fn clear_max_waiting(&self) -> Result<(), Error> {
        self.change().clear_max_waiting().await
    }

    /// Starts no job of this queue until it is resumed. Jobs can still be enqueued.
    pub async fn pause(&self) -> Result<(), Error> {
        self.change().pause().await
    }

    /// Ends the queue's pause. Groups that are paused themselves stay so.
    pub async fn resume(&self) -> Result<(), Error> {
        self.change().resume().await
    }

    pub(crate) fn owner(&self) -> Owner {
        Owner::Queue(self.name.clone())
    }
}
