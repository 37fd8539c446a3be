//! When a worker should next claim from one queue.

use std::time::{Duration, Instant};

use evenkeel_core::engine::{ClaimStatus, Exchanged};

use super::{
    round_trip::Ask,
    slots::{Bid, Offer},
};
use crate::outage::backoff;

/// The first and the longest rest after a claim that found the queue busy.
const REST_WHEN_BUSY: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(1));
/// The same after a claim that came too late. Of many workers that hear of one job, the slow ones rest ever longer.
const REST_WHEN_LATE: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(200));
/// The longest rest of a worker that no other can stand in for: its headroom is a quiet group's only chance, or room
/// that others free may be kept for its kinds.
const LONGEST_REST_WHEN_NEEDED: Duration = Duration::from_millis(25);
/// A worker that has been claiming in vain is at most this late for a rate's next claim.
const LONGEST_REST_WHEN_DUE: Duration = Duration::from_millis(50);
/// About the time of a call.
const QUICK: Duration = Duration::from_millis(2);
/// For how long reports and claims share calls again, once a claim has lacked the places that reports were about to free.
const TOGETHER_FOR: Duration = Duration::from_secs(1);

pub(super) struct Interest {
    /// The last claim filled all of its spare slots, so there are probably jobs for more.
    pub(super) has_backlog: bool,
    /// It also got most of what it asked for, so slots are what jobs wait for, and not the end of a job before them.
    pub(super) lacks_slots: bool,
    /// Something has happened that may let a job start, also in the headroom.
    has_news: bool,
    /// Other workers have the same news, so one of them may be quicker.
    is_in_race: bool,
    rests_until: Option<Instant>,
    /// When a rate or a snooze next lets a job start.
    next_due: Option<Instant>,
    was_busy: bool,
    /// The claims since the last job that found the queue busy or lost a race.
    setbacks: u32,
    claims_in_flight: usize,
    /// Lowered after a claim that failed.
    pub(super) most_jobs: usize,
    /// Other workers serve kinds here that this one does not, or the first poll has yet to say.
    is_mixed: bool,
    /// As of the last poll.
    has_ready_jobs: bool,
    /// Of the last claim that brought any.
    has_ungrouped_jobs: bool,
    /// Of the jobs that have ended since that claim.
    longest_run: Option<Duration>,
    /// The next claim to be answered may not see the latest reports.
    is_beside_reports: bool,
    together_until: Option<Instant>,
}

impl Interest {
    pub(super) fn new() -> Self {
        Self {
            has_backlog: false,
            lacks_slots: false,
            has_news: true,
            is_in_race: false,
            rests_until: None,
            next_due: None,
            was_busy: false,
            setbacks: 0,
            claims_in_flight: 0,
            most_jobs: usize::MAX,
            is_mixed: true,
            has_ready_jobs: false,
            has_ungrouped_jobs: false,
            longest_run: None,
            is_beside_reports: false,
            together_until: None,
        }
    }

    pub(super) fn note_announcement(&mut self) {
        (self.has_news, self.is_in_race) = (true, true);
    }

    pub(super) fn note_poll(&mut self, has_ready_jobs: bool, is_mixed: bool) {
        self.has_news |= has_ready_jobs;
        (self.has_ready_jobs, self.is_mixed) = (has_ready_jobs, is_mixed);
    }

    /// One of this worker's own jobs has ended. Its report makes a call anyway, so the claim is cheap.
    pub(super) fn note_end(&mut self, ran: Duration) {
        self.has_news = true;
        self.longest_run = self.longest_run.max(Some(ran));
        if !self.was_busy {
            self.rests_until = None;
        }
    }

    pub(super) fn can_claim_beside_reports(&self, now: Instant) -> bool {
        self.bid(now).is_quick && !self.is_mixed && self.together_until.is_none_or(|until| until <= now)
    }

    pub(super) fn note_reports_sent_apart(&mut self) {
        self.is_beside_reports = true;
    }

    /// By reports that the latest claim may not have seen.
    pub(super) fn note_places_freed(&mut self) {
        self.has_news = true;
    }

