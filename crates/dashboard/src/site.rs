//! What all requests share.

use std::{sync::Arc, time::Duration};

use axum::http::StatusCode;
use evenkeel_core::{Client, Error, List, Page, QueueInfo, ResourceInfo};
use tokio::sync::Semaphore;

use crate::{bulk::BulkChanges, cache::Cache, fault::Fault, pages::Content};

/// The client's pool may be the application's too.
const MOST_READERS: usize = 3;
const LARGEST_PAGE: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Site {
    pub(crate) client: Client,
    pub(crate) is_read_only: bool,
    pub(crate) pages: Cache<Content>,
    pub(crate) bulk_changes: BulkChanges,
    queues: Cache<Arc<[QueueInfo]>>,
    resources: Cache<Arc<[ResourceInfo]>>,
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
            resources: Cache::new(),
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
        self.queues.get("", read_all(self.client.queues())).await
    }

    /// Every resource, as it was a moment ago.
    pub(crate) async fn resources(&self) -> Result<Arc<[ResourceInfo]>, Fault> {
        self.resources.get("", read_all(self.client.resources())).await
    }

    pub(crate) fn forget_readings(&self) {
        self.pages.clear();
        self.queues.clear();
        self.resources.clear();
    }
}

async fn read_all<T: Clone>(list: List<T>) -> Result<Arc<[T]>, Fault>
where
    List<T>: IntoFuture<Output = Result<Page<T>, Error>>,
{
    let list = list.limit(LARGEST_PAGE);
    let mut page = list.clone().await?;
    let mut items = page.items().to_vec();
    while page.cursor().is_some() {
        page = list.clone().after(page.cursor()).await?;
        items.extend_from_slice(page.items());
    }
    Ok(items.into())
}
