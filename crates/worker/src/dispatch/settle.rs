//! Acting on the answer to a call.

use std::{
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use evenkeel_core::{
    Error,
    engine::{ClaimStatus, Claimed, Ending, Exchanged, Report, Unrecorded},
};
use tokio::sync::OwnedSemaphorePermit;

use super::{Answer, Batch, Dispatcher, Ended, Event, Slot, call::Call, ledger::Spawned};
use crate::{
    attempt::Attempt,
    lease::Tenure,
    outage::{backoff, is_lasting},
};

/// The wait for an abandoned call that is still running on the server.
const ABANDON_AGAIN: Duration = Duration::from_millis(20);
/// The first and the longest wait before the reports of locked jobs are sent again.
const RESEND_AFTER: (Duration, Duration) = (Duration::from_millis(20), Duration::from_secs(1));

impl Dispatcher {
    pub(super) fn settle(&mut self, answer: Answer) -> Result<(), Error> {
        match answer {
            Answer::Exchanged(_, Err(error)) | Answer::Abandoned(_, Err(error)) | Answer::Reconciled(Err(error))
                if is_lasting(&error) =>
            {
                return Err(error);
            }
            Answer::Exchanged(call, Ok(reply)) => self.answered(call, reply),
            Answer::Exchanged(call, Err(error)) => self.failed(call, &error),
            // This follows every failed claim, and is no sign that the next one will work.
            Answer::Abandoned((_, number), Ok(true)) => self.close_call(number),
            Answer::Abandoned(call, unfinished) => {
                let pause = unfinished.map_or_else(|error| self.outage.failed(&error), |_| ABANDON_AGAIN);
                self.paused_until = Instant::now() + pause;
                self.abandoned.push(call);
            }
            Answer::Reconciled(reply) => self.reconciled(reply),
        }
        Ok(())
    }

    fn answered(&mut self, mut call: Call, reply: Exchanged) {
        self.node.claims_fail.store(false, Ordering::Relaxed);
        self.outage.succeeded();
        self.close_call(call.number);
        let now = Instant::now();
        if !call.reports.is_empty() || !reply.jobs.is_empty() {
            self.reconcile_later(now);
        }
        self.reported(call.reports, reply.recorded, &reply.unrecorded);
        let Some(ask) = call.ask else { return };
        self.held[ask.queue] -= ask.want.saturating_sub(reply.jobs.len());
        let metrics = &self.node.queues[ask.queue].metrics;
        metrics.claim_time.record(now - call.sent_at);
        if reply.status == ClaimStatus::Busy {
            metrics.busy_claims.increment(1);
        }
        self.interests[ask.queue].claim_answered(&ask, &reply, now);
        if let Some(job) = reply.jobs.first() {
            self.newest = Batch { claim: job.claim, started_at: now, running: reply.jobs.len() };
        }
        for (job, permit) in reply.jobs.into_iter().zip(std::iter::from_fn(|| call.permits.split(1))) {
            self.start(ask.queue, job, permit, &call.tenure);
        }
    }

    fn reported(&mut self, reports: Vec<(Option<usize>, Report)>, recorded: usize, unrecorded: &Unrecorded) {
        unrecorded.faults.iter().for_each(|fault| tracing::error!(fault, "a result could not be recorded as it was"));
        let refused = reports.len().saturating_sub(recorded + unrecorded.postponed.len());
        if refused > 0 {
            tracing::warn!(
                jobs = refused,
                "results were refused: the jobs were already rescued, or an earlier call recorded them"
            );
        }
        for (queue, report) in reports {
            if let Some(queue) = queue {
                self.held[queue] -= 1;
            }
            if unrecorded.postponed.contains(&report.id) {
                self.postpone(report, queue.is_none());
            } else {
                self.ledger.close(&report);
            }
        }
    }

    fn postpone(&mut self, report: Report, was_postponed: bool) {
        if self.postponed.is_empty() {
            self.resends = if was_postponed { self.resends.saturating_add(1) } else { 1 };
            self.resend_at = Instant::now() + backoff(RESEND_AFTER.0, self.resends, RESEND_AFTER.1);
        }
        self.postponed.push(report);
    }

    /// The call may have committed, or may yet. Its reports can be sent again, and its claim is undone.
    fn failed(&mut self, mut call: Call, error: &Error) {
        self.node.claims_fail.store(true, Ordering::Relaxed);
        self.node.note_collision(error);
        self.paused_until = Instant::now() + self.outage.failed(error);
        match call.ask {
            Some(ask) => {
                self.interests[ask.queue].claim_failed(&ask);
                self.held[ask.queue] -= ask.want;
                self.abandoned.push((call.tenure.worker, call.number));
            }
            None => self.close_call(call.number),
        }
        for (queue, report) in call.reports {
            let slot = queue.and_then(|queue| Some(Slot { queue, permit: call.permits.split(1)? }));
            self.unreported.push_front(Ended { report, slot });
        }
    }

    fn close_call(&mut self, number: i64) {
        self.open_calls.retain(|&open| open != number);
    }

    fn start(&mut self, queue: usize, job: Claimed, permit: OwnedSemaphorePermit, tenure: &Arc<Tenure>) {
        let (id, claim) = (job.id, job.claim);
        let may_start = !tenure.has_lapsed() && self.may_claim();
        let Some(served) = self.node.queues[queue].kind(&job.kind).filter(|_| may_start) else {
            self.ledger.enter(id, claim, None);
            let report = Report { id, claim, ending: Ending::Interrupted, ran: Duration::ZERO };
            return self.unreported.push_back(Ended { report, slot: Some(Slot { queue, permit }) });
        };
        let attempt = Attempt::new(&self.node, served, job, tenure);
        self.ledger.enter(id, claim, Some(Spawned { attempt: Arc::clone(&attempt), queue, permit }));
        let events = self.events.clone();
        self.handlers.spawn(async move {
            if attempt.control.take_up() {
                let event = attempt.run().await.map_or_else(Event::Panicked, Event::Ended);
                // The dispatcher's copy is then the last, and the payload is freed by the thread that allocated it.
                drop(attempt);
                let _ = events.send(event);
            }
        });
    }
}
