//! A queue's declaration, in a form that can be handed to a worker process.

use evenkeel::{Queue, Rate, Tier};
use serde::{Deserialize, Serialize};

use crate::{QUEUE, node::set};

/// What a worker declares of [`QUEUE`]. Rates are claims a second.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[expect(missing_docs, reason = "these are the settings of `Queue`")]
pub struct Declared {
    pub concurrency: Option<u32>,
    pub rate: Option<u32>,
    pub group_concurrency: Option<u32>,
    pub group_rate: Option<u32>,
    /// Each with its concurrency.
    pub tiers: Vec<(String, u32)>,
    pub slots: Option<usize>,
    pub group_slots: Option<usize>,
}

impl Declared {
    pub(crate) fn queue(&self) -> Queue {
        let mut queue = Queue::new(QUEUE);
        queue = set(queue, self.concurrency, Queue::concurrency);
        queue = set(queue, self.rate.map(Rate::per_second), Queue::rate);
        queue = set(queue, self.group_concurrency, Queue::group_concurrency);
        queue = set(queue, self.group_rate.map(Rate::per_second), Queue::group_rate);
        queue = set(queue, self.slots, Queue::slots);
        queue = set(queue, self.group_slots, Queue::group_slots);
        self.tiers.iter().map(|(name, limit)| Tier::new(name).concurrency(*limit)).fold(queue, Queue::tier)
    }
}
