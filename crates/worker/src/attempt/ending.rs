//! What is reported and recorded of an attempt whose handler has stopped.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
    time::Duration,
};

use evenkeel_core::{Outcome, engine::Ending};

use super::{Attempt, StopReason};
use crate::{Context, telemetry::Verdict};

impl Attempt {
    pub(super) fn ending(&self, handled: thread::Result<Result<Outcome, StopReason>>) -> Ending {
        let error = match handled {
            Ok(Ok(outcome)) => return outcome.into(),
            Ok(Err(StopReason::TimedOut)) => format!("timed out after {:?}", self.timeout().unwrap_or_default()),
            // An interrupted job would start again.
            Ok(Err(reason)) if self.served.kind.is_at_most_once() && self.control.has_started() => {
                format!("the handler was stopped: {reason}")
            }
            // The database knows of a cancel, and ends the job.
            Ok(Err(_)) => return Ending::Interrupted,
            Err(panic) => format!("the handler panicked: {}", panic_message(&*panic)),
        };
        Outcome::fail(error).into()
    }

    /// Lets the application choose the wait before a retry, unless the handler has.
    pub(super) fn back_off(self: &Arc<Self>, ending: &mut Ending) {
        if let (Ending::Failed { delay: delay @ None, .. }, Some(backoff)) = (ending, &self.node.hooks.backoff)
            && self.job.attempt < self.max_attempts()
        {
            match catch_unwind(AssertUnwindSafe(|| backoff(&Context(Arc::clone(self))))) {
                Ok(chosen) => *delay = chosen,
                Err(panic) => {
                    tracing::error!(panic = panic_message(&*panic), "the backoff panicked, so the default applies")
                }
            }
        }
    }

    pub(super) fn verdict(&self, ending: &Ending) -> Verdict {
        match ending {
            Ending::Succeeded { .. } | Ending::OutputOmitted { .. } => Verdict::Succeeded,
            _ if self.control.stop_reason() == Some(StopReason::Cancelled) => Verdict::Cancelled,
            Ending::Interrupted | Ending::PutBack { .. } => Verdict::Interrupted,
            _ if self.served.kind.is_at_most_once() => Verdict::Dead,
            Ending::Failed { .. } if self.job.attempt < self.job.max_attempts => Verdict::Failed,
            Ending::Failed { .. } | Ending::GaveUp { .. } => Verdict::Dead,
            Ending::Snoozed { .. } | Ending::SnoozedGroup { .. } => Verdict::Snoozed,
        }
    }

    pub(super) fn record(&self, verdict: Verdict, error: Option<&str>, ran: Duration) {
        self.served.metrics.record_end(verdict, ran);
        match verdict {
            Verdict::Succeeded => tracing::debug!(?ran, "the job succeeded"),
            Verdict::Snoozed => tracing::debug!(?ran, "the job is snoozed"),
            Verdict::Failed | Verdict::Dead => {
                match (verdict, self.node.failure_log.admit(error.unwrap_or_default())) {
                    (_, None) => {}
                    (Verdict::Dead, Some(error)) => tracing::error!(?ran, error, "the job is dead"),
                    (_, Some(error)) => tracing::warn!(?ran, error, "the attempt failed, and the job will be retried"),
                }
            }
            Verdict::Cancelled | Verdict::Interrupted => {
                tracing::info!(?ran, reason = ?self.control.stop_reason(), "the handler was stopped")
            }
        }
    }
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("its payload is not text")
}
