//! Keeping a database that is slow or silent from holding slots that other installations could use.

use std::time::{Duration, Instant};

use super::{
    claimer::Claimer,
    slots::{Presence, Seat, Turn},
};

/// A database whose last call took this long is slow.
const SLOW: Duration = Duration::from_millis(100);
/// How long a call may keep its slots, at least. A claim itself waits up to 250 ms for its queue's lock.
const LEAST_PATIENCE: Duration = Duration::from_millis(300);

/// How long the others wait for one that has borrowed their slots.
pub(super) const LONGEST_TURN: Duration = Duration::from_millis(10);

/// How a database has lately answered.
#[derive(Default)]
pub(super) struct Responsiveness {
    /// Of each call in flight, oldest first.
    sent_at: Vec<Instant>,
    last_took: Duration,
    last_failed: bool,
    /// What the last claim brought.
    pub(super) last_jobs: usize,
}

impl Responsiveness {
    pub(super) fn note_call(&mut self, sent_at: Instant) {
        self.sent_at.push(sent_at);
    }

    pub(super) fn note_answer(&mut self, sent_at: Instant, has_failed: bool) {
        if let Some(place) = self.sent_at.iter().position(|&at| at == sent_at) {
            self.sent_at.remove(place);
        }
        self.last_failed = has_failed;
        if !has_failed {
            self.last_took = sent_at.elapsed();
        }
    }

    /// One that is always slow gets more time, or its jobs would never find their slots still there.
    fn overdue_at(&self) -> Option<Instant> {
        Some(*self.sent_at.first()? + LEAST_PATIENCE.max(2 * self.last_took))
    }
}

impl Claimer {
    /// Tells the other installations what this one wants of the slots. Returns when time alone changes that.
    pub(super) fn take_stand(&mut self, seat: &mut Seat<'_>, is_shared: bool, now: Instant) -> Option<Instant> {
        let answers = &self.responsiveness;
        let overdue_at = answers.overdue_at().filter(|_| is_shared);
        let presence = if !is_shared {
            Presence::Prompt
        } else if answers.last_failed || overdue_at.is_some_and(|at| at <= now) || self.all_reported.is_none() {
            Presence::Absent
        } else if answers.last_took > SLOW {
            Presence::Slow { most_reserved: 2 * answers.last_jobs }
        } else {
            Presence::Prompt
        };
        let is_wanted = self.interests.iter().any(|interest| interest.wants_slots(now));
        let may_bid =
            is_wanted && now >= self.paused_until && self.may_claim() && self.installation.lease.tenure().is_some();
        let turn_ends_at = self.turn_ends_at.filter(|&at| is_shared && at > now && !seat.holds_nothing());
        let turn = match turn_ends_at {
            _ if presence != Presence::Prompt || !self.pace.is_near() => Turn::Apart,
            Some(_) => Turn::Borrows,
            None => Turn::Waits,
        };
        seat.post(presence, turn, self.interests.iter().filter(|_| may_bid).map(|interest| interest.bid(now)));
        turn_ends_at.or(overdue_at.filter(|&at| at > now))
    }
}
