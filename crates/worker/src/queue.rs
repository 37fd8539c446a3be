use std::time::Duration;

use evenkeel_core::{
    Error, JobState, Limit, Rate,
    engine::{Declaration, Terms},
    limit_kinds::{Amount, LimitKind},
};
use serde::{Deserialize, Deserializer, de};

use crate::error::invalid;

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
        self.declaration.queue.set(LimitKind::Concurrency, Amount::Count(limit.into()));
        self
    }

    /// How many jobs of the whole queue may be claimed in a period, on all workers together.
    pub fn rate(mut self, rate: Rate) -> Self {
        self.declaration.queue.set(LimitKind::Rate, Amount::Rate(rate));
        self
    }

    /// How many handlers of each group may run at once, on all workers together.
    pub fn group_concurrency(mut self, limit: impl Into<Limit>) -> Self {
        self.declaration.groups.set(LimitKind::Concurrency, Amount::Count(limit.into()));
        self
    }

    /// How many jobs of each group may be claimed in a period, on all workers together.
    pub fn group_rate(mut self, rate: Rate) -> Self {
        self.declaration.groups.set(LimitKind::Rate, Amount::Rate(rate));
        self
    }

    /// How many jobs of each group may be ready or scheduled before an enqueue is refused.
    pub fn max_waiting(mut self, limit: impl Into<Limit>) -> Self {
        self.declaration.groups.set(LimitKind::MaxWaiting, Amount::Count(limit.into()));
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
        self.declaration.keep(JobState::Succeeded, retention);
        self
    }

    /// How long dead jobs are kept. The default is 30 days.
    pub fn keep_dead(mut self, retention: Duration) -> Self {
        self.declaration.keep(JobState::Dead, retention);
        self
    }

    /// How long cancelled jobs are kept. The default is 30 days.
    pub fn keep_cancelled(mut self, retention: Duration) -> Self {
        self.declaration.keep(JobState::Cancelled, retention);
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

/// A queue as a configuration file has it. A key that is not known is an error, so that no mistyped limit is lost.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the settings of a queue")]
struct QueueSettings {
    name: String,
    concurrency: Option<Limit>,
    rate: Option<Rate>,
    #[serde(alias = "group-concurrency")]
    group_concurrency: Option<Limit>,
    #[serde(alias = "group-rate")]
    group_rate: Option<Rate>,
    #[serde(alias = "max-waiting")]
    max_waiting: Option<Limit>,
    #[serde(default)]
    tiers: Vec<Tier>,
    slots: Option<usize>,
    #[serde(alias = "group-slots")]
    group_slots: Option<usize>,
    #[serde(default, alias = "keep-succeeded", deserialize_with = "duration")]
    keep_succeeded: Option<Duration>,
    #[serde(default, alias = "keep-dead", deserialize_with = "duration")]
    keep_dead: Option<Duration>,
    #[serde(default, alias = "keep-cancelled", deserialize_with = "duration")]
    keep_cancelled: Option<Duration>,
}

impl From<QueueSettings> for Queue {
    fn from(it: QueueSettings) -> Self {
        let mut queue = it.tiers.into_iter().fold(Self::new(it.name), Self::tier);
        queue.share = Share { slots: it.slots, group_slots: it.group_slots };
        queue.declaration.queue = limit_and_rate(it.concurrency, it.rate);
        queue.declaration.groups = limit_and_rate(it.group_concurrency, it.group_rate)
            .and(LimitKind::MaxWaiting, it.max_waiting.map(Amount::Count));
        let queue = it.keep_succeeded.into_iter().fold(queue, Self::keep_succeeded);
        let queue = it.keep_dead.into_iter().fold(queue, Self::keep_dead);
        it.keep_cancelled.into_iter().fold(queue, Self::keep_cancelled)
    }
}

pub(crate) fn limit_and_rate(limit: Option<Limit>, rate: Option<Rate>) -> Terms {
    Terms::default().and(LimitKind::Concurrency, limit.map(Amount::Count)).and(LimitKind::Rate, rate.map(Amount::Rate))
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let parse =
        |text: String| evenkeel_duration::parse(&text).map_err(|fault| de::Error::custom(format!("{text:?} {fault}")));
    Option::<String>::deserialize(deserializer)?.map(parse).transpose()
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
        self.terms.set(LimitKind::Concurrency, Amount::Count(limit.into()));
        self
    }

    /// How many jobs of each group may be claimed in a period, on all workers together.
    pub fn rate(mut self, rate: Rate) -> Self {
        self.terms.set(LimitKind::Rate, Amount::Rate(rate));
        self
    }

    /// How many jobs of each group may be ready or scheduled before an enqueue is refused.
    pub fn max_waiting(mut self, limit: impl Into<Limit>) -> Self {
        self.terms.set(LimitKind::MaxWaiting, Amount::Count(limit.into()));
        self
    }

    /// How many shares of slot time each group gets, from 1 to 1,000. That matters only while slots are scarce.
    pub fn weight(mut self, weight: u32) -> Self {
        self.terms.set(LimitKind::Weight, Amount::Weight(weight));
        self
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the settings of a tier")]
struct TierSettings {
    name: String,
    concurrency: Option<Limit>,
    rate: Option<Rate>,
    weight: Option<u32>,
    #[serde(alias = "max-waiting")]
    max_waiting: Option<Limit>,
}

impl From<TierSettings> for Tier {
    fn from(it: TierSettings) -> Self {
        let terms = limit_and_rate(it.concurrency, it.rate)
            .and(LimitKind::Weight, it.weight.map(Amount::Weight))
            .and(LimitKind::MaxWaiting, it.max_waiting.map(Amount::Count));
        Self { name: it.name, terms }
    }
}
