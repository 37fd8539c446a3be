//! What the log, the span and the metrics say of an attempt's end.
//!
//! Whether a job runs again is decided in `sql/finish/decide_outcomes.sql` alone. So where a handler has asked for another run,
//! the record waits for the answer to its report.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use evenkeel_core::{
    JobId, JobState,
    engine::{Ending, Remarks, Report},
};
use tracing::Span;

use super::Runner;
use crate::{StopReason, installation::Installation, telemetry::Verdict};

struct Record {
    verdict: Verdict,
    error: Option<String>,
    stop_reason: Option<StopReason>,
    ran: Duration,
    span: Span,
    queue: usize,
    kind: usize,
}

/// The records that wait for the database, by job and claim.
#[derive(Default)]
pub(crate) struct Undecided(Mutex<HashMap<(JobId, i64), Record>>);

impl Undecided {
    fn lock(&self) -> MutexGuard<'_, HashMap<(JobId, i64), Record>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Runner {
    pub(super) fn record_end(&self, ending: &Ending, ran: Duration, span: Span) {
        let (job, call) = (&self.attempt.job, &self.attempt.call);
        self.metrics().record_time(ran);
        let (verdict, error) = match ending {
            Ending::Succeeded { .. } => (Verdict::Succeeded, None),
            Ending::OutputOmitted { reason } => (Verdict::Succeeded, Some(reason.clone())),
            Ending::Failed { error, .. } => (Verdict::Failed, Some(error.clone())),
            Ending::GaveUp { error } => (Verdict::Dead, Some(error.clone())),
            Ending::Snoozed { .. } | Ending::SnoozedGroup { .. } | Ending::SnoozedResource { .. } => {
                (Verdict::Snoozed, None)
            }
            Ending::Suspended { .. } => (Verdict::Suspended, None),
            _ if call.is_cancelled(job.id) => (Verdict::Cancelled, None),
            Ending::Interrupted | Ending::BatchFailed { .. } | Ending::PutBack { .. } => (Verdict::Interrupted, None),
        };
        let stop_reason = (verdict != Verdict::Succeeded).then(|| call.stop_reason()).flatten();
        let record = Record { verdict, error, stop_reason, ran, span, queue: self.queue, kind: self.served.place };
        match verdict {
            Verdict::Succeeded | Verdict::Cancelled | Verdict::Interrupted => record.write(&self.installation),
            _ => drop(self.installation.undecided.lock().insert((job.id, job.claim), record)),
        }
    }
}

impl Installation {
    /// For a report that the database has answered.
    pub(crate) fn record_decision(&self, report: &Report, remarks: &Remarks) {
        if matches!(report.ending, Ending::Succeeded { .. }) {
            return;
        }
        let Some(record) = self.undecided.lock().remove(&(report.id, report.claim)) else { return };
        let verdict = match remarks.final_state(report) {
            Some(JobState::Dead) => Verdict::Dead,
            Some(_) => Verdict::Cancelled,
            None => record.verdict,
        };
        Record { verdict, ..record }.write(self);
    }

    /// For a worker that stops without an answer, so that no handler's error is missing from its log.
    pub(crate) fn record_unanswered(&self) {
        let records = std::mem::take(&mut *self.undecided.lock());
        records.into_values().for_each(|record| record.write(self));
    }
}

impl Record {
    fn write(self, installation: &Installation) {
        let Self { verdict, error, stop_reason, ran, span, queue, kind } = self;
        let _entered = span.enter();
        installation.metrics.kinds[kind].count_end(verdict);
        installation.rollups.count_end(queue, verdict);
        match verdict {
            Verdict::Succeeded => {
                if let Some(reason) = error {
                    tracing::error!(reason, "the job succeeded, but its output is not stored");
                }
                tracing::debug!(?ran, "the job succeeded");
            }
            Verdict::Snoozed => tracing::debug!(?ran, "the job is snoozed"),
            Verdict::Suspended => tracing::debug!(?ran, "the job is suspended"),
            Verdict::Failed | Verdict::Dead => {
                let error = error.unwrap_or_default();
                match (verdict, installation.process.failure_log.admit(&error)) {
                    (_, None) => {}
                    (Verdict::Dead, Some(error)) => tracing::error!(?ran, error, "the job is dead"),
                    (_, Some(error)) => tracing::warn!(?ran, error, "the attempt failed, and the job will be retried"),
                }
                #[cfg(feature = "opentelemetry")]
                evenkeel_core::engine::fail_span(&span, &error);
            }
            Verdict::Cancelled | Verdict::Interrupted => {
                tracing::info!(?ran, reason = ?stop_reason, "the handler was stopped");
            }
        }
    }
}