    pub(super) fn wants_slots(&self, now: Instant) -> bool {
        self.has_backlog || self.has_fresh_reason(now)
    }

    pub(super) fn bid(&self, now: Instant) -> Bid {
        Bid {
            wants_slots: self.wants_slots(now),
            wants_headroom: self.has_fresh_reason(now),
            has_ungrouped_jobs: self.has_ungrouped_jobs,
            is_quick: self.has_backlog && self.longest_run.is_some_and(|ran| ran <= QUICK),
            freed: 0,
        }
    }

    /// A rest holds back only this. A claim that could have had nothing but headroom says nothing against a backlog.
    fn has_fresh_reason(&self, now: Instant) -> bool {
        self.has_news && self.rests_until.is_none_or(|until| until <= now)
            || self.next_due.is_some_and(|due| due <= now)
    }

    /// When time alone next changes the bid.
    pub(super) fn next_change(&self, now: Instant) -> Option<Instant> {
        let rested_at = self.rests_until.filter(|_| self.has_news);
        rested_at.into_iter().chain(self.next_due).filter(|&at| at > now).min()
    }

    pub(super) fn can_take(&self, offer: &Offer, bid: &Bid) -> bool {
        // Where workers serve different kinds, one that refilled its slots in the call that frees them would keep a
        // limited group to its own kinds.
        let must_yield = self.is_mixed && bid.freed > 0;
        !must_yield && (self.claims_in_flight == 0 || self.has_backlog && offer.spare > 0)
    }

    /// Returns whether the claim is in a race with other workers.
    pub(super) fn begin_claim(&mut self, now: Instant) -> bool {
        self.claims_in_flight += 1;
        self.has_news = false;
        let is_due = self.next_due.take().is_some_and(|due| due <= now);
        std::mem::take(&mut self.is_in_race) || is_due
    }

    pub(super) fn claim_answered(&mut self, ask: &Ask, reply: &Exchanged, now: Instant) {
        self.claims_in_flight -= 1;
        self.was_busy = reply.status != ClaimStatus::Done;
        self.has_backlog = !self.was_busy && reply.jobs.len() >= ask.slots.spare;
        self.lacks_slots = self.has_backlog && 2 * reply.jobs.len() > ask.slots.want;
        self.has_news |= self.was_busy || reply.jobs.len() == ask.slots.want;

        if std::mem::take(&mut self.is_beside_reports) && !self.has_backlog {
            self.together_until = Some(now + TOGETHER_FOR);
        }

        let mut due_in = reply.next_due;
        // A claim that is catching up on mail or sleepers has lost no race.
        let has_more = due_in == Some(Duration::ZERO);
        if !reply.jobs.is_empty() {
            (self.setbacks, self.rests_until, self.most_jobs) = (0, None, usize::MAX);
            self.has_ungrouped_jobs = reply.jobs.iter().any(|job| job.group.is_none());
            self.longest_run = None;
        } else if self.was_busy || ask.is_in_race && !has_more {
            self.setbacks = self.setbacks.saturating_add(1);
            let is_needed = ask.slots.spare == 0 || self.is_mixed && self.has_ready_jobs;
            let (first, longest) = match (self.was_busy, is_needed) {
                (true, _) => REST_WHEN_BUSY,
                (false, true) => (REST_WHEN_LATE.0, LONGEST_REST_WHEN_NEEDED),
                (false, false) => REST_WHEN_LATE,
            };
            let rest = backoff(first, self.setbacks, longest);
            self.rests_until = Some(now + rest);
            let rest = if self.was_busy { rest } else { rest.min(LONGEST_REST_WHEN_DUE) };
            due_in = due_in.map(|due_in| due_in.max(rest));
        }
        self.next_due = due_in.and_then(|due_in| now.checked_add(due_in));
    }

    /// The claim may have timed out for its size, so the next is smaller.
    pub(super) fn claim_failed(&mut self, ask: &Ask) {
        self.claims_in_flight -= 1;
        (self.has_backlog, self.has_news) = (false, true);
        self.most_jobs = ask.slots.want.div_ceil(4);
    }
}
