//! Deciding which calls to make now.

use std::{sync::Arc, time::Instant};

use evenkeel_core::engine::{Session, WorkerId};

use super::{
    claimer::{Answer, Claimer, Ended},
    presence::LONGEST_TURN,
    round_trip::{Ask, RoundTrip},
    slots::{Bid, Offer, Seat},
};
use crate::lease::Tenure;

/// Bounds how long one claim holds a queue's lock.
const MOST_JOBS_IN_A_CALL: usize = 512;
/// A call takes no further report once its outputs and errors are this large.
const MOST_BYTES_OF_REPORTS: usize = 8 * 1024 * 1024;
/// What a rider's report counts towards that.
const BYTES_OF_RIDER: usize = 2048;
/// With this many slots, two calls that overlap beat one of twice the size.
const SLOTS_TO_OVERLAP: usize = 128;
/// Fewer take less time to record than a call of their own costs.
const FEWEST_REPORTS_APART: usize = 12;

impl Claimer {
    /// Starts the calls that are due. Returns when to look again, if that is a matter of time.
    pub(super) fn launch(&mut self, seat: &mut Seat<'_>, now: Instant) -> Option<Instant> {
        let mut lingering_since = self.lingering_since.take();
        self.all_reported.as_ref()?;
        loop {
            if self.resend_at <= now {
                self.unreported.extend(self.postponed.drain(..).map(Ended::without_slot));
            }
            let due_at = self.due_at(seat, now).filter(|_| !self.idle_sessions.is_empty());
            if due_at.is_none_or(|at| at > now) {
                return due_at;
            }
            let tenure = self.installation.lease.tenure()?;
            let due_since = lingering_since.take().unwrap_or(now);
            if let Some(until) = self.linger_until(seat, due_since).filter(|&until| now < until) {
                self.lingering_since = Some(due_since);
                return Some(until);
            }

            let session = self.idle_sessions.pop()?;
            match self.abandoned.pop() {
                Some(call) => self.abandon(session, call),
                None if self.reconcile_at.is_some_and(|at| at <= now) => self.reconcile(session, tenure.worker),
                None => self.exchange(session, &tenure, seat, now),
            }
        }
    }

    fn due_at(&self, seat: &Seat<'_>, now: Instant) -> Option<Instant> {
        let due_at = if !self.unreported.is_empty() || !self.abandoned.is_empty() {
            now
        } else {
            let resend_at = (!self.postponed.is_empty()).then_some(self.resend_at);
            [self.claim_due_at(seat, now), resend_at, self.reconcile_at].into_iter().flatten().min()?
        };
        Some(due_at.max(self.paused_until))
    }

    fn claim_due_at(&self, seat: &Seat<'_>, now: Instant) -> Option<Instant> {
        let is_wanted = self.interests.iter().any(|interest| interest.wants_slots(now));
        if is_wanted && seat.free() > 0 && self.may_claim() && self.choose_offer(seat, &self.bids(&[], now)).is_some() {
            return Some(now);
        }
        self.interests.iter().filter_map(|interest| interest.next_change(now)).min()
    }

    /// A call has a fixed cost of many jobs, so it waits a moment where more reports are likely to join it: while
    /// another is in flight, jobs have only just started, or calls are being held up anyway.
    fn linger_until(&self, seat: &Seat<'_>, due_since: Instant) -> Option<Instant> {
        let fillable = if self.interests.iter().any(|interest| interest.has_backlog) { seat.free() } else { 0 };
        if self.unreported.len() + fillable >= self.most_jobs() {
            None
        } else if !self.in_flight.is_empty() {
            Some(due_since + self.pace.linger())
        } else if self.unreported.is_empty() {
            None
        } else {
            let for_newest = (self.newest.running > 0).then(|| self.newest.started_at + self.pace.linger());
            let lacks_slots = self.interests.iter().any(|interest| interest.lacks_slots);
            for_newest.max(lacks_slots.then(|| due_since + self.pace.patience()))
        }
    }

    fn most_jobs(&self) -> usize {
        let slots = self.installation.process.settings.slots;
        if slots < SLOTS_TO_OVERLAP { slots } else { slots.div_ceil(2).min(MOST_JOBS_IN_A_CALL) }
    }

    fn abandon(&mut self, mut session: Session, (worker, number): (WorkerId, i64)) {
        let call = async move {
            let done = session.abandon(worker, &[number]).await;
            (session, Answer::Abandoned((worker, number), done))
        };
        self.call(call);
    }

