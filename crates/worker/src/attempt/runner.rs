//! Taking an attempt from its claim to its report.

use std::{
    future::poll_fn,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use evenkeel_core::engine::{Claimed, Ending, Report};
use futures::FutureExt;
use tracing::{Instrument, Span};

use super::Attempt;
use crate::{
    Context, Next,
    call::Call,
    catalog::ServedKind,
    handler::Decoded,
    installation::Installation,
    lease::{Tenure, Timing},
    telemetry::Verdict,
    workflow::Workflow,
};

/// The worker's side of an attempt.
pub(crate) struct Runner {
    pub(crate) attempt: Arc<Attempt>,
    pub(super) installation: Arc<Installation>,
    pub(super) queue: usize,
    pub(super) served: Arc<ServedKind>,
}

impl Runner {
    /// Enters the attempt among the running ones, so that it can be stopped before it starts. `None` if the queue
    /// has no handler for the job.
    pub(crate) fn new(
        installation: &Arc<Installation>,
        queue: usize,
        job: Claimed,
        tenure: &Arc<Tenure>,
    ) -> Option<Self> {
        let served = Arc::clone(installation.process.queues[queue].kind(&job.kind)?);
        let call = Arc::new(Call::new((!served.kind.keeps_running()).then(|| Arc::clone(tenure))));
        installation.running.insert(job.id, job.claim, &call);
        let attempt = Arc::new(Attempt {
            kind: served.kind,
            job,
            decoded: Decoded::default(),
            call,
            shared: Arc::clone(&installation.process.shared),
            store: Arc::<Installation>::clone(installation),
            workflow: Workflow::default(),
        });
        Some(Self { attempt, installation: Arc::clone(installation), queue, served })
    }

    /// The error is a panic outside the handler, such as in the application's recorder or subscriber.
    pub(crate) async fn run(&self) -> std::thread::Result<Report> {
        let Attempt { job, call, .. } = &*self.attempt;
        let mut observed = pin!(AssertUnwindSafe(self.observe()).catch_unwind());
        let observed = poll_fn(|cx| call.while_polling(|| observed.poll_unpin(cx))).await;
        if observed.is_err() {
            call.close().await;
        }
        self.installation.running.remove(job.id, job.claim);
        observed.map(|(ending, ran)| Report { id: job.id, claim: job.claim, ending, ran })
    }

    /// Returns the ending, and how long the handler ran.
    async fn observe(&self) -> (Ending, Duration) {
        let (process, Attempt { job, decoded, call, .. }) = (&self.installation.process, &*self.attempt);
        if let Some(ending) = (self.served.examine)(job, decoded) {
            tracing::debug!(id = i64::from(job.id), "the job is put back with the keys of its type");
            return (ending, Duration::ZERO);
        }
        let span = self.span();
        let started_at = Instant::now();
        self.served.metrics.record_start(job.waited);
        self.installation.rollups.count_start(self.queue, job.waited);

        process.metrics.slots_in_use.increment(1.0);
        let start_handler = || self.attempt.workflow.drive(|| Next::first(self.context(), process, &self.served).run());
        let grace = Timing(process.settings.lease).grace();
        let handled = call.run(start_handler, self.timeout(), grace).instrument(span.clone()).await;
        process.metrics.slots_in_use.increment(-1.0);
        let ran = started_at.elapsed();

        let mut ending = self.ending(handled);
        // Boxed, so that the tasks of other jobs stay small.
        let is_completed =
            call.is_completing() && Box::pin(self.await_completion(&mut ending).instrument(span.clone())).await;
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
        (ending, if call.has_started() { ran } else { Duration::ZERO })
    }

    fn span(&self) -> Span {
        let Attempt { kind, job, .. } = &*self.attempt;
        let span = tracing::info_span!(
            target: "evenkeel_worker::attempt",
            "job",
            id = i64::from(job.id),
            kind = kind.name(),
            queue = kind.queue(),
            group = job.group.as_deref(),
            attempt = job.attempt,
        );
        #[cfg(feature = "opentelemetry")]
        evenkeel_core::engine::continue_trace(&span, kind.name(), job.options.as_deref());
        span
    }

    pub(super) fn context(&self) -> Context {
        Context(Arc::clone(&self.attempt))
    }

    pub(super) fn timeout(&self) -> Option<Duration> {
        self.attempt.job.timeout().or(self.attempt.kind.timeout())
    }
}
