//! Acting on the answer to a call.

use std::{
    iter::once,
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use evenkeel_core::{
    Error,
    engine::{ClaimStatus, Claimed, Exchanged, Report},
};

use super::{
    Event, Handlers,
    claimer::{Answer, Claimer, Ended, NewestClaim},
    ledger::Spawned,
    round_trip::RoundTrip,
    slots::Seat,
};
use crate::{
    attempt::{Reports, Runner},
    lease::Tenure,
    outage::{backoff, is_lasting},
};

/// The wait for an abandoned call that is still running on the server.
const ABANDON_AGAIN: Duration = Duration::from_millis(20);
/// The first and the longest wait before the reports of locked jobs are sent again.
const RESEND_AFTER: (Duration, Duration) = (Duration::from_millis(20), Duration::from_secs(1));

impl Claimer {
    pub(super) fn settle(&mut self, answer: Answer, seat: &mut Seat<'_>) -> Result<(), Error> {
        match answer {
            Answer::Exchanged(_, Err(error)) | Answer::Abandoned(_, Err(error)) | Answer::Reconciled(Err(error))
                if is_lasting(&error) =>
            {
                return Err(error);
            }
            Answer::Exchanged(trip, Ok(reply)) => self.answered(trip, reply, seat),
            Answer::Exchanged(trip, Err(error)) => self.failed(trip, &error, seat),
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

    fn answered(&mut self, trip: RoundTrip, mut reply: Exchanged, seat: &mut Seat<'_>) {
        self.installation.claims_fail.store(false, Ordering::Relaxed);
        self.outage.succeeded();
        self.close_call(trip.number);
        let now = Instant::now();
        self.pace.note_call(now - trip.sent_at);
        if !trip.reports.is_empty() || !reply.jobs.is_empty() {
            self.reconcile_later(now);
        }
        self.reported(trip.reports, &reply, seat);
        if let Some(queue) = trip.claims_beside {
            self.interests[queue].note_places_freed();
        }
        let Some(ask) = trip.ask else { return };
        let queue = ask.slots.queue;
        let metrics = &self.installation.metrics.queues[queue];
        metrics.claim_time.record(now - trip.sent_at);
        if reply.status == ClaimStatus::Busy {
            metrics.busy_claims.increment(1);
        }
        reply.jobs.truncate(ask.slots.want);
        self.interests[queue].claim_answered(&ask, &reply, now);
        self.responsiveness.last_jobs = reply.jobs.len();
        let room = seat.keep(ask.slots, reply.jobs.len());
        if let Some(job) = reply.jobs.first() {
            self.newest = NewestClaim { claim: job.claim, started_at: now, running: reply.jobs.len() };
        }
        self.start(queue, reply.jobs, room, &trip.tenure, seat);
    }

    fn reported(&mut self, reports: Vec<Ended>, reply: &Exchanged, seat: &mut Seat<'_>) {
        let Exchanged { recorded, remarks, .. } = reply;
        remarks.faults.iter().for_each(|fault| tracing::error!(fault, "a result could not be recorded as it was"));
        let sent = reports.iter().flat_map(|ended| ended.reports.iter()).count();
        let refused = sent.saturating_sub(recorded + remarks.postponed.len());
        if refused > 0 {
            tracing::warn!(
                jobs = refused,
                "results were refused: the jobs were already rescued, or an earlier call recorded them"
            );
        }
        for Ended { reports: Reports { leader, riders }, slot_of } in reports {
            if let Some(queue) = slot_of {
                seat.release(queue);
            }
            for report in once(leader).chain(riders) {
                if remarks.postponed.contains(&report.id) {
                    self.postpone(report, slot_of.is_none());
                } else {
                    self.installation.record_decision(&report, remarks);
                    self.ledger.close(&report);
                }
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
    fn failed(&mut self, trip: RoundTrip, error: &Error, seat: &mut Seat<'_>) {
        self.installation.claims_fail.store(true, Ordering::Relaxed);
        self.installation.note_collision(error);
        self.paused_until = Instant::now() + self.outage.failed(error);
        match trip.ask {
            Some(ask) => {
                self.interests[ask.slots.queue].claim_failed(&ask);
                seat.keep(ask.slots, 0);
                self.abandoned.push((trip.tenure.worker, trip.number));
            }
            None => self.close_call(trip.number),
        }
        trip.reports.into_iter().for_each(|ended| self.unreported.push_front(ended));
    }

    fn close_call(&mut self, number: i64) {
        self.open_calls.retain(|&open| open != number);
    }

    /// Jobs beyond `room` came so late that other installations have their slots, and are handed back.
    fn start(&mut self, queue: usize, jobs: Vec<Claimed>, room: usize, tenure: &Arc<Tenure>, seat: &mut Seat<'_>) {
        let room = if !tenure.has_lapsed() && self.may_claim() { room } else { 0 };
        let enter = |(place, job)| self.enter(queue, job, (place < room).then_some(tenure), seat);
        let runners: Vec<_> = jobs.into_iter().enumerate().filter_map(enter).collect();
        if runners.is_empty() {
            return;
        }
        let claim = Arc::new(RunningClaim(self.handlers.clone()));
        // A spawn from this thread wakes one of the runtime's, so there is only one for a claim.
        self.handlers.runtime.spawn(async move {
            for runner in runners {
                tokio::spawn(Arc::clone(&claim).run(runner));
            }
        });
    }

    /// The job starts if it is given a tenure to run in.
    fn enter(
        &mut self,
        queue: usize,
        job: Claimed,
        tenure: Option<&Arc<Tenure>>,
        seat: &mut Seat<'_>,
    ) -> Option<Runner> {
        let (id, claim) = (job.id, job.claim);
        let riders: Vec<_> = job.riders.iter().map(|rider| rider.id).collect();
        riders.iter().for_each(|&rider| self.ledger.enter(rider, claim, None));
        let runner = tenure.and_then(|tenure| Runner::new(&self.installation, queue, job, tenure));
        if let Some(Runner { attempt, .. }) = &runner {
            self.ledger.enter(id, claim, Some(Spawned { attempt: Arc::clone(attempt), riders, queue }));
        } else {
            self.ledger.enter(id, claim, None);
            self.queue_reports(Reports::unstarted(id, riders, claim), queue, seat);
        }
        runner
    }
}

/// What the jobs of one claim share. It is dropped with the last of them.
struct RunningClaim(Handlers);

impl RunningClaim {
    async fn run(self: Arc<Self>, runner: Runner) {
        if runner.attempt.call.take_up() {
            let event = runner.run().await.map_or_else(Event::Panicked, Event::Ended);
            // The ledger's copy is then the last, and the payload is freed by the thread that allocated it.
            drop(runner);
            let _ = self.0.events.send(event);
        }
    }
}

impl Drop for RunningClaim {
    fn drop(&mut self) {
        self.0.claim_ended.notify_one();
    }
}
