use std::time::{Duration, Instant};

use evenkeel_core::{Error, ErrorKind};
use metrics::Counter;

use crate::telemetry::{Metric, Recorders};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const LOG_EVERY: Duration = Duration::from_secs(30);

/// Paces the retries of one loop while the database fails it, and keeps it from flooding the log.
pub(crate) struct Outage {
    task: &'static str,
    errors: Metric<Counter>,
    longest_pause: Duration,
    failures: u32,
    logged_at: Option<Instant>,
    owes_recovery: bool,
}

impl Outage {
    pub(crate) fn new(task: &'static str, recorders: &Recorders, lease: Duration) -> Self {
        Self {
            task,
            errors: recorders.database_errors(task),
            longest_pause: LONGEST_PAUSE.min(lease / 10),
            failures: 0,
            logged_at: None,
            owes_recovery: false,
        }
    }

    /// Returns how long to wait before the next try.
    pub(crate) fn failed(&mut self, error: &Error) -> Duration {
        self.errors.increment(1);
        self.failures = self.failures.saturating_add(1);
        if self.logged_at.is_none_or(|at| at.elapsed() >= LOG_EVERY) {
            (self.logged_at, self.owes_recovery) = (Some(Instant::now()), true);
            tracing::warn!(task = self.task, failures = self.failures, %error, "a database call failed, and will be retried");
        }
        backoff(FIRST_PAUSE, self.failures, self.longest_pause)
    }

    pub(crate) fn succeeded(&mut self) {
        if std::mem::take(&mut self.owes_recovery) {
            tracing::info!(task = self.task, failures = self.failures, "the database answers again");
        }
        self.failures = 0;
    }
}

/// Whether only a person can cure this: the schema is gone or too new, or a privilege is missing.
pub(crate) fn is_lasting(error: &Error) -> bool {
    const INSUFFICIENT_PRIVILEGE: &str = "42501";
    error.kind() == ErrorKind::Schema || error.sqlstate() == Some(INSUFFICIENT_PRIVILEGE)
}

/// `first` at the first try, doubling up to `longest`, less up to half at random.
pub(crate) fn backoff(first: Duration, tries: u32, longest: Duration) -> Duration {
    let doubled = first.saturating_mul(2u32.saturating_pow(tries.saturating_sub(1)));
    doubled.min(longest).mul_f64(1.0 - fastrand::f64() / 2.0)
}
