//! What the [`Context`] of a batch has beyond that of its first job.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use evenkeel_core::Outcome;

use crate::Context;

pub(crate) struct Batch {
    jobs: Vec<Context>,
    /// Middleware passes on one outcome, so those of the jobs wait here.
    outcomes: Mutex<Option<Vec<Outcome>>>,
}

impl Batch {
    fn outcomes(&self) -> MutexGuard<'_, Option<Vec<Outcome>>> {
        self.outcomes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Context {
    /// A context for each job that a [batch handler](crate::Batched) got, in the same order. For any other handler it is just this one.
    ///
    /// What a batch's own context says of one job, such as its id or attempt, is that of the first.
    ///
    /// ```
    /// # use evenkeel_worker::Context;
    /// # struct Webhook { url: String }
    /// async fn deliver(jobs: Vec<Webhook>, ctx: Context) {
    ///     for (job, own) in jobs.iter().zip(ctx.batch()) {
    ///         println!("attempt {} at {} under the key {}", own.attempt(), job.url, own.idempotency_key());
    ///     }
    /// }
    /// ```
    pub fn batch(&self) -> &[Self] {
        self.1.as_ref().map_or(std::slice::from_ref(self), |batch| &batch.jobs)
    }

    pub(crate) fn of_batch(first: Self, jobs: Vec<Self>) -> Self {
        jobs.iter().for_each(|job| job.0.workflow.bar());
        Self(first.0, Some(Arc::new(Batch { jobs, outcomes: Mutex::default() })))
    }

    /// A retry may be in other company, and the first job's key would then pass the new jobs off as repeats.
    pub(crate) fn batch_key(&self) -> Option<String> {
        let [_, _, ..] = self.batch() else { return None };
        let mut hasher = DefaultHasher::new();
        self.batch().iter().for_each(|job| (job.id(), job.0.job.created_at_us).hash(&mut hasher));
        Some(format!("{}-{}", self.id(), hasher.finish() % 10_u64.pow(16)))
    }

    /// Keeps an outcome for each job, and returns that of the call.
    pub(crate) fn keep_outcomes(&self, mut outcomes: Vec<Outcome>) -> Outcome {
        let (returned, jobs) = (outcomes.len(), self.batch().len());
        match &self.1 {
            Some(batch) if returned == jobs => {
                *batch.outcomes() = Some(outcomes);
                Outcome::success()
            }
            None if returned == 1 => outcomes.swap_remove(0),
            _ => Outcome::fail(format!(
                "the handler returned {returned} outcomes for a batch of {jobs} jobs: return one for each job, in their order"
            )),
        }
    }

    /// One for each job. Unless the call succeeded, as middleware may decide, its outcome is that of all.
    pub(crate) fn outcomes(&self, of_call: Outcome) -> Vec<Outcome> {
        let kept = self.1.as_ref().filter(|_| of_call.is_success()).and_then(|batch| batch.outcomes().take());
        kept.unwrap_or_else(|| vec![of_call; self.batch().len()])
    }
}
