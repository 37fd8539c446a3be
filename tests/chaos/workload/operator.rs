//! Makes changes of limits, and notes when each can have taken effect.

use evenkeel::{Error, Limit};
use evenkeel_tests::{monotonic, within_patience};
use tokio::time::sleep;

use super::{Application, TICK, resources::RESOURCES};
use crate::chaos::{
    database::last_claim,
    limits::{Change, Scope},
};

impl Application<'_> {
    /// Tries until the change is acknowledged. The changes of one queue or resource must be made one after another.
    pub(crate) async fn change(&self, queue: &'static str, change: Change) {
        let sent_at = monotonic();
        within_patience("a change of a limit", async {
            while self.send(queue, &change).await.is_err() {
                sleep(TICK).await;
            }
        })
        .await;
        let last_claim = last_claim(&self.client).await;
        self.history.lock().unwrap().note_change(queue, sent_at, last_claim, change);
    }

    async fn send(&self, queue: &str, change: &Change) -> Result<(), Error> {
        use Change::{Assign, Concurrency, Paused, Rate};
        if RESOURCES.contains(&queue) {
            return self.send_to_resource(queue, change).await;
        }
        let queue = self.client.queue(queue);
        match *change {
            Concurrency(Scope::Queue, Some(usize::MAX)) => queue.set_concurrency(Limit::UNLIMITED).await,
            Concurrency(Scope::Queue, Some(limit)) => queue.set_concurrency(limit).await,
            Concurrency(Scope::Queue, None) => queue.clear_concurrency().await,
            Concurrency(Scope::Groups, Some(limit)) => queue.set_group_concurrency(limit).await,
            Concurrency(Scope::Groups, None) => queue.clear_group_concurrency().await,
            Concurrency(Scope::Tier(tier), Some(limit)) => queue.tier(tier).set_concurrency(limit).await,
            Concurrency(Scope::Tier(tier), None) => queue.tier(tier).clear_concurrency().await,
            Concurrency(Scope::Group(ref group), Some(limit)) => queue.group(group).set_concurrency(limit).await,
            Concurrency(Scope::Group(ref group), None) => queue.group(group).clear_concurrency().await,
            Rate(Scope::Queue, Some(rate)) => queue.set_rate(rate).await,
            Rate(Scope::Queue, None) => queue.clear_rate().await,
            Rate(Scope::Groups, Some(rate)) => queue.set_group_rate(rate).await,
            Rate(Scope::Groups, None) => queue.clear_group_rate().await,
            Rate(Scope::Tier(tier), Some(rate)) => queue.tier(tier).set_rate(rate).await,
            Rate(Scope::Tier(tier), None) => queue.tier(tier).clear_rate().await,
            Rate(Scope::Group(ref group), Some(rate)) => queue.group(group).set_rate(rate).await,
            Rate(Scope::Group(ref group), None) => queue.group(group).clear_rate().await,
            Paused(Scope::Queue, true) => queue.pause().await,
            Paused(Scope::Queue, false) => queue.resume().await,
            Paused(Scope::Group(ref group), true) => queue.group(group).pause().await,
            Paused(Scope::Group(ref group), false) => queue.group(group).resume().await,
            Paused(Scope::Groups | Scope::Tier(_), _) => unreachable!("only a queue or a group can be paused"),
            // This is as durable as its caller's commit, like an enqueue.
            Assign(ref groups, tier) => self.producer.assign_tiers(groups.iter().map(|group| (group, tier))).await,
        }
    }
}
