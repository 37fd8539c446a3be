use std::time::Duration;

use evenkeel_core::{Limit, engine::Declaration};

/// What code declares of a queue.
///
/// It is stored when the worker starts, and replaces the queue's whole earlier declaration: the last
/// worker to start wins. Limits that were set through the client are kept apart, and win over it.
#[derive(Debug, Clone)]
#[must_use]
pub struct Queue {
    pub(crate) name: String,
    pub(crate) declaration: Declaration,
}

impl Queue {
    /// A queue with no group limit, and the default retention.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), declaration: Declaration::default() }
    }

    /// How many handlers of each group may run at once, on all workers together.
    pub fn group_concurrency(mut self, limit: impl Into<Limit>) -> Self {
        self.declaration.group_concurrency = Some(limit.into());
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
}
