use std::{
    borrow::Cow,
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

type Name = Cow<'static, str>;

/// Counts of jobs, by queue and kind.
#[derive(Debug, Clone, Default)]
pub struct Tally(BTreeMap<(Name, Name), u64>);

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
    pub fn iter(&self) -> impl Iterator<Item = (Name, Name, u64)> {
        self.0.iter().map(|((queue, kind), &jobs)| (queue.clone(), kind.clone(), jobs))
    }

    pub(crate) fn add(&mut self, queue: Name, kind: Name, jobs: u64) {
        *self.0.entry((queue, kind)).or_default() += jobs;
    }

    pub(crate) fn record_as_enqueued(&self) {
        for (queue, kind, jobs) in self.iter() {
            metrics::counter!(Self::METRIC, "queue" => queue.clone(), "kind" => kind.clone()).increment(jobs);
            ENQUEUED.lock().unwrap_or_else(PoisonError::into_inner).add(queue, kind, jobs);
        }
    }
}
