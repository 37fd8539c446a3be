//! Polling a handler until it has really stopped.

use std::{
    future::poll_fn,
    panic::AssertUnwindSafe,
    pin::pin,
    task::Poll,
    thread,
    time::{Duration, Instant},
};

use evenkeel_core::Outcome;
use futures::FutureExt;

use super::{Call, StopReason};

/// What the handler returned, why it was stopped, or its panic.
pub(crate) type Handled = thread::Result<Result<Outcome, StopReason>>;

impl Call {
    /// Returns once the handler's future is dropped and its blocking work has ended. A handler that watches for a stop
    /// has `grace` to tidy up.
    pub(crate) async fn run<Run: Future<Output = Outcome>>(
        &self,
        start_handler: impl FnOnce() -> Run,
        timeout: Option<Duration>,
        grace: Duration,
    ) -> Handled {
        let handled = AssertUnwindSafe(self.drive(start_handler, timeout, grace)).catch_unwind().await;
        // A handler that knew of a stop may have panicked because of it, as by unwrapping refused blocking work.
        let handled = handled.or_else(|panic| self.stop_reason().filter(|_| self.is_watched()).map(Err).ok_or(panic));
        self.close().await;
        handled
    }

    async fn drive<Run: Future<Output = Outcome>>(
        &self,
        start_handler: impl FnOnce() -> Run,
        timeout: Option<Duration>,
        grace: Duration,
    ) -> Result<Outcome, StopReason> {
        let mut handler = pin!(async {
            self.state().has_started = true;
            start_handler().await
        });
        let started_at = Instant::now();
        // Made only once the handler has to wait, which keeps the task small: its timers are large.
        let mut stopped = None;

        let reason = poll_fn(|cx| {
            if let Some(reason) = self.stop_reason() {
                return Poll::Ready(Err(reason));
            }
            match handler.poll_unpin(cx) {
                Poll::Ready(outcome) => Poll::Ready(Ok(outcome)),
                // A handler that uses up the task's budget at every poll must still time out.
                Poll::Pending => {
                    let stopped = stopped.get_or_insert_with(|| Box::pin(self.stopped_within(timeout, started_at)));
                    tokio::task::unconstrained(stopped).poll_unpin(cx).map(Err)
                }
            }
        });
        let reason = match reason.await {
            // A handler that knew of a stop may have returned without doing its work.
            Ok(outcome) if self.is_watched() => return self.stop_reason().map_or(Ok(outcome), Err),
            Ok(outcome) => return Ok(outcome),
            Err(reason) => reason,
        };

        if self.is_watched() {
            let now = Instant::now();
            let grace_until = self.tenure.as_ref().map_or(now, |tenure| tenure.lapses_at().min(now)) + grace;
            let tidied = poll_fn(|cx| {
                if Instant::now() >= grace_until {
                    return Poll::Ready(());
                }
                handler.poll_unpin(cx).map(drop)
            });
            let _ = tokio::time::timeout_at(grace_until.into(), tidied).await;
        }
        Err(reason)
    }

    async fn stopped_within(&self, timeout: Option<Duration>, started_at: Instant) -> StopReason {
        if let Some(timeout) = timeout {
            let left = timeout.saturating_sub(started_at.elapsed());
            if tokio::time::timeout(left, self.stopped()).await.is_err() {
                self.stop(StopReason::TimedOut);
            }
        }
        self.stopped().await
    }
}
