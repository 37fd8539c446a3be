//! What is reported of an attempt whose handler has stopped.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use evenkeel_core::{Outcome, engine::Ending};

use super::Runner;
use crate::{StopReason, call::Handled};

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
