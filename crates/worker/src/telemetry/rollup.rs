//! Counts that are kept in memory, and added to the database's rollups now and then.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use evenkeel_core::{
    Error,
    engine::{Counts, Session},
};

use super::Verdict;
use crate::node::Node;

/// What has happened to one kind since the last report.
#[derive(Default)]
pub(crate) struct Unreported {
    started: AtomicU64,
    succeeded: AtomicU64,
    failed: AtomicU64,
    waited_micros: AtomicU64,
    longest_wait_micros: AtomicU64,
}

impl Unreported {
    pub(super) fn count_start(&self, waited: Duration) {
        let micros = waited.as_micros() as u64;
        self.started.fetch_add(1, Relaxed);
        self.waited_micros.fetch_add(micros, Relaxed);
        self.longest_wait_micros.fetch_max(micros, Relaxed);
    }

    pub(super) fn count_end(&self, verdict: Verdict) {
        let count = match verdict {
            Verdict::Succeeded => &self.succeeded,
            Verdict::Failed | Verdict::Dead => &self.failed,
            Verdict::Snoozed | Verdict::Cancelled | Verdict::Interrupted => return,
        };
        count.fetch_add(1, Relaxed);
    }

    fn take(&self, queue: &'static str) -> Option<Counts> {
        let [started, succeeded, failed] = [&self.started, &self.succeeded, &self.failed].map(|n| n.swap(0, Relaxed));
        (started + succeeded + failed > 0).then(|| Counts {
            queue,
            started,
            succeeded,
            failed,
            waited_micros: self.waited_micros.swap(0, Relaxed),
            longest_wait_micros: self.longest_wait_micros.swap(0, Relaxed),
        })
    }
}

/// Makes no call if nothing has happened. A call that fails may have committed, so its counts are not sent again.
pub(crate) async fn report_rollups(node: &Node, session: &mut Session) -> Result<(), Error> {
    let _reporting = node.metrics.reporting.lock().await;
    let mut counts = Vec::new();
    for queue in node.queues.iter() {
        let kinds = queue.kind_names.iter().filter_map(|name| queue.kind(name));
        counts.extend(kinds.filter_map(|served| served.metrics.unreported.take(queue.name)));
    }
    if counts.is_empty() { Ok(()) } else { session.add_rollups(&counts).await }
}
