use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

/// Counts of jobs, by queue and kind.
#[derive(Debug, Clone, Default)]
pub struct Tally(BTreeMap<(&'static str, &'static str), u64>);

/// Kept beside the application's recorder, for workers' own `/metrics`, which may start later.
static ENQUEUED: Mutex<Tally> = Mutex::new(Tally(BTreeMap::new()));

impl Tally {
    /// The name of the counter of enqueued jobs.
    pub const METRIC: &str = "evenkeel_jobs_enqueued_total";

    /// All that this process has enqueued.
    pub fn enqueued() -> Self {
        ENQUEUED.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Each queue and kind with its count.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &'static str, u64)> {
        self.0.iter().map(|(&(queue, kind), &jobs)| (queue, kind, jobs))
    }

    pub(crate) fn add(&mut self, queue: &'static str, kind: &'static str, jobs: u64) {
        *self.0.entry((queue, kind)).or_default() += jobs;
    }

    pub(crate) fn record_as_enqueued(&self) {
        for (queue, kind, jobs) in self.iter() {
            metrics::counter!(Self::METRIC, "queue" => queue, "kind" => kind).increment(jobs);
            ENQUEUED.lock().unwrap_or_else(PoisonError::into_inner).add(queue, kind, jobs);
        }
    }
}
