use futures::{FutureExt, future::BoxFuture};

use super::{ChangeLimits, change::Target, group::require_key};
use crate::{
    Client, Error, GroupKey, Param, QueueHandle, ResourceHandle, Transaction, calls::owner::Owner,
    connection::transaction::execute, types::validate,
};

const MOST_ASSIGNMENTS: usize = 1_000_000;

impl Client {
    /// Puts a group in a tier, such as `"pro"`, on every queue and resource. Each of those says what it gives that tier.
    ///
    /// ```no_run
    /// # async fn upgrade(client: evenkeel_core::Client, tx: tokio_postgres::Transaction<'_>) -> Result<(), evenkeel_core::Error> {
    /// client.queue("exports").tier("pro").set_concurrency(10).await?;
    /// client.assign_tier("acme", "pro").on(&tx).await?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn assign_tier(&self, group: impl GroupKey, tier: impl Into<String>) -> AssignTiers<'_> {
        self.assign_tiers([(group, tier)])
    }

    /// Puts up to a million groups in their tiers: all of them, or none. Of a group that is named twice, the last counts.
    pub fn assign_tiers(&self, tiers: impl IntoIterator<Item = (impl GroupKey, impl Into<String>)>) -> AssignTiers<'_> {
        let tiers = tiers.into_iter().take(MOST_ASSIGNMENTS + 1);
        AssignTiers { client: self, tiers: tiers.map(|(group, tier)| (group.group_key(), Some(tier.into()))).collect() }
    }

    /// Takes a group out of its tier.
    pub fn unassign_tier(&self, group: impl GroupKey) -> AssignTiers<'_> {
        AssignTiers { client: self, tiers: vec![(group.group_key(), None)] }
    }
}

/// A change of groups' tiers that is made once this is awaited. It holds for claims that begin after its commit.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// client.assign_tiers([("acme", "pro"), ("globex", "free")]).await?;
/// client.unassign_tier("globex").await?;
/// assert_eq!(client.tier_of("globex").await?, None);
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use = "tiers change only when this is awaited"]
pub struct AssignTiers<'a> {
    client: &'a Client,
    tiers: Vec<(Option<String>, Option<String>)>,
}

impl AssignTiers<'_> {
    /// Makes the change inside your transaction, with which it commits or rolls back. No claim waits for that.
    pub async fn on(self, mut transaction: impl Transaction) -> Result<(), Error> {
        self.client.apply_notify(&mut transaction).await?;
        self.assign(transaction).await
    }

    async fn assign(self, mut transaction: impl Transaction) -> Result<(), Error> {
        if self.tiers.len() > MOST_ASSIGNMENTS {
            return Err(Error::invalid(format!("one call assigns at most {MOST_ASSIGNMENTS} tiers: make several")));
        }
        let (mut keys, mut tiers) = (Vec::new(), Vec::new());
        for (key, tier) in &self.tiers {
            tier.as_deref().map(|tier| validate::name("tier", tier)).transpose()?;
            keys.push(Some(require_key(key.as_deref())?));
            tiers.push(tier.as_deref());
        }
        let sql = self.client.sql("select evenkeel.assign_tiers($1, $2)::text");
        let params = [Param::TextArray(Some(&keys)), Param::TextArray(Some(&tiers))];
        execute(&mut transaction, &sql, &params).await
    }
}

impl<'a> IntoFuture for AssignTiers<'a> {
    type Output = Result<(), Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let database = self.client.database();
        self.assign(database).boxed()
    }
}

impl QueueHandle {
    /// What this queue gives each group of a tier. A queue can have limits for 100 tiers.
    pub fn tier(&self, name: impl Into<String>) -> TierHandle {
        TierHandle { client: self.client.clone(), owner: self.owner(), name: name.into() }
    }
}

impl ResourceHandle {
    /// What this resource gives each key of a tier. A key is in the tier of the group that has the same key.
    pub fn tier(&self, name: impl Into<String>) -> TierHandle {
        TierHandle { client: self.client.clone(), owner: self.owner(), name: name.into() }
    }
}

/// One tier on one queue or resource. Each of its groups, or keys, gets these limits for itself, unless it has its own.
/// Changes take effect as those of a [`QueueHandle`] do. A resource has no weights and no quotas.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// let pro = client.queue("exports").tier("pro");
/// pro.set_concurrency(10).await?;
/// pro.set_rate(Rate::UNLIMITED).await?;
/// pro.set_weight(5).await?;
/// pro.clear_weight().await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct TierHandle {
    client: Client,
    owner: Owner,
    name: String,
}

impl TierHandle {
    /// Changes several of these settings at once, or inside a transaction of yours.
    pub fn change(&self) -> ChangeLimits {
        ChangeLimits::new(&self.client, self.owner.clone(), Target::Tier(self.name.clone()))
    }
}