    fn exchange(&mut self, session: Session, tenure: &Arc<Tenure>, seat: &mut Seat<'_>, now: Instant) {
        let (mut reports, mut bytes) = (Vec::new(), 0);
        while reports.len() < self.most_jobs()
            && bytes < MOST_BYTES_OF_REPORTS
            && let Some(mut ended) = self.unreported.pop_front()
        {
            let fitting = ended.reports.iter().take_while(|report| {
                bytes += report.ending.detail().map_or(0, str::len);
                bytes < MOST_BYTES_OF_REPORTS
            });
            let riders = fitting.count().min(ended.reports.riders.len());
            self.unreported.extend(ended.reports.riders.drain(riders..).map(Ended::without_slot));
            bytes += riders * BYTES_OF_RIDER;
            reports.push(ended);
        }
        if let Some(queue) = self.queue_to_claim_beside(&reports, seat, now)
            && let Some(other) = self.idle_sessions.pop()
        {
            self.interests[queue].note_reports_sent_apart();
            reports.iter_mut().filter_map(|ended| ended.slot_of.take()).for_each(|queue| seat.release(queue));
            // The claim goes first, since it is what the slots wait for.
            let ask = self.ask(seat, &[], now);
            let claim = RoundTrip { ask, ..self.next_trip(tenure, now) };
            self.send(session, claim);
            let reports = RoundTrip { reports, claims_beside: Some(queue), ..self.next_trip(tenure, now) };
            return self.send(other, reports);
        }
        let ask = self.ask(seat, &reports, now);
        let announce = self.queues_to_announce(&reports, ask.as_ref());
        if ask.is_none() && seat.is_wanted_by_others() {
            // Their claims need not wait for this database.
            reports.iter_mut().filter_map(|ended| ended.slot_of.take()).for_each(|queue| seat.release(queue));
        }
        let trip = RoundTrip { reports, announce, ask, ..self.next_trip(tenure, now) };
        self.send(session, trip);
    }

    fn next_trip(&mut self, tenure: &Arc<Tenure>, sent_at: Instant) -> RoundTrip {
        self.last_call += 1;
        let (number, tenure) = (self.last_call, Arc::clone(tenure));
        RoundTrip { number, tenure, reports: Vec::new(), announce: Vec::new(), ask: None, claims_beside: None, sent_at }
    }

    fn send(&mut self, mut session: Session, trip: RoundTrip) {
        self.open_calls.push(trip.number);
        let process = Arc::clone(&self.installation.process);
        let call = async move {
            let reply = trip.send(&process, &mut session).await;
            (session, Answer::Exchanged(trip, reply))
        };
        self.call(call);
    }

    /// A worker that would only wait for this call sends the reports alone, and claims beside them. That is an extra call, so it
    /// is only for a database that answers without delay.
    fn queue_to_claim_beside(&self, reports: &[Ended], seat: &Seat<'_>, now: Instant) -> Option<usize> {
        let queue = reports.first()?.slot_of?;
        let process = &self.installation.process;
        let would_only_wait = seat.free() + reports.len() == process.settings.slots && self.in_flight.is_empty();
        (would_only_wait
            && reports.len() >= FEWEST_REPORTS_APART
            && reports.iter().all(|ended| ended.slot_of == Some(queue))
            && process.queues[queue].share.group_slots.is_none()
            && self.interests[queue].can_claim_beside_reports(now)
            && self.pace.is_brisk()
            && !seat.is_wanted_by_others()
            && self.may_claim())
        .then_some(queue)
    }

    fn ask(&mut self, seat: &mut Seat<'_>, reports: &[Ended], now: Instant) -> Option<Ask> {
        let bids = self.bids(reports, now);
        let offer = self.choose_offer(seat, &bids).filter(|_| self.may_claim())?;
        self.turn_ends_at = offer.is_borrowed.then(|| now + LONGEST_TURN);
        let most = self.most_jobs().min(self.interests[offer.queue].most_jobs);
        Some(Ask {
            slots: seat.reserve(offer, most, &bids),
            queue_id: self.queue_ids[offer.queue],
            is_in_race: self.interests[offer.queue].begin_claim(now),
        })
    }

    fn bids(&self, reports: &[Ended], now: Instant) -> Vec<Bid> {
        let mut bids: Vec<_> = self.interests.iter().map(|interest| interest.bid(now)).collect();
        for queue in reports.iter().filter_map(|ended| ended.slot_of) {
            bids[queue].freed += 1;
        }
        bids
    }

    /// A queue that cannot take up its offer yet can after the next answer. Its slots stay free until then.
    fn choose_offer(&self, seat: &Seat<'_>, bids: &[Bid]) -> Option<Offer> {
        let mut offers = seat.offers(bids).into_iter();
        offers.find(|offer| self.interests[offer.queue].can_take(offer, &bids[offer.queue]))
    }

    /// Others must hear of a freed slot that this call does not try to fill again, or may be unable to.
    fn queues_to_announce(&self, reports: &[Ended], ask: Option<&Ask>) -> Vec<&'static str> {
        let served = self.installation.process.queues.iter().enumerate();
        let unfilled = served.filter(|&(queue, served)| {
            let is_refilled = ask.is_some_and(|ask| ask.slots.queue == queue) && served.share.group_slots.is_none();
            // A postponed report has forgotten its queue.
            reports.iter().any(|ended| ended.slot_of.is_none_or(|from| from == queue && !is_refilled))
        });
        unfilled.map(|(_, served)| served.name).collect()
    }
}
