//! Keeps a flood of failures from flooding the log. The database has every error whole.

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

/// What follows holds for each stretch of this length.
const PERIOD: Duration = Duration::from_secs(60);
/// So many distinct errors, of so many bytes together, are logged whole the first time.
const MOST_WHOLE: (usize, usize) = (1000, 1024 * 1024);
/// So many further failures are logged with so many bytes of their error.
const MOST_CUT: (usize, usize) = (1000, 200);

#[derive(Default)]
pub(crate) struct FailureLog {
    hasher: RandomState,
    period: Mutex<Period>,
}

#[derive(Default)]
struct Period {
    began_at: Option<Instant>,
    whole: HashSet<u64>,
    whole_bytes: usize,
    cut: usize,
    unlogged: u64,
}

impl FailureLog {
    /// What to log of this error, if its failure is to be logged at all.
    pub(super) fn admit(&self, error: &str) -> Option<String> {
        let hash = self.hasher.hash_one(error);
        let mut period = self.period();
        if period.began_at.is_none_or(|at| at.elapsed() >= PERIOD) {
            *period = Period { began_at: Some(Instant::now()), unlogged: period.unlogged, ..Period::default() };
        }
        if period.whole.len() < MOST_WHOLE.0 && period.whole_bytes < MOST_WHOLE.1 && period.whole.insert(hash) {
            period.whole_bytes += error.len();
            Some(error.to_owned())
        } else if period.cut < MOST_CUT.0 {
            period.cut += 1;
            let (kept, rest) = error.split_at(error.floor_char_boundary(MOST_CUT.1));
            Some(if rest.is_empty() { kept.to_owned() } else { format!("{kept}…") })
        } else {
            period.unlogged += 1;
            None
        }
    }

    /// Logs how many failures were left out since it last did.
    pub(crate) fn sum_up(&self) {
        let failures = std::mem::take(&mut self.period().unlogged);
        if failures > 0 {
            tracing::warn!(failures, "more attempts failed than are logged: each job has its errors");
        }
    }

    fn period(&self) -> MutexGuard<'_, Period> {
        self.period.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
