//! Taking an attempt from its claim to its report.

use std::{
    future::poll_fn,
    iter::once,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use evenkeel_core::{
    JobId,
    engine::{Claimed, Ending, Report},
};
use futures::FutureExt;
use tracing::{Instrument, Span};

use super::Attempt;
use crate::{
    Context, Next,
    call::{Call, Handled},
    catalog::ServedKind,
    handler::Decoded,
    installation::Installation,
    lease::{Tenure, Timing},
    telemetry::KindMetrics,
    workflow::Workflow,
};

/// The worker's side of an attempt.
pub(crate) struct Runner {
    pub(crate) attempt: Arc<Attempt>,
    /// The other jobs of the batch that this one leads. They share its call.
    pub(crate) riders: Vec<Runner>,
    pub(super) installation: Arc<Installation>,
    pub(super) queue: usize,
    pub(super) served: Arc<ServedKind>,
}

/// How the jobs of one call ended.
pub(crate) struct Reports {
    /// Of the job that holds the call's slot, and its place under each limit.
    pub(crate) leader: Report,
    pub(crate) riders: Vec<Report>,
}

impl Reports {
    pub(crate) fn unstarted(leader: JobId, riders: impl IntoIterator<Item = JobId>, claim: i64) -> Self {
        let riders = riders.into_iter().map(|id| Report::unstarted(id, claim)).collect();
        Self { leader: Report::unstarted(leader, claim), riders }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Report> {
        once(&self.leader).chain(&self.riders)
    }
}

impl From<Report> for Reports {
    fn from(leader: Report) -> Self {
        Self { leader, riders: Vec::new() }
    }
}

impl Runner {
    /// Enters the attempt among the running ones, so that it can be stopped before it starts. `None` if the queue
    /// has no handler for the job.
    pub(crate) fn new(
        installation: &Arc<Installation>,
        queue: usize,
        mut job: Claimed,
        tenure: &Arc<Tenure>,
    ) -> Option<Self> {
        let served = installation.process.queues[queue].kind(&job.kind)?;
        let riders = std::mem::take(&mut job.riders);
        let call = Arc::new(Call::new((!served.kind.keeps_running()).then(|| Arc::clone(tenure)), 1 + riders.len()));
        let runner_of = |job: Claimed| {
            installation.running.insert(job.id, job.claim, &call);
            let attempt = Arc::new(Attempt {
                kind: served.kind,
                job,
                decoded: Decoded::default(),
                call: Arc::clone(&call),
                shared: Arc::clone(&installation.process.shared),
                store: Arc::<Installation>::clone(installation),
                workflow: Workflow::default(),
            });
            Self {
                attempt,
                riders: Vec::new(),
                installation: Arc::clone(installation),
                queue,
                served: Arc::clone(served),
            }
        };
        Some(Self { riders: riders.into_iter().map(runner_of).collect(), ..runner_of(job) })
    }

    /// The error is a panic outside the handler, such as in the application's recorder or subscriber.
    pub(crate) async fn run(&self) -> std::thread::Result<Reports> {
        let call = &self.attempt.call;
        let observe = async {
            match self.served.batching {
                // Boxed, so that the tasks of other jobs stay small.
                Some(_) => self.observe_batch().boxed().await,
                None => self.observe().await.into(),
            }
        };
        let mut observed = pin!(AssertUnwindSafe(observe).catch_unwind());
        let observed = poll_fn(|cx| call.while_polling(|| observed.poll_unpin(cx))).await;
        if observed.is_err() {
            call.close().await;
        }
        for Self { attempt, .. } in once(self).chain(&self.riders) {
            self.installation.running.remove(attempt.job.id, attempt.job.claim);
        }
        observed
    }

    async fn observe(&self) -> Report {
        if let Some(put_back) = self.examine() {
            return self.report(put_back, Duration::ZERO);
        }
        let span = self.span();
        self.record_start();
        let (handled, ran) = self.call_handler(self.context(), self.timeout()).instrument(span.clone()).await;
        self.conclude(self.ending(handled), ran, span).await
    }

    /// The ending of a job that its handler is not to get.
    pub(super) fn examine(&self) -> Option<Ending> {
        let Attempt { job, decoded, .. } = &*self.attempt;
        let ending = (self.served.examine)(job, decoded);
        if let Some(Ending::PutBack { .. }) = ending {
            tracing::debug!(id = i64::from(job.id), "the job is put back with the keys of its type");
        }
        ending
    }

    pub(super) fn metrics(&self) -> &KindMetrics {
        &self.installation.metrics.kinds[self.served.place]
    }

    pub(super) fn record_start(&self) {
        self.metrics().record_start(self.attempt.job.waited);
        self.installation.rollups.count_start(self.queue, self.attempt.job.waited);
    }

    /// Also returns how long the handler ran.
    pub(super) async fn call_handler(&self, ctx: Context, timeout: Option<Duration>) -> (Handled, Duration) {
        let (process, started_at) = (&self.installation.process, Instant::now());
        process.metrics.slots_in_use.increment(1.0);
        let start_handler = || self.attempt.workflow.drive(|| Next::first(ctx, process, &self.served).run());
        let handled = self.attempt.call.run(start_handler, timeout, Timing(process.settings.lease).grace()).await;
        process.metrics.slots_in_use.increment(-1.0);
        (handled, started_at.elapsed())
    }

    /// Records the end of an attempt whose handler has stopped.
    pub(super) async fn conclude(&self, mut ending: Ending, ran: Duration, span: Span) -> Report {
        let Attempt { job, call, .. } = &*self.attempt;
        // Boxed, so that the tasks of other jobs stay small.
        let is_completed =
            call.is_completing(job.id) && self.await_completion(&mut ending).instrument(span.clone()).boxed().await;
        if is_completed {
            self.record_end(&Ending::Succeeded { output: None }, ran, span);
        } else {
            span.in_scope(|| self.back_off(&mut ending));
            self.record_end(&ending, ran, span);
        }
        self.report(ending, if call.has_started() { ran } else { Duration::ZERO })
    }

    pub(super) fn report(&self, ending: Ending, ran: Duration) -> Report {
        Report { id: self.attempt.job.id, claim: self.attempt.job.claim, ending, ran, sharers: 1 }
    }

    pub(super) fn span(&self) -> Span {
        let Attempt { kind, job, .. } = &*self.attempt;
        let span = tracing::info_span!(
            target: "evenkeel_worker::attempt",
            "job",
            id = i64::from(job.id),
            kind = kind.name(),
            queue = kind.queue(),
            group = job.group.as_deref(),
            attempt = job.attempt,
            installation = self.installation.name.as_deref(),
        );
        #[cfg(feature = "opentelemetry")]
        evenkeel_core::engine::continue_trace(&span, kind.name(), job.options.as_deref());
        span
    }

    pub(super) fn context(&self) -> Context {
        Context::of_job(Arc::clone(&self.attempt))
    }

    pub(super) fn timeout(&self) -> Option<Duration> {
        self.attempt.job.timeout().or(self.attempt.kind.timeout())
    }
}
