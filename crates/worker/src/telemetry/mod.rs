//! The worker's metrics, and the HTTP server for them.

mod census;
mod groups;
mod recorders;
mod rollup;
mod server;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(crate) use census::{record_census, record_resource};
use evenkeel_core::Kind;
pub(crate) use groups::GroupGauges;
pub use groups::GroupMetrics;
use metrics::{Counter, Gauge, Histogram};
pub use recorders::HISTOGRAM_BUCKETS;
pub(crate) use recorders::{Metric, Recorders};
pub(crate) use rollup::Rollups;
pub(crate) use server::Server;

use crate::catalog::ServedQueue;

/// What became of an attempt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Succeeded,
    Failed,
    Dead,
    Snoozed,
    Cancelled,
    Interrupted,
    Suspended,
}

/// In the order of [`Verdict`].
const OUTCOMES: [&str; 7] = ["succeeded", "failed", "dead", "snoozed", "cancelled", "interrupted", "suspended"];

pub(crate) struct WorkerMetrics {
    /// The application's recorder has one series for all workers of the process, so each adds its part.
    slots: (Metric<Gauge>, f64),
    pub(crate) slots_in_use: Metric<Gauge>,
}

impl WorkerMetrics {
    pub(crate) fn new(recorders: &Recorders, slots: usize) -> Self {
        let all_slots = recorders.gauge("evenkeel_slots", "Handlers that this worker may run at once.", &[]);
        all_slots.increment(slots as f64);
        Self {
            slots: (all_slots, slots as f64),
            slots_in_use: recorders.gauge("evenkeel_slots_in_use", "Handlers that this worker is running.", &[]),
        }
    }
}

impl Drop for WorkerMetrics {
    fn drop(&mut self) {
        let (all_slots, slots) = &self.slots;
        all_slots.increment(-slots);
    }
}

pub(crate) struct InstallationMetrics {
    /// In the order of the served queues.
    pub(crate) queues: Vec<QueueMetrics>,
    /// In the order of the handlers.
    pub(crate) kinds: Vec<KindMetrics>,
    pub(crate) rescued: Rescues,
    pub(crate) lease_lapses: Metric<Counter>,
}

impl InstallationMetrics {
    pub(crate) fn new(recorders: &Recorders, queues: &[ServedQueue]) -> Self {
        let mut kinds: Vec<_> = queues.iter().flat_map(ServedQueue::served_kinds).collect();
        kinds.sort_by_key(|served| served.place);
        Self {
            queues: queues.iter().map(|queue| QueueMetrics::new(recorders, queue.name)).collect(),
            kinds: kinds
                .iter()
                .map(|served| KindMetrics::new(recorders, &served.kind, served.batching.is_some()))
                .collect(),
            rescued: Rescues::new(recorders),
            lease_lapses: recorders.counter(
                "evenkeel_lease_lapses_total",
                "Times that this worker could not renew its lease, and stopped its handlers.",
                &[],
            ),
        }
    }
}

/// A worker often rescues before it is first scraped, and the counter then shows no increase. The time shows it.
pub(crate) struct Rescues {
    jobs: Metric<Counter>,
    last: Metric<Gauge>,
}

impl Rescues {
    fn new(recorders: &Recorders) -> Self {
        Self {
            jobs: recorders.counter(
                "evenkeel_jobs_rescued_total",
                "Jobs that this worker took back from dead workers, and from leases that ran out.",
                &[],
            ),
            last: recorders.gauge(
                "evenkeel_last_rescue_timestamp_seconds",
                "Unix time at which this worker last rescued jobs, or 0.",
                &[],
            ),
        }
    }

    pub(crate) fn increment(&self, jobs: u64) {
        self.last.set(unix_seconds(SystemTime::now()));
        self.jobs.increment(jobs);
    }
}

fn unix_seconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

pub(crate) struct QueueMetrics {
    pub(crate) claim_time: Metric<Histogram>,
    pub(crate) busy_claims: Metric<Counter>,
}

impl QueueMetrics {
    fn new(recorders: &Recorders, queue: &'static str) -> Self {
        let labels = &[("queue", queue)];
        Self {
            claim_time: recorders.histogram(
                "evenkeel_claim_duration_seconds",
                "Round trip of a claim, with the reports that it carries.",
                labels,
            ),
            busy_claims: recorders.counter(
                "evenkeel_claims_busy_total",
                "Claims that found the queue or its jobs locked by someone else.",
                labels,
            ),
        }
    }
}

pub(crate) struct KindMetrics {
    waited: Metric<Histogram>,
    ran: Metric<Histogram>,
    finished: [Metric<Counter>; OUTCOMES.len()],
    batches: Option<Metric<Counter>>,
}

impl KindMetrics {
    fn new(recorders: &Recorders, kind: &Kind, is_batched: bool) -> Self {
        let labels @ [queue, kind] = [("queue", kind.queue()), ("kind", kind.name())];
        Self {
            waited: recorders.histogram(
                "evenkeel_job_wait_duration_seconds",
                "Time from when a job was due until it was claimed.",
                &labels,
            ),
            ran: recorders.histogram(
                "evenkeel_attempt_duration_seconds",
                "Time from the start of a handler until it had stopped.",
                &labels,
            ),
            finished: OUTCOMES.map(|outcome| {
                let help = "Attempts that ended on this worker.";
                recorders.counter("evenkeel_attempts_total", help, &[queue, kind, ("outcome", outcome)])
            }),
            batches: is_batched.then(|| {
                recorders.counter("evenkeel_batches_total", "Calls of a batch handler on this worker.", &labels)
            }),
        }
    }

    pub(crate) fn record_start(&self, waited: Duration) {
        self.waited.record(waited);
    }

    pub(crate) fn record_batch(&self) {
        self.batches.iter().for_each(|batches| batches.increment(1));
    }

    pub(crate) fn record_time(&self, ran: Duration) {
        self.ran.record(ran);
    }

    pub(crate) fn count_end(&self, verdict: Verdict) {
        self.finished[verdict as usize].increment(1);
    }
}
