//! What is reported and recorded of an attempt whose handler has stopped.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use evenkeel_core::{Outcome, engine::Ending};

use super::Runner;
use crate::{StopReason, call::Handled, telemetry::Verdict};

impl Runner {
    pub(super) fn ending(&self, handled: Handled) -> Ending {
        let error = match handled {
            Ok(Ok(outcome)) => return self.attempt.job.checked(outcome).into(),
            Ok(Err(StopReason::TimedOut)) => timed_out(self.timeout()),
            // An interrupted job would start again.
            Ok(Err(reason)) if self.attempt.kind.is_at_most_once() && self.attempt.call.has_started() => {
                format!("the handler was stopped: {reason}")
            }
            // The database knows of a cancel, and ends the job.
            Ok(Err(_)) => return Ending::Interrupted,
            Err(panic) => panicked(&*panic),
        };
        Outcome::fail(error).into()
    }

    /// Lets the application choose the wait before a retry, unless the handler has.
    pub(super) fn back_off(&self, ending: &mut Ending) {
        if let (Ending::Failed { delay: delay @ None, .. }, Some(backoff)) =
            (ending, &self.installation.process.hooks.backoff)
            && self.attempt.number() < self.attempt.max_attempts()
        {
            match catch_unwind(AssertUnwindSafe(|| backoff(&self.context()))) {
                Ok(chosen) => *delay = chosen,
                Err(panic) => {
                    tracing::error!(panic = panic_message(&*panic), "the backoff panicked, so the default applies")
                }
            }
        }
    }

    /// What the log, the span and the metrics say of this ending. It changes nothing about the job: the database alone
    /// decides that, in `sql/finish/decide_outcomes.sql`, and only once the report arrives, which an outage can delay.
    pub(super) fn verdict(&self, ending: &Ending) -> Verdict {
        match ending {
            Ending::Succeeded { .. } | Ending::OutputOmitted { .. } => Verdict::Succeeded,
            _ if self.attempt.call.is_cancelled(self.attempt.job.id) => Verdict::Cancelled,
            Ending::Interrupted | Ending::BatchFailed { .. } | Ending::PutBack { .. } => Verdict::Interrupted,
            _ if self.attempt.kind.is_at_most_once() => Verdict::Dead,
            Ending::Suspended { .. } => Verdict::Suspended,
            Ending::Failed { .. } if self.attempt.number() < self.attempt.job.max_attempts => Verdict::Failed,
            Ending::Failed { .. } | Ending::GaveUp { .. } => Verdict::Dead,
            Ending::Snoozed { .. } | Ending::SnoozedGroup { .. } | Ending::SnoozedResource { .. } => Verdict::Snoozed,
        }
    }

    pub(super) fn record(&self, verdict: Verdict, error: Option<&str>, ran: Duration) {
        self.metrics().record_end(verdict, ran);
        self.installation.rollups.count_end(self.queue, verdict);
        match verdict {
            Verdict::Succeeded => tracing::debug!(?ran, "the job succeeded"),
            Verdict::Snoozed => tracing::debug!(?ran, "the job is snoozed"),
            Verdict::Suspended => tracing::debug!(?ran, "the job is suspended"),
            Verdict::Failed | Verdict::Dead => {
                match (verdict, self.installation.process.failure_log.admit(error.unwrap_or_default())) {
                    (_, None) => {}
                    (Verdict::Dead, Some(error)) => tracing::error!(?ran, error, "the job is dead"),
                    (_, Some(error)) => tracing::warn!(?ran, error, "the attempt failed, and the job will be retried"),
                }
            }
            Verdict::Cancelled | Verdict::Interrupted => {
                tracing::info!(?ran, reason = ?self.attempt.call.stop_reason(), "the handler was stopped")
            }
        }
    }
}

pub(super) fn timed_out(timeout: Option<Duration>) -> String {
    format!("timed out after {:?}", timeout.unwrap_or_default())
}

pub(super) fn panicked(panic: &(dyn Any + Send)) -> String {
    format!("the handler panicked: {}", panic_message(panic))
}

pub(crate) fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("its payload is not text")
}
