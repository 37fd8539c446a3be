//! Changes of many jobs. Each runs as a task, so that it does not stop halfway when the browser or a proxy gives up.

pub(crate) mod ids;
mod tally;

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use evenkeel_core::{ChangeMany, JobFilter, JobId};
pub(crate) use tally::Tally;
use tokio::sync::watch;

use crate::{fault::Fault, params::Params, text};

/// How long a change may keep its page waiting. One that takes longer reports on every page.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long a change is remembered after its end.
const MEMORY: Duration = Duration::from_secs(10 * 60);

#[derive(Clone, Copy)]
pub(crate) enum Verb {
    Retry,
    Cancel,
}

impl Verb {
    pub(crate) fn of_action(action: &str) -> Result<Self, Fault> {
        let verb = [Self::Retry, Self::Cancel].into_iter().find(|verb| verb.action() == action);
        verb.ok_or_else(|| Fault::unknown_action(action))
    }

    pub(crate) fn action(self) -> &'static str {
        match self {
            Self::Retry => "retry",
            Self::Cancel => "cancel",
        }
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Retry => "Retry",
            Self::Cancel => "Cancel",
        }
    }

    fn past(self) -> &'static str {
        match self {
            Self::Retry => "Retried",
            Self::Cancel => "Cancelled",
        }
    }

    pub(crate) fn on(self, jobs: &JobFilter) -> ChangeMany<'static> {
        match self {
            Self::Retry => jobs.retry(),
            Self::Cancel => jobs.cancel(),
        }
    }
}

/// The changes that this process is making, or has lately made.
#[derive(Default)]
pub(crate) struct BulkChanges(Mutex<Vec<BulkChange>>);

struct BulkChange {
    subject: String,
    /// Tells its question from others of the same subject.
    asked: String,
    began_at: Instant,
    status: watch::Receiver<Status>,
}

#[derive(Clone)]
enum Status {
    UnderWay { jobs: u64 },
    Ended { at: Instant, result: Result<Tally, Fault> },
}

impl BulkChanges {
    /// Makes the change that a question's form agrees to, once however often the form is sent. Gives `None` if it
    /// goes on.
    pub(crate) async fn make(&self, jobs: &JobFilter, form: &Params) -> Result<Option<Tally>, Fault> {
        let verb = Verb::of_action(form.require("action")?)?;
        let ids = ids::read(form.require("jobs")?)?;
        let mut status = self.find_or_begin(verb, jobs, ids, form.require("asked")?);
        let end = status.wait_for(|status| matches!(status, Status::Ended { .. }));
        match tokio::time::timeout(PATIENCE, end).await.ok().and_then(Result::ok).as_deref() {
            Some(Status::Ended { result, .. }) => result.clone().map(Some),
            _ => Ok(None),
        }
    }

    /// The style and the text of a banner for each change that has outlasted its request.
    pub(crate) fn banners(&self) -> Vec<(&'static str, String)> {
        let banner = |BulkChange { subject, began_at, status, .. }: &BulkChange| match &*status.borrow() {
            Status::UnderWay { jobs } => {
                Some(("warning", format!("{subject} is under way: {} so far.", text::number(*jobs))))
            }
            Status::Ended { at, .. } if at.duration_since(*began_at) < PATIENCE => None,
            Status::Ended { result: Ok(tally), .. } => {
                Some(("good", format!("{subject} is done. {}", tally.sentences())))
            }
            Status::Ended { result: Err(fault), .. } => Some((
                "bad",
                format!("{subject} was cut short, so ask again for the rest. {}", text::sentence(&fault.message)),
            )),
        };
        self.remembered().iter().filter_map(banner).collect()
    }

    fn find_or_begin(&self, verb: Verb, jobs: &JobFilter, ids: Vec<JobId>, asked: &str) -> watch::Receiver<Status> {
        let count = ids.len() as u64;
        let subject = format!("The request to {} {} ({jobs})", verb.action(), text::plural(count, "job"));
        let mut changes = self.remembered();
        if let Some(at) = changes.iter().position(|change| change.subject == subject && change.asked == asked) {
            let has_failed = matches!(*changes[at].status.borrow(), Status::Ended { result: Err(_), .. });
            if !has_failed {
                return changes[at].status.clone();
            }
            changes.remove(at);
        }

        let (reporter, status) = watch::channel(Status::UnderWay { jobs: 0 });
        changes.push(BulkChange { subject, asked: asked.to_owned(), began_at: Instant::now(), status: status.clone() });
        let change = verb.on(jobs).only(ids);
        tokio::spawn(async move {
            let report = |status| drop(reporter.send_replace(status));
            let done = change.on_progress(|so_far| report(Status::UnderWay { jobs: so_far.jobs() })).await;
            let done = done.inspect_err(|error| tracing::warn!(%error, "a change of many jobs was cut short"));
            let result = done.map(|done| Tally::new(verb, count, done)).map_err(Fault::from);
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
