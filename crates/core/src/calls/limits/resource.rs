use std::time::Duration;

use super::{ChangeLimits, change::Target};
use crate::{Client, Error, GroupKey, calls::owner::Owner, types::validate};

impl Client {
    /// The resource with this name, which need not exist yet.
    pub fn resource(&self, name: impl Into<String>) -> ResourceHandle {
        ResourceHandle { client: self.clone(), name: name.into() }
    }
}

/// One resource, for all queues and workers. Its limit and its rate hold for each of its keys by itself.
///
/// What is set here wins over what code declares, and takes effect as a change of a [`QueueHandle`](crate::QueueHandle) does.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// let provider = client.resource("provider");
/// provider.set_concurrency(10).await?; // each key
/// provider.tier("pro").set_concurrency(15).await?;
/// provider.key("acme-ai").set_concurrency(20).await?;
///
/// provider.pause().await?; // all keys
/// provider.resume().await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct ResourceHandle {
    pub(crate) client: Client,
    pub(crate) name: String,
}

impl ResourceHandle {
    /// One key of this resource, which no job need use yet. `None` and `"*"` both name that of the jobs that give no key.
    pub fn key(&self, key: impl GroupKey) -> KeyHandle {
        KeyHandle { resource: self.clone(), key: key.group_key().unwrap_or_else(|| "*".to_owned()) }
    }

    /// Changes several of these settings at once, or inside a transaction of yours.
    pub fn change(&self) -> ChangeLimits {
        ChangeLimits::new(&self.client, self.owner(), Target::Whole)
    }

    /// Starts no job that uses this resource, under any key, until it is resumed.
    pub async fn pause(&self) -> Result<(), Error> {
        self.change().pause().await
    }

    /// Starts no job that uses this resource, under any key, for this long. A longer snooze is not shortened.
    pub async fn snooze(&self, delay: Duration) -> Result<(), Error> {
        self.change().snooze(delay).await
    }

    /// Ends the resource's pause and its snooze. Keys that are paused or snoozed themselves stay so.
    pub async fn resume(&self) -> Result<(), Error> {
        self.change().resume().await
    }

    pub(crate) fn owner(&self) -> Owner {
        Owner::Resource(self.name.clone())
    }
}

/// One key of one resource. What is set here wins over the key's tier and its resource.
///
/// ```no_run
/// # use std::time::*;
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// let key = client.resource("tokens").key("acme-ai");
/// key.set_rate(Rate::per_minute(60_000).with_burst(10_000)).await?;
/// key.snooze(Duration::from_secs(60)).await?;
/// println!("a cost of {} is running", key.get().await?.running());
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct KeyHandle {
    pub(crate) resource: ResourceHandle,
    pub(crate) key: String,
}

impl KeyHandle {
    /// Changes several of these settings at once, or inside a transaction of yours.
    pub fn change(&self) -> ChangeLimits {
        ChangeLimits::new(&self.resource.client, self.resource.owner(), Target::Key(self.key.clone()))
    }

    /// Starts no job that uses this key until it is resumed.
    pub async fn pause(&self) -> Result<(), Error> {
        self.change().pause().await
    }

    /// Starts no job that uses this key for this long. A longer snooze is not shortened.
    pub async fn snooze(&self, delay: Duration) -> Result<(), Error> {
        self.change().snooze(delay).await
    }

    /// Ends this key's pause and its snooze.
    pub async fn resume(&self) -> Result<(), Error> {
        self.change().resume().await
    }
}

pub(crate) fn require_resource_key(key: &str) -> Result<&str, Error> {
    if key.is_empty() {
        return Err(Error::invalid("the resource key is empty: jobs that give none have the key `*`"));
    }
    validate::key("resource", key).map(|()| key)
}
