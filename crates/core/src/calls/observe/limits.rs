//! The kinds of limit that a queue, a tier and a group report.

use serde::Deserialize;

use super::{GroupInfo, LimitSource, QueueInfo, Setting, TierLimits, setting};
use crate::{Limit, Rate};

#[derive(Debug, Clone, Deserialize)]
pub(super) struct QueueLimits {
    #[serde(flatten, deserialize_with = "setting::concurrency")]
    concurrency: Setting<Limit>,
    #[serde(flatten, deserialize_with = "setting::rate")]
    rate: Setting<Rate>,
    #[serde(flatten, deserialize_with = "setting::group_concurrency")]
    group_concurrency: Setting<Limit>,
    #[serde(flatten, deserialize_with = "setting::group_rate")]
    group_rate: Setting<Rate>,
    #[serde(flatten, deserialize_with = "setting::max_waiting")]
    max_waiting: Setting<Limit>,
}

/// Of one group, or of each group of a tier.
#[derive(Debug, Clone, Deserialize)]
pub(super) struct GroupLimits {
    #[serde(flatten, deserialize_with = "setting::concurrency")]
    concurrency: Setting<Limit>,
    #[serde(flatten, deserialize_with = "setting::rate")]
    rate: Setting<Rate>,
    #[serde(flatten, deserialize_with = "setting::weight")]
    weight: Setting<u32>,
    #[serde(flatten, deserialize_with = "setting::max_waiting")]
    max_waiting: Setting<Limit>,
}

impl QueueInfo {
    /// The cap on the whole queue.
    pub fn concurrency(&self) -> Setting<Limit> {
        self.limits.concurrency
    }

    /// The rate of the whole queue.
    pub fn rate(&self) -> Setting<Rate> {
        self.limits.rate
    }

    /// The limit of each group that has none of its own or from its tier.
    pub fn group_concurrency(&self) -> Setting<Limit> {
        self.limits.group_concurrency
    }

    /// The rate of each group that has none of its own or from its tier.
    pub fn group_rate(&self) -> Setting<Rate> {
        self.limits.group_rate
    }

    /// The quota of each group that has none of its own or from its tier.
    pub fn max_waiting(&self) -> Setting<Limit> {
        self.limits.max_waiting
    }
}

impl TierLimits {
    /// How many handlers of each group may run at once.
    pub fn concurrency(&self) -> Setting<Limit> {
        self.limits.concurrency
    }

    /// How many jobs of each group may be claimed in a period.
    pub fn rate(&self) -> Setting<Rate> {
        self.limits.rate
    }

    /// How many shares of slot time each group gets.
    pub fn weight(&self) -> Setting<u32> {
        self.limits.weight
    }

    /// How many jobs of each group may be ready or scheduled before an enqueue is refused.
    pub fn max_waiting(&self) -> Setting<Limit> {
        self.limits.max_waiting
    }
}

impl GroupInfo {
    /// How many of its handlers may run at once.
    pub fn concurrency(&self) -> Setting<Limit> {
        self.limits.concurrency
    }

    /// How many of its jobs may be claimed in a period.
    pub fn rate(&self) -> Setting<Rate> {
        self.limits.rate
    }

    /// How many shares of slot time it gets.
    pub fn weight(&self) -> Setting<u32> {
        self.limits.weight
    }

    /// How many of its jobs may be ready or scheduled before an enqueue is refused.
    pub fn max_waiting(&self) -> Setting<Limit> {
        self.limits.max_waiting
    }

    /// Whether an operator has set any of these for this very group.
    #[doc(hidden)]
    pub fn has_own_limits(&self) -> bool {
        let GroupLimits { concurrency, rate, weight, max_waiting } = &self.limits;
        [concurrency.source(), rate.source(), weight.source(), max_waiting.source()].contains(&LimitSource::Group)
    }
}
