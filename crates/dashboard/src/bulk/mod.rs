//! Changes of many jobs. Each runs as a task, so that it does not stop halfway when the browser or a proxy gives up.

mod deed;
pub(crate) mod ids;
mod jobs;
mod kinds;
mod tally;

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use evenkeel_core::Client;
use tokio::sync::watch;

use self::deed::Deed;
pub(crate) use self::{
    jobs::{JobsChange, Verb},
    kinds::KindMove,
    tally::Tally,
};
use crate::{
    change::{self, Done},
    fault::Fault,
    page::Page,
    params::Params,
    site::Site,
    text,
};

/// How long a change is remembered after its end.
const MEMORY: Duration = Duration::from_secs(10 * 60);

/// Makes the change that a question's form agrees to, once however often the form is sent.
pub(crate) async fn make(site: &Site, page: Page, params: &Params, fields: &Params) -> Result<Done, Fault> {
    let deed = Deed::read(site, page, params, fields).await?;
    let patience = deed.patience();
    let mut status = site.bulk_changes.find_or_begin(&site.client, deed, fields.require("asked")?);
    let end = status.wait_for(|status| matches!(status, Status::Ended { .. }));
    match tokio::time::timeout(patience, end).await.ok().and_then(Result::ok).as_deref() {
        Some(Status::Ended { result, .. }) => result.clone(),
        _ => Ok(Done::One("begun")),
    }
}

/// The changes that this process is making, or has lately made.
#[derive(Default)]
pub(crate) struct BulkChanges(Mutex<Vec<BulkChange>>);

struct BulkChange {
    subject: String,
    failure: &'static str,
    /// Tells its question from others of the same subject.
    asked: String,
    /// When its request stops waiting for it.
    awaited_until: Instant,
    status: watch::Receiver<Status>,
}

enum Status {
    UnderWay { jobs: Option<u64> },
    Ended { at: Instant, result: Result<Done, Fault> },
}

impl BulkChanges {
    /// The style and the text of a banner for each change that has outlasted its request.
    pub(crate) fn banners(&self) -> Vec<(&'static str, String)> {
        self.remembered().iter().filter_map(BulkChange::banner).collect()
    }

    fn find_or_begin(&self, client: &Client, deed: Deed, asked: &str) -> watch::Receiver<Status> {
        let subject = deed.subject();
        let mut changes = self.remembered();
        if let Some(at) = changes.iter().position(|change| change.subject == subject && change.asked == asked) {
            let has_failed = matches!(*changes[at].status.borrow(), Status::Ended { result: Err(_), .. });
            if !has_failed {
                return changes[at].status.clone();
            }
            changes.remove(at);
        }

        let (reporter, status) = watch::channel(Status::UnderWay { jobs: None });
        changes.push(BulkChange {
            subject,
            failure: deed.failure(),
            asked: asked.to_owned(),
            awaited_until: Instant::now() + deed.patience(),
            status: status.clone(),
        });
        let client = client.clone();
        tokio::spawn(async move {
            let report = |status| drop(reporter.send_replace(status));
            let result = deed.run(&client, |jobs| report(Status::UnderWay { jobs: Some(jobs) })).await;
            if let Err(fault) = &result {
                tracing::warn!(error = %fault.message, "a change of many jobs was refused or cut short");
            }
            report(Status::Ended { at: Instant::now(), result });
        });
        status
    }

    fn remembered(&self) -> MutexGuard<'_, Vec<BulkChange>> {
        let mut changes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        changes.retain(|change| !matches!(*change.status.borrow(), Status::Ended { at, .. } if at.elapsed() > MEMORY));
        changes
    }
}

impl BulkChange {
    fn banner(&self) -> Option<(&'static str, String)> {
        let (style, news) = match &*self.status.borrow() {
            Status::UnderWay { jobs: None } => ("warning", "is under way.".to_owned()),
            Status::UnderWay { jobs: Some(jobs) } => {
                ("warning", format!("is under way: {} so far.", text::number(*jobs)))
            }
            Status::Ended { at, .. } if *at < self.awaited_until => return None,
            Status::Ended { result: Ok(done), .. } => {
                ("good", format!("is done. {}", change::notice(&done.code()).unwrap_or_default()))
            }
            Status::Ended { result: Err(fault), .. } => {
                ("bad", format!("{}. {}", self.failure, text::sentence(&fault.message)))
            }
        };
        Some((style, format!("{} {news}", self.subject)))
    }
}
