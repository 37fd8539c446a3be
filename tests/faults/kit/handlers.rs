use std::sync::{Arc, Mutex};

use evenkeel::{Context, Job, Outcome, Shared, StopReason};
use evenkeel_tests::{Act, Journal, Work, eventually, work};
use serde::{Deserialize, Serialize};

/// [`Work`] that goes on without a lease.
#[derive(Serialize, Deserialize, Job)]
#[job(kind = "persistent", queue = "main", keep_running)]
pub(crate) struct Persistent(pub(crate) Act);

pub(crate) async fn persistent(job: Persistent, ctx: Context, journal: Shared<Journal>) -> Result<Outcome, StopReason> {
    work(Work(None, job.0), ctx, journal).await
}

/// Waits to be stopped, notes why, and then claims to have succeeded.
#[derive(Serialize, Deserialize, Job)]
#[job(kind = "watchful", queue = "main")]
pub(crate) struct Watchful {}

pub(crate) async fn watchful(_: Watchful, ctx: Context, Shared(reasons): Shared<Reasons>) -> Outcome {
    reasons.0.lock().unwrap().push(None);
    let reason = ctx.cancelled().await;
    // Tidying up may take more than one poll.
    tokio::task::yield_now().await;
    reasons.0.lock().unwrap()[0].get_or_insert(reason);
    Outcome::output("to be ignored")
}

/// An entry for each start of [`watchful`]. The first gets the reason for which it was stopped.
#[derive(Clone, Default)]
pub(crate) struct Reasons(Arc<Mutex<Vec<Option<StopReason>>>>);

impl Reasons {
    pub(crate) async fn starts_become(&self, starts: usize) {
        eventually("a start of the watchful handler", async || self.0.lock().unwrap().len() >= starts).await;
    }

    pub(crate) async fn first(&self) -> StopReason {
        let first = || self.0.lock().unwrap().first().copied().flatten();
        eventually("a reason to stop", async || first().is_some()).await;
        first().unwrap()
    }
}
