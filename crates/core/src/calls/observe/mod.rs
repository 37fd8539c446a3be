//! Looking at queues, groups, resources, tiers and workers, and asking why a job waits. Nothing here writes or takes a lock.

mod explain;
mod group;
mod held_back;
mod limits;
mod moved_kind;
mod queue;
mod reason;
mod resource;
mod rollup;
mod search;
mod sentence;
mod serialized;
mod setting;
mod tier;
mod usage;
mod worker;

use serde::de::DeserializeOwned;

pub use explain::Explanation;
pub use group::GroupInfo;
pub(crate) use group::validate_top;
pub use held_back::HeldBack;
pub use limits::Limits;
pub use moved_kind::MovedKind;
pub use queue::{QueueInfo, QueueOutline};
pub use reason::{DelayCause, Reason};
pub use resource::{KeyInfo, ResourceInfo};
pub use rollup::Rollup;
pub use search::GroupSearch;
pub use serialized::with_limits;
pub use setting::{LimitSource, Setting};
pub use tier::{TierInfo, TierLimits};
pub use usage::{DayUsage, GroupUsage, UsageFilter};
pub use worker::WorkerInfo;

use crate::{Client, Error, Param, QueueHandle, ResourceHandle, connection::transaction::query_json, types::validate};

impl Client {
    pub(crate) async fn observe<T: DeserializeOwned>(&self, sql: &str, params: &[&str]) -> Result<T, Error> {
        let params: Vec<_> = params.iter().copied().map(Param::from).collect();
        query_json(&mut self.database(), &self.sql(sql), &params).await
    }
}

impl QueueHandle {
    /// The queue's name is `$1`, and `params` follow it.
    async fn observe<T: DeserializeOwned>(&self, sql: &str, params: &[&str]) -> Result<T, Error> {
        validate::name("queue", &self.name)?;
        self.client.observe(sql, &[&[self.name.as_str()], params].concat()).await
    }
}

impl ResourceHandle {
    /// The resource's name is `$1`, and `params` follow it.
    async fn observe<T: DeserializeOwned>(&self, sql: &str, params: &[&str]) -> Result<T, Error> {
        validate::name("resource", &self.name)?;
        self.client.observe(sql, &[&[self.name.as_str()], params].concat()).await
    }
}
