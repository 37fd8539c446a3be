use std::{collections::BTreeMap, time::SystemTime};

use serde::Deserialize;

use crate::{Client, List, types::time};

impl Client {
    /// The workers that have started, and have neither shut down nor had their jobs rescued.
    pub fn workers(&self) -> List<WorkerInfo> {
        List::new(self, include_str!("../../../sql/queries/list_workers.sql"), None)
    }
}

/// A worker, as it was when it was read.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// for worker in client.workers().await?.items() {
///     println!("{} uses {} of {} slots", worker.name(), worker.running(), worker.slots());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Deserialize)]
pub struct WorkerInfo {
    id: i64,
    name: String,
    #[serde(with = "time::required")]
    started_at: SystemTime,
    #[serde(with = "time::required")]
    lease_expires_at: SystemTime,
    is_live: bool,
    is_draining: bool,
    slots: u32,
    running: u32,
    kinds: BTreeMap<String, Vec<String>>,
}

impl WorkerInfo {
    /// The identity of its lease. A worker that loses its lease and rejoins gets another.
    pub fn id(&self) -> i64 {
        self.id
    }

    /// Its name, which others may share.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// When it started, or rejoined.
    pub fn started_at(&self) -> SystemTime {
        self.started_at
    }

    /// When its lease runs out, unless it is renewed.
    pub fn lease_expires_at(&self) -> SystemTime {
        self.lease_expires_at
    }

    /// Whether its lease holds. If not, it has crashed or is cut off, and another worker will rescue its jobs.
    pub fn is_live(&self) -> bool {
        self.is_live
    }

    /// Whether it is shutting down: it claims nothing more, and waits for its running jobs.
    pub fn is_draining(&self) -> bool {
        self.is_draining
    }

    /// How many handlers it may run at once, for all its queues together.
    pub fn slots(&self) -> u32 {
        self.slots
    }

    /// How many jobs are running in its name.
    pub fn running(&self) -> u32 {
        self.running
    }

    /// The queues that it serves, in the order of their names.
    pub fn queues(&self) -> impl Iterator<Item = &str> {
        self.kinds.keys().map(String::as_str)
    }

    /// The kinds that it serves in this queue, with their aliases.
    pub fn kinds(&self, queue: &str) -> &[String] {
        self.kinds.get(queue).map_or(&[], Vec::as_slice)
    }
}
