//! One attempt at a job, from its claim until its handler has really stopped.

mod completion;
mod control;
mod ending;
mod failure_log;
mod running;

use std::{
    future::poll_fn,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::Arc,
    task::Poll,
    time::{Duration, Instant},
};

pub(crate) use completion::Inquiries;
pub(crate) use control::Control;
pub use control::StopReason;
use evenkeel_core::{
    Outcome,
    engine::{Claimed, Ending, Report},
};
pub(crate) use failure_log::FailureLog;
use futures::FutureExt;
pub(crate) use running::Running;
use tracing::Instrument;

use crate::{
    Context, Next,
    catalog::ServedKind,
    handler::Decoded,
    lease::{Tenure, Timing},
    node::Node,
    telemetry::Verdict,
};

pub(crate) struct Attempt {
    pub(crate) node: Arc<Node>,
    pub(crate) served: Arc<ServedKind>,
    pub(crate) job: Claimed,
    pub(crate) control: Arc<Control>,
    pub(crate) decoded: Decoded,
}

impl Attempt {
    /// Enters the attempt among the worker's running ones, so that it can be stopped before it starts.
    pub(crate) fn new(node: &Arc<Node>, served: &Arc<ServedKind>, job: Claimed, tenure: &Arc<Tenure>) -> Arc<Self> {
        let control = Arc::new(Control::new((!served.kind.keeps_running()).then(|| Arc::clone(tenure))));
        node.running.insert(job.id, job.claim, &control);
        Arc::new(Self { node: Arc::clone(node), served: Arc::clone(served), job, control, decoded: Decoded::default() })
    }

    /// Ends the attempt unless its task has begun, and returns whether it did. The caller then reports it.
    pub(crate) fn withdraw(&self) -> bool {
        let is_withdrawn = self.control.take_up();
        if is_withdrawn {
            self.node.running.remove(self.job.id, self.job.claim);
        }
        is_withdrawn
    }

    /// Stops the handler as if its lease had run out, and returns whether that is news to it.
    pub(crate) fn lose_claim(&self) -> bool {
        let must_stop = self.control.tenure.is_some() && self.control.stop_reason().is_none();
        if must_stop {
            self.control.stop(StopReason::LeaseLost);
        }
        must_stop
    }

    /// The error is a panic outside the handler, such as in the application's recorder or subscriber.
    pub(crate) async fn run(self: &Arc<Self>) -> std::thread::Result<Report> {
        let mut observed = pin!(AssertUnwindSafe(self.observe()).catch_unwind());
        let report = poll_fn(|cx| self.control.while_polling(|| observed.poll_unpin(cx))).await;
        if report.is_err() {
            self.control.close().await;
        }
        self.node.running.remove(self.job.id, self.job.claim);
        report
    }

    async fn observe(self: &Arc<Self>) -> Report {
        let Self { node, served, job, control, decoded } = &**self;
        if let Some(ending) = (served.examine)(job, decoded) {
            tracing::debug!(id = i64::from(job.id), "the job is put back with the keys of its type");
            return Report { id: job.id, claim: job.claim, ending, ran: Duration::ZERO };
        }
        let span = tracing::info_span!(
            "job",
            id = i64::from(job.id),
            kind = served.kind.name(),
            queue = served.kind.queue(),
            group = job.group.as_deref(),
            attempt = job.attempt,
        );
        #[cfg(feature = "opentelemetry")]
        evenkeel_core::engine::continue_trace(&span, served.kind.name(), job.options.as_deref());
        let started_at = Instant::now();
        served.metrics.record_start(job.waited);
        node.metrics.slots_in_use.increment(1.0);

        let handled = AssertUnwindSafe(self.drive()).catch_unwind().instrument(span.clone()).await;
        // A handler that knew of a stop may have panicked because of it, as by unwrapping refused blocking work.
        let handled =
            handled.or_else(|panic| control.stop_reason().filter(|_| control.is_watched()).map(Err).ok_or(panic));
        control.close().await;
        node.metrics.slots_in_use.increment(-1.0);
        let ran = started_at.elapsed();

        let mut ending = self.ending(handled);
        // Boxed, so that the tasks of other jobs stay small.
        let is_completed =
            control.is_completing() && Box::pin(self.await_completion(&mut ending).instrument(span.clone())).await;
        span.in_scope(|| {
            if is_completed {
                self.record(Verdict::Succeeded, None, ran);
            } else {
                self.back_off(&mut ending);
                let verdict = self.verdict(&ending);
                if let Ending::OutputOmitted { reason } = &ending {
                    tracing::error!(reason, "the job succeeded, but its output is not stored");
                }
                self.record(verdict, ending.detail(), ran);
                #[cfg(feature = "opentelemetry")]
                if matches!(verdict, Verdict::Failed | Verdict::Dead) {
                    evenkeel_core::engine::fail_span(&span, ending.detail().unwrap_or_default());
                }
            }
        });
        Report { id: job.id, claim: job.claim, ending, ran }
    }

    /// Polls the handler until it returns or must stop. Its future is dropped before this returns.
    async fn drive(self: &Arc<Self>) -> Result<Outcome, StopReason> {
        let control = &self.control;
        let mut handler = pin!(async {
            control.start();
            Next::first(Context(Arc::clone(self))).run().await
        });
        let started_at = Instant::now();
        let wait_for_stop = || async {
            if let Some(timeout) = self.timeout() {
                let left = timeout.saturating_sub(started_at.elapsed());
                if tokio::time::timeout(left, control.stopped()).await.is_err() {
                    control.stop(StopReason::TimedOut);
                }
            }
            control.stopped().await
        };
        // Made only once the handler has to wait, which keeps the task small: its timers are large.
        let mut stopped = None;

        let reason = poll_fn(|cx| {
            if let Some(reason) = control.stop_reason() {
                return Poll::Ready(Err(reason));
            }
            match handler.poll_unpin(cx) {
                Poll::Ready(outcome) => Poll::Ready(Ok(outcome)),
                // A handler that uses up the task's budget at every poll must still time out.
                Poll::Pending => {
                    let stopped = stopped.get_or_insert_with(|| Box::pin(wait_for_stop()));
                    tokio::task::unconstrained(stopped).poll_unpin(cx).map(Err)
                }
            }
        });
        let reason = match reason.await {
            // A handler that knew of a stop may have returned without doing its work.
            Ok(outcome) if control.is_watched() => return control.stop_reason().map_or(Ok(outcome), Err),
            Ok(outcome) => return Ok(outcome),
            Err(reason) => reason,
        };

        if control.is_watched() {
            let now = Instant::now();
            let grace_from = control.tenure.as_ref().map_or(now, |tenure| tenure.lapses_at().min(now));
            let grace_until = grace_from + Timing(self.node.settings.lease).grace();
            let tidied =
                poll_fn(
                    |cx| {
                        if Instant::now() < grace_until { handler.poll_unpin(cx).map(drop) } else { Poll::Ready(()) }
                    },
                );
            let _ = tokio::time::timeout_at(grace_until.into(), tidied).await;
        }
        Err(reason)
    }

    /// The number of the attempt after which the job is dead.
    pub(crate) fn max_attempts(&self) -> u32 {
        if self.served.kind.is_at_most_once() { self.job.attempt } else { self.job.max_attempts }
    }

    fn timeout(&self) -> Option<Duration> {
        self.job.timeout().or(self.served.kind.timeout())
    }
}
