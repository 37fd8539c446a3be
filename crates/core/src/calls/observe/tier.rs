use serde::Deserialize;

use super::limits::LimitColumns;
use crate::{
    Client, Error, Figure, GroupKey, List, QueueHandle, ResourceHandle, calls::limits::require_key,
    types::figure::LowerBounds,
};

impl Client {
    /// The tiers that have a member, or limits in some queue or resource.
    pub fn tiers(&self) -> List<TierInfo> {
        List::new(self, include_str!("../../../sql/queries/list_tiers.sql"), None)
    }

    /// The tier that a group is in, if any.
    pub async fn tier_of(&self, group: impl GroupKey) -> Result<Option<String>, Error> {
        let key = group.group_key();
        let sql = "select to_json(m.tier)::text from evenkeel._tier_member m where m.group_key = $1";
        self.observe(sql, &[require_key(key.as_deref())?]).await
    }
}

impl QueueHandle {
    /// The tiers for which this queue has limits, declared or live, in the order of their names.
    pub async fn tiers(&self) -> Result<Vec<TierLimits>, Error> {
        let sql = "select coalesce(json_agg(t), '[]')::text from evenkeel.tier_limits t where t.queue = $1";
        let mut tiers: Vec<TierLimits> = self.observe(sql, &[]).await?;
        tiers.sort_by(|one, other| one.tier.cmp(&other.tier));
        Ok(tiers)
    }
}

impl ResourceHandle {
    /// The tiers for which this resource has limits, declared or live, in the order of their names.
    pub async fn tiers(&self) -> Result<Vec<TierLimits>, Error> {
        let sql = "select coalesce(json_agg(t order by t.tier collate \"C\"), '[]')::text
            from evenkeel.resource_tier_limits t where t.resource = $1";
        self.observe(sql, &[]).await
    }
}

/// A tier of the whole installation.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// for tier in client.tiers().await?.items() {
///     println!("{} has {} groups", tier.name(), tier.members());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Deserialize)]
pub struct TierInfo {
    name: String,
    members: u64,
    lower_bounds: LowerBounds,
    queues: Vec<String>,
    resources: Vec<String>,
}

impl TierInfo {
    /// The tier's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many groups are in it, up to 100,000.
    pub fn members(&self) -> Figure {
        self.lower_bounds.figure("members", self.members)
    }

    /// The queues that have limits for it.
    pub fn queues(&self) -> &[String] {
        &self.queues
    }

    /// The resources that have limits for it.
    pub fn resources(&self) -> &[String] {
        &self.resources
    }
}

/// What one queue gives each group of one tier, or one resource each key, unless that has settings of its own.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// for tier in client.queue("exports").tiers().await? {
///     println!("{}: {} at once", tier.name(), tier.concurrency().get());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Deserialize)]
pub struct TierLimits {
    tier: String,
    #[serde(flatten)]
    pub(super) limits: LimitColumns,
}

impl TierLimits {
    /// The tier's name.
    pub fn name(&self) -> &str {
        &self.tier
    }
}
