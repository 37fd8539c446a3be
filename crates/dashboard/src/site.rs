//! What all requests share.

use std::{ops::Deref, sync::Arc, time::Duration};

use axum::http::StatusCode;
use evenkeel_core::{Client, Error, List, QueueInfo, ResourceInfo, WorkerInfo};
use futures::future::join_all;
use tokio::sync::Semaphore;

use crate::{bulk::BulkChanges, cache::Cache, content::Content, fault::Fault, page::Page};

/// The client's pool may be the application's too.
const MOST_READERS: usize = 3;
const LARGEST_PAGE: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(10);
/// How long one of several installations may keep an answer about all of them waiting.
const PATIENCE_AMONG_OTHERS: Duration = Duration::from_secs(3);

/// What a server has beside the pages and the installations' own paths.
const SERVER_PATHS: [&str; 3] = ["metrics", "healthz", "readyz"];

/// One for each installation.
#[derive(Clone)]
pub(crate) struct Sites(Arc<[Site]>);

impl Sites {
    pub(crate) fn new(clients: Vec<Client>, is_read_only: bool) -> Self {
        let is_taken = |path: &str| SERVER_PATHS.contains(&path) || Page::ALL.iter().any(|page| page.path() == path);
        let mut sites: Vec<Site> = Vec::new();
        for client in clients {
            let mut path = client.name().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            while sites.iter().any(|site| site.path == path) || is_taken(&path) {
                path.push('-');
            }
            sites.push(Site::new(client, path, is_read_only));
        }
        Self(sites.into())
    }

    pub(crate) fn are_several(&self) -> bool {
        self.len() > 1
    }

    /// Reads from all of them at once, so that one which is silent delays the rest only for a moment.
    pub(crate) async fn read_each<'a, T, Read: Future<Output = Result<T, Fault>>>(
        &'a self,
        read: impl Fn(&'a Site) -> Read,
    ) -> Vec<(&'a Site, Result<T, Fault>)> {
        let patience = if self.are_several() { PATIENCE_AMONG_OTHERS } else { PATIENCE };
        let readings: Vec<_> = self.iter().map(|site| site.read_within(patience, read(site))).collect();
        self.iter().zip(join_all(readings).await).collect()
    }
}

impl Deref for Sites {
    type Target = [Site];

    fn deref(&self) -> &[Site] {
        &self.0
    }
}

pub(crate) struct Site {
    pub(crate) client: Client,
    /// Where its pages are, if there are several.
    pub(crate) path: String,
    pub(crate) is_read_only: bool,
    pub(crate) pages: Cache<Content>,
    pub(crate) bulk_changes: BulkChanges,
    queues: Cache<Arc<[QueueInfo]>>,
    resources: Cache<Arc<[ResourceInfo]>>,
    readers: Semaphore,
}

impl Site {
    fn new(client: Client, path: String, is_read_only: bool) -> Self {
        Self {
            client,
            path,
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
        self.read_within(PATIENCE, read).await
    }

    async fn read_within<T>(
        &self,
        patience: Duration,
        read: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let in_turn = async {
            let _turn = self.readers.acquire().await;
            read.await
        };
        let late = |_| Fault::new(StatusCode::SERVICE_UNAVAILABLE, format!("the database took over {patience:?}"));
        tokio::time::timeout(patience, in_turn).await.map_err(late)?
    }

    /// Every queue, as it was a moment ago.
    pub(crate) async fn queues(&self) -> Result<Arc<[QueueInfo]>, Fault> {
        self.queues.get("", read_all(self.client.queues())).await
    }

    /// Every resource, as it was a moment ago.
    pub(crate) async fn resources(&self) -> Result<Arc<[ResourceInfo]>, Fault> {
        self.resources.get("", read_all(self.client.resources())).await
    }

    /// Every worker, as it is now.
    pub(crate) async fn workers(&self) -> Result<Arc<[WorkerInfo]>, Fault> {
        read_all(self.client.workers()).await
    }

    pub(crate) fn forget_readings(&self) {
        self.pages.clear();
        self.queues.clear();
        self.resources.clear();
    }
}

async fn read_all<T: Clone>(list: List<T>) -> Result<Arc<[T]>, Fault>
where
    List<T>: IntoFuture<Output = Result<evenkeel_core::Page<T>, Error>>,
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
