use super::{ChangeLimits, change::Target};
use crate::{Client, Error, calls::owner::Owner};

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
