//! Deciding which calls to make now.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use evenkeel_core::engine::{Report, Session, WorkerId};
use futures::FutureExt;

use super::{
    Answer, Dispatcher, Ended, Slot,
    call::{Ask, Call},
};
use crate::lease::Tenure;

/// Bounds how long one claim holds a queue's lock.
const MOST_JOBS_IN_A_CALL: usize = 512;
/// A call takes no further report once its outputs and errors are this large.
const MOST_BYTES_OF_REPORTS: usize = 8 * 1024 * 1024;
/// With this many slots, two calls that overlap beat one of twice the size.
const SLOTS_TO_OVERLAP: usize = 128;
/// How long a call waits to fill up, while another is in flight or jobs have only just started.
const LINGER: Duration = Duration::from_millis(3);

impl Dispatcher {
    /// Starts the calls that are due. Returns when to look again, if that is a matter of time.
    pub(super) fn launch(&mut self) -> Option<Instant> {
        let tenure = self.node.lease.tenure()?;
        loop {
            let now = Instant::now();
            if self.resend_at <= now {
                self.unreported.extend(self.postponed.drain(..).map(|report| Ended { report, slot: None }));
            }
            let due_at = self.due_at(now).filter(|_| !self.idle_sessions.is_empty());
            if due_at.is_none_or(|at| at > now) {
                self.lingering_since = None;
                return due_at;
            }
            if let Some(until) = self.linger_until(now).filter(|&until| now < until) {
                return Some(until);
            }
            self.lingering_since = None;

            let session = self.idle_sessions.pop()?;
            match self.abandoned.pop() {
                Some(call) => self.abandon(session, call),
                None if self.reconcile_at.is_some_and(|at| at <= now) => self.reconcile(session, tenure.worker),
                None => self.exchange(session, &tenure, now)?,
            }
        }
    }

    fn due_at(&self, now: Instant) -> Option<Instant> {
        let due_at = if !self.unreported.is_empty() || !self.abandoned.is_empty() {
            now
        } else {
            let resend_at = (!self.postponed.is_empty()).then_some(self.resend_at);
            [self.claim_due_at(now), resend_at, self.reconcile_at].into_iter().flatten().min()?
        };
        Some(due_at.max(self.paused_until))
    }

    fn claim_due_at(&self, now: Instant) -> Option<Instant> {
        let free = self.semaphore.available_permits();
        if free == 0 || !self.may_claim() {
            return None;
        }
        let with_room = (0..self.interests.len()).filter(|&queue| self.room(queue, &[]) > 0);
        with_room.filter_map(|queue| self.interests[queue].due_at(now, free > self.node.settings.headroom())).min()
    }

    pub(super) fn may_claim(&self) -> bool {
        !self.node.draining.is_cancelled() && !self.is_starved()
    }

    /// A call has a fixed cost of many jobs, so it waits a moment where more reports are likely to join it.
    fn linger_until(&mut self, now: Instant) -> Option<Instant> {
        if self.unreported.len() >= self.most_jobs() {
            None
        } else if !self.in_flight.is_empty() {
            Some(*self.lingering_since.get_or_insert(now) + LINGER)
        } else {
            (self.newest.running > 0 && !self.unreported.is_empty()).then(|| self.newest.started_at + LINGER)
        }
    }

    fn most_jobs(&self) -> usize {
        let slots = self.node.settings.slots;
        if slots < SLOTS_TO_OVERLAP { slots } else { slots.div_ceil(2).min(MOST_JOBS_IN_A_CALL) }
    }

    fn abandon(&mut self, mut session: Session, (worker, number): (WorkerId, i64)) {
        let call = async move {
            let done = session.abandon(worker, &[number]).await;
            (session, Answer::Abandoned((worker, number), done))
        };
        self.in_flight.push(call.boxed());
    }

    fn exchange(&mut self, mut session: Session, tenure: &Arc<Tenure>, now: Instant) -> Option<()> {
        // Only the dispatcher takes permits, so all that are free can be had.
        let free = u32::try_from(self.semaphore.available_permits()).ok()?;
        let mut permits = Arc::clone(&self.semaphore).try_acquire_many_owned(free).ok()?;
        let (mut reports, mut slots, mut bytes) = (Vec::new(), 0, 0);
        while reports.len() < self.most_jobs()
            && bytes < MOST_BYTES_OF_REPORTS
            && let Some(ended) = self.unreported.pop_front()
        {
            bytes += ended.report.ending.detail().map_or(0, str::len);
            let queue = ended.slot.map(|Slot { queue, permit }| {
                permits.merge(permit);
                slots += 1;
                queue
            });
            reports.push((queue, ended.report));
        }

        let ask = self.ask(permits.num_permits(), &reports, now);
        let needed = usize::max(slots, ask.as_ref().map_or(0, |ask| ask.want));
        drop(permits.split(permits.num_permits() - needed));

        // Others must hear of a freed slot that this call does not try to fill again, or may be unable to.
        let mut announce: Vec<_> = (reports.iter().filter_map(|&(queue, _)| queue))
            .filter(|&queue| {
                ask.as_ref().is_none_or(|ask| ask.queue != queue) || self.node.queues[queue].share.group_slots.is_some()
            })
            .map(|queue| self.node.queues[queue].name)
            .collect();
        if slots < reports.len() {
            announce.extend(self.node.queues.iter().map(|queue| queue.name));
        }
        announce.sort_unstable();
        announce.dedup();

        self.last_call += 1;
        self.open_calls.push(self.last_call);
        let call =
            Call { number: self.last_call, tenure: Arc::clone(tenure), reports, announce, ask, permits, sent_at: now };
        let node = Arc::clone(&self.node);
        let call = async move {
            let reply = call.send(&node, &mut session).await;
            (session, Answer::Exchanged(call, reply))
        };
        self.in_flight.push(call.boxed());
        Some(())
    }

    /// Queues that want to claim take turns, and each gets an equal part of the permits.
    fn ask(&mut self, permits: usize, reports: &[(Option<usize>, Report)], now: Instant) -> Option<Ask> {
        if permits == 0 || !self.may_claim() {
            return None;
        }
        let queues = self.interests.len();
        let spare = permits.saturating_sub(self.node.settings.headroom());
        let mut due = (0..queues)
            .map(|offset| (self.next_queue + offset) % queues)
            // Where workers serve different kinds, one that refilled its slots in the same call would keep a
            // limited group to its own kinds.
            .filter(|&queue| !(self.interests[queue].is_mixed && reports.iter().any(|&(from, _)| from == Some(queue))))
            .filter(|&queue| self.room(queue, reports) > 0)
            .filter(|&queue| self.interests[queue].due_at(now, spare > 0).is_some_and(|at| at <= now));
        let queue = due.next()?;
        let part = permits.div_ceil(1 + due.count());
        self.next_queue = queue + 1;
        let want = part.min(self.most_jobs()).min(self.interests[queue].most_jobs).min(self.room(queue, reports));
        self.held[queue] += want;
        let is_in_race = self.interests[queue].begin_claim(now);
        Some(Ask { queue, queue_id: self.queue_ids[queue], want, spare: spare.min(want), is_in_race })
    }

    /// How many more of this worker's slots a queue may take, once these reports are recorded.
    fn room(&self, queue: usize, reports: &[(Option<usize>, Report)]) -> usize {
        self.node.queues[queue].share.slots.map_or(usize::MAX, |slots| {
            let freed = reports.iter().filter(|&&(from, _)| from == Some(queue)).count();
            slots.saturating_add(freed).saturating_sub(self.held[queue])
        })
    }
}
