//! Setting and clearing one limit at a time. Each of these is short for a call on `change()`.

use super::{GroupHandle, KeyHandle, QueueHandle, ResourceHandle, TierHandle};
use crate::{Error, Limit, Rate};

impl QueueHandle {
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
}

impl TierHandle {
    /// Sets how many handlers of each group may run at once.
    pub async fn set_concurrency(&self, limit: impl Into<Limit>) -> Result<(), Error> {
        self.change().concurrency(limit).await
    }

    /// Goes back to the limit that code declares for the tier, or else to the queue's.
    pub async fn clear_concurrency(&self) -> Result<(), Error> {
        self.change().clear_concurrency().await
    }

    /// Sets how many jobs of each group may be claimed in a period.
    pub async fn set_rate(&self, rate: Rate) -> Result<(), Error> {
        self.change().rate(rate).await
    }

    /// Goes back to the rate that code declares for the tier, or else to the queue's.
    pub async fn clear_rate(&self) -> Result<(), Error> {
        self.change().clear_rate().await
    }

    /// Sets how many jobs of each group may be ready or scheduled before an enqueue is refused.
    pub async fn set_max_waiting(&self, limit: impl Into<Limit>) -> Result<(), Error> {
        self.change().max_waiting(limit).await
    }

    /// Goes back to the quota that code declares for the tier, or else to the queue's.
    pub async fn clear_max_waiting(&self) -> Result<(), Error> {
        self.change().clear_max_waiting().await
    }

    /// Gives each group so many shares of slot time, from 1 to 1,000. That matters only while slots are scarce.
    pub async fn set_weight(&self, weight: u32) -> Result<(), Error> {
        self.change().weight(weight).await
    }

    /// Goes back to the weight that code declares for the tier, or to 1.
    pub async fn clear_weight(&self) -> Result<(), Error> {
        self.change().clear_weight().await
    }
}

impl GroupHandle {
    /// Sets how many handlers of this group may run at once.
    pub async fn set_concurrency(&self, limit: impl Into<Limit>) -> Result<(), Error> {
        self.change().concurrency(limit).await
    }

    /// Goes back to the limit of its tier or its queue.
    pub async fn clear_concurrency(&self) -> Result<(), Error> {
        self.change().clear_concurrency().await
    }

    /// Sets how many jobs of this group may be claimed in a period.
    pub async fn set_rate(&self, rate: Rate) -> Result<(), Error> {
        self.change().rate(rate).await
    }

    /// Goes back to the rate of its tier or its queue.
    pub async fn clear_rate(&self) -> Result<(), Error> {
        self.change().clear_rate().await
    }

    /// Gives this group so many shares of slot time, from 1 to 1,000. That matters only while slots are scarce.
    pub async fn set_weight(&self, weight: u32) -> Result<(), Error> {
        self.change().weight(weight).await
    }

    /// Goes back to the weight of its tier, or to 1.
    pub async fn clear_weight(&self) -> Result<(), Error> {
        self.change().clear_weight().await
    }

    /// Sets how many jobs of this group may be ready or scheduled before an enqueue is refused.
    pub async fn set_max_waiting(&self, limit: impl Into<Limit>) -> Result<(), Error> {
        self.change().max_waiting(limit).await
    }

    /// Goes back to the quota of its tier or its queue.
    pub async fn clear_max_waiting(&self) -> Result<(), Error> {
        self.change().clear_max_waiting().await
    }
}

impl ResourceHandle {
    /// Sets the cost that may run at once under each key that has no limit of its own or from its tier.
    pub async fn set_concurrency(&self, limit: impl Into<Limit>) -> Result<(), Error> {
        self.change().concurrency(limit).await
    }

    /// Goes back to the limit that code declares.
    pub async fn clear_concurrency(&self) -> Result<(), Error> {
        self.change().clear_concurrency().await
    }

    /// Sets the cost that may start in a period under each key that has no rate of its own or from its tier.
    pub async fn set_rate(&self, rate: Rate) -> Result<(), Error> {
        self.change().rate(rate).await
    }

    /// Goes back to the rate that code declares.
    pub async fn clear_rate(&self) -> Result<(), Error> {
        self.change().clear_rate().await
    }
}

impl KeyHandle {
    /// Sets the cost that may run at once under this key.
    pub async fn set_concurrency(&self, limit: impl Into<Limit>) -> Result<(), Error> {
        self.change().concurrency(limit).await
    }

    /// Goes back to the limit of its tier or its resource.
    pub async fn clear_concurrency(&self) -> Result<(), Error> {
        self.change().clear_concurrency().await
    }

    /// Sets the cost that may start in a period under this key.
    pub async fn set_rate(&self, rate: Rate) -> Result<(), Error> {
        self.change().rate(rate).await
    }

    /// Goes back to the rate of its tier or its resource.
    pub async fn clear_rate(&self) -> Result<(), Error> {
        self.change().clear_rate().await
    }
}
