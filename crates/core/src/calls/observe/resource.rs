use std::time::SystemTime;

use serde::Deserialize;

use super::limits::LimitColumns;
use crate::{
    Client, Error, Figure, KeyHandle, List, ResourceHandle,
    calls::limits::require_resource_key,
    types::{figure::LowerBounds, time},
};

impl Client {
    /// The resources that are declared or set, or that jobs hold or have been found waiting for.
    pub fn resources(&self) -> List<ResourceInfo> {
        List::new(self, include_str!("../../../sql/queries/list_resources.sql"), None)
    }
}

impl ResourceHandle {
    /// The resource as it is now, or `None` if [`Client::resources`] does not list it, as when its name is misspelt.
    pub async fn get(&self) -> Result<Option<ResourceInfo>, Error> {
        self.observe("select to_json(r)::text from evenkeel.resources r where r.name = $1", &[]).await
    }

    /// The keys that jobs hold or wait for, or that have a setting or a snooze.
    pub fn keys(&self) -> List<KeyInfo> {
        List::new(&self.client, include_str!("../../../sql/queries/list_resource_keys.sql"), Some(self.owner()))
    }
}

impl KeyHandle {
    /// The key as it is now. One that no job uses still has the limits that a job would meet.
    pub async fn get(&self) -> Result<KeyInfo, Error> {
        let sql = "select to_json(k)::text from evenkeel._resource_key_infos($1, array[$2]) k";
        self.resource.observe(sql, &[require_resource_key(&self.key)?]).await
    }
}

/// A resource, as it was when it was read.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// for resource in client.resources().await?.items() {
///     println!("{} has {} keys at their limit", resource.name(), resource.keys_at_limit());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Deserialize)]
pub struct ResourceInfo {
    name: String,
    is_defined: bool,
    is_paused: bool,
    #[serde(with = "time::optional")]
    snoozed_until: Option<SystemTime>,
    running: u64,
    keys_at_limit: u64,
    waiting_flows: u64,
    lower_bounds: LowerBounds,
    #[serde(flatten)]
    pub(super) limits: LimitColumns,
}

impl ResourceInfo {
    /// The resource's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether anyone has declared it or set anything on it. If not, no job that uses it starts.
    pub fn is_defined(&self) -> bool {
        self.is_defined
    }

    /// Whether the whole resource is paused.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// When the snooze of the whole resource ends, if it is snoozed.
    pub fn snoozed_until(&self) -> Option<SystemTime> {
        self.snoozed_until
    }

    /// The cost of the running jobs that use it, under all its keys together.
    pub fn running(&self) -> u64 {
        self.running
    }

    /// The keys whose running jobs fill their limit.
    pub fn keys_at_limit(&self) -> u64 {
        self.keys_at_limit
    }

    /// The flows that wait for one of its keys, up to 10,000. [`KeyInfo::waiting_flows`] says what a flow is.
    pub fn waiting_flows(&self) -> Figure {
        self.lower_bounds.figure("waiting_flows", self.waiting_flows)
    }
}

/// One key of one resource, as it was when it was read.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// for key in client.resource("provider").keys().await?.items() {
///     println!("{}: {} of {}", key.key(), key.running(), key.concurrency().get());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Deserialize)]
pub struct KeyInfo {
    key: String,
    tier: Option<String>,
    running: u64,
    waiting_flows: u64,
    lower_bounds: LowerBounds,
    is_paused: bool,
    #[serde(with = "time::optional")]
    snoozed_until: Option<SystemTime>,
    rate_room: Option<u64>,
    #[serde(flatten)]
    pub(super) limits: LimitColumns,
}

impl KeyInfo {
    /// The key, which is `*` for the jobs that give none.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The tier of the group with the same key, whether or not this resource has limits for that.
    pub fn tier(&self) -> Option<&str> {
        self.tier.as_deref()
    }

    /// The cost of its running jobs, which is what counts against its limit.
    pub fn running(&self) -> u64 {
        self.running
    }

    /// The flows that claims have found waiting for it, up to 1,000. A flow is the ready jobs of one queue, kind and group
    /// that use the same keys.
    pub fn waiting_flows(&self) -> Figure {
        self.lower_bounds.figure("waiting_flows", self.waiting_flows)
    }

    /// Whether the key itself is paused. Its resource may be paused too.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// When its snooze and its resource's have ended, if either is snoozed.
    pub fn snoozed_until(&self) -> Option<SystemTime> {
        self.snoozed_until
    }

    /// The cost that its rate would let start now, or `None` if it has no rate.
    pub fn rate_room(&self) -> Option<u64> {
        self.rate_room
    }
}
