//! What all requests share.

use std::{sync::Arc, time::Duration};

use axum::http::StatusCode;
use evenkeel_core::{Client, QueueInfo};
use tokio::sync::Semaphore;

use crate::{bulk::BulkChanges, cache::Cache, fault::Fault, pages::Content};

/// The client's pool may be the application's too.
const MOST_READERS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Site {
    pub(crate) client: Client,
    pub(crate) is_read_only: bool,
    pub(crate) pages: Cache<Content>,
    pub(crate) bulk_changes: BulkChanges,
    queues: Cache<Arc<[QueueInfo]>>,
    readers: Semaphore,
}

impl Site {
    pub(crate) fn new(client: Client, is_read_only: bool) -> Self {
        Self {
            client,
            is_read_only,
            pages: Cache::new(),
            bulk_changes: BulkChanges::default(),
            queues: Cache::new(),
            readers: Semaphore::new(MOST_READERS),
        }
    }

    /// Runs `read`, which makes one query at a time, in its turn and for a bounded time.
    pub(crate) async fn read<T>(&self, read: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let in_turn = async {
            let _turn = self.readers.acquire().await;
            read.await
        };
        let late = |_| Fault::new(StatusCode::SERVICE_UNAVAILABLE, format!("the database took over {PATIENCE:?}"));
        tokio::time::timeout(PATIENCE, in_turn).await.map_err(late)?
    }

    /// Every queue, as it was a moment ago.
    pub(crate) async fn queues(&self) -> Result<Arc<[QueueInfo]>, Fault> {
        self.queues.get("", self.read_queues()).await
    }

    pub(crate) fn forget_readings(&self) {
        self.pages.clear();
        self.queues.clear();
    }

    async fn read_queues(&self) -> Result<Arc<[QueueInfo]>, Fault> {
        let mut page = self.client.queues().await?;
        let mut queues = page.items().to_vec();
        while page.cursor().is_some() {
            page = self.client.queues().after(page.cursor()).await?;
            queues.extend_from_slice(page.items());
        }
        Ok(queues.into())
    }
}
