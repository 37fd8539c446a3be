use std::time::Duration;

use evenkeel_core::{
    Error, Limit, Rate,
    engine::{Declaration, Terms},
};

use serde::Deserialize;

use crate::{
    configuration::{QueueSettings, TierSettings},
    error::invalid,
};

/// What code declares of a queue.
///
/// Each setting is that of the live worker that names it and started last, and stays as it is when none does. So leaving one
/// out never removes it: [`Limit::UNLIMITED`] and [`Rate::UNLIMITED`] do, and so does
/// [`forget_declared`](evenkeel_core::QueueHandle::forget_declared). A worker's leaving never shortens retention.
///
/// Limits that were set through the client are kept apart, and win over these.
///
/// ```
/// # use std::time::Duration;
/// # use evenkeel_core::Rate;
/// # use evenkeel_worker::{Queue, Tier};
/// let exports = Queue::new("exports")
///     .concurrency(100)
///     .group_concurrency(2)
///     .group_rate(Rate::per_minute(60))
///     .tier(Tier::new("pro").concurrency(10).rate(Rate::UNLIMITED).weight(5))
///     .group_slots(4)
///     .keep_succeeded(Duration::from_secs(60 * 60));
/// ```
///
/// It also deserializes, from a `name`, a list of `tiers`, and keys with the names of its other methods.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "QueueSettings")]
#[must_use]
pub struct Queue {
    pub(crate) name: String,
    pub(crate) declaration: Declaration,
    pub(crate) share: Share,
}

/// A queue's part of one worker. It is not stored.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Share {
    pub(crate) slots: Option<usize>,
    pub(crate) group_slots: Option<usize>,
}

impl Queue {
    /// Names no setting yet. Unless something else sets them, a queue has no limits and the default retention.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), declaration: Declaration::default(), share: Share::default() }
    }

    /// How many handlers of the whole queue may run at once, on all workers together.
    pub fn concurrency(mut self, limit: impl Into<Limit>) -> Self {
        self.declaration.queue.concurrency = Some(limit.into());
        self
    }

    /// How many jobs of the whole queue may be claimed in a period, on all workers together.
    pub fn rate(mut self, rate: Rate) -> Self {
        self.declaration.queue.rate = Some(rate);
        self
    }

    /// How many handlers of each group may run at once, on all workers together.
    pub fn group_concurrency(mut self, limit: impl Into<Limit>) -> Self {
        self.declaration.groups.concurrency = Some(limit.into());
        self
    }

    /// How many jobs of each group may be claimed in a period, on all workers together.
    pub fn group_rate(mut self, rate: Rate) -> Self {
        self.declaration.groups.rate = Some(rate);
        self
    }

    /// How many jobs of each group may be ready or scheduled before an enqueue is refused.
    pub fn max_waiting(mut self, limit: impl Into<Limit>) -> Self {
        self.declaration.groups.max_waiting = Some(limit.into());
        self
    }

    /// What each group of a tier gets in place of the above. Call it once for each tier.
    pub fn tier(mut self, tier: Tier) -> Self {
        self.declaration.tiers.push((tier.name, tier.terms));
        self
    }

    /// How many of this worker's slots the queue may use. This holds for this worker alone, and is not stored.
    pub fn slots(mut self, slots: usize) -> Self {
        self.share.slots = Some(slots);
        self
    }

    /// How many of this worker's slots one group may use. This holds for this worker alone, and is not stored.
    pub fn group_slots(mut self, slots: usize) -> Self {
        self.share.group_slots = Some(slots);
        self
    }

    /// How long succeeded jobs are kept. The default is 24 hours.
    pub fn keep_succeeded(mut self, retention: Duration) -> Self {
        self.declaration.keep_succeeded = Some(retention);
        self
    }

    /// How long dead jobs are kept. The default is 30 days.
    pub fn keep_dead(mut self, retention: Duration) -> Self {
        self.declaration.keep_dead = Some(retention);
        self
    }

    /// How long cancelled jobs are kept. The default is 30 days.
    pub fn keep_cancelled(mut self, retention: Duration) -> Self {
        self.declaration.keep_cancelled = Some(retention);
        self
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let Self { name, declaration, share } = self;
        if [share.slots, share.group_slots].contains(&Some(0)) {
            return Err(invalid(format!(
                "the queue {name:?} is given 0 slots: give it at least 1, or leave it out with `only_queues`"
            )));
        }
        declaration.validate(name)
    }
}

/// What a [`Queue`] gives each group of one tier, or a [`Resource`](crate::Resource) each key. Whatever is not set here is
/// as for the others. A resource has no weights and no quotas.
///
/// Groups are put in tiers with [`Client::assign_tier`](evenkeel_core::Client::assign_tier). [`Queue`] has an example.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "TierSettings")]
#[must_use]
pub struct Tier {
    pub(crate) name: String,
    pub(crate) terms: Terms,
}

impl Tier {
    /// A tier whose groups are treated like all others.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), terms: Terms::default() }
    }

    /// How many handlers of each group may run at once, on all workers together.
    pub fn concurrency(mut self, limit: impl Into<Limit>) -> Self {
        self.terms.concurrency = Some(limit.into());
        self
    }

    /// How many jobs of each group may be claimed in a period, on all workers together.
    pub fn rate(mut self, rate: Rate) -> Self {
        self.terms.rate = Some(rate);
        self
    }

    /// How many jobs of each group may be ready or scheduled before an enqueue is refused.
    pub fn max_waiting(mut self, limit: impl Into<Limit>) -> Self {
        self.terms.max_waiting = Some(limit.into());
        self
    }

    /// How many shares of slot time each group gets, from 1 to 1,000. That matters only while slots are scarce.
    pub fn weight(mut self, weight: u32) -> Self {
        self.terms.weight = Some(weight);
        self
    }
}
