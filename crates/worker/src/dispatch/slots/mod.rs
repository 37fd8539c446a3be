//! A worker's slots, and how its queues share them. A queue counts once for each installation, and the pair is a *part*.
//!
//! A slot is held from the call that claims a job until the call that reports it, so no claimed job waits.
//!
//! Free slots go to the queue that uses the fewest, and among equals to the one that has had the least slot time. So
//! queues that want slots get equal time, and get it at every moment. By time alone, a queue of long jobs that had
//! fallen behind would get all slots at once, and every other queue would wait for those jobs. Only queues whose jobs
//! are over sooner than a call take turns at each other's slots, since a call for each one's few would cost more.

mod seat;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub(super) use seat::{Presence, Seat, Turn};

pub(super) struct Slots {
    total: usize,
    headroom: usize,
    /// What each queue may have, in all installations together.
    most_by_queue: Vec<usize>,
    /// Those of each seat in turn, in the order of the queues.
    parts: Vec<Part>,
    /// The latest bid of each part.
    bids: Vec<Bid>,
    /// Seats that installations have left.
    vacant: Vec<usize>,
    reservations: u64,
}

#[derive(Default, Clone)]
struct Part {
    presence: Presence,
    turn: Turn,
    /// By jobs that are not known to be reported, and by claims in flight.
    held: usize,
    /// Those of the jobs that have ended.
    ended: usize,
    /// Those of the claims in flight.
    reserved: usize,
    /// Those of the latter that are also held for reports of the same call.
    reused: usize,
    /// How much more slot time it has had than the waiting queue with the least.
    lead: Duration,
    /// The number of its last reservation that reached into the headroom.
    had_headroom_at: u64,
}

/// What one queue brings to the sharing of the free slots.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Bid {
    /// It may have jobs to start.
    pub(super) wants_slots: bool,
    /// Some of them may be able to start in the headroom.
    pub(super) wants_headroom: bool,
    /// Jobs without a group take whatever headroom they are offered.
    pub(super) has_ungrouped_jobs: bool,
    /// It has a backlog, and the jobs of its last claim were over sooner than a call.
    pub(super) is_quick: bool,
    /// Its slots that the reports of the same call free.
    pub(super) freed: usize,
}

/// A queue's share of the free slots.
#[derive(Debug, Clone, Copy)]
pub(super) struct Offer {
    pub(super) queue: usize,
    pub(super) want: usize,
    /// How many of those slots leave the headroom free.
    pub(super) spare: usize,
    /// It is a turn at the slots of all quick queues.
    pub(super) is_borrowed: bool,
}

/// An offer that a claim in flight has taken up.
#[must_use]
pub(super) struct Reservation {
    pub(super) queue: usize,
    pub(super) want: usize,
    pub(super) spare: usize,
    reused: usize,
}

impl Slots {
    pub(super) fn new(total: usize, headroom: usize, most_by_queue: impl Iterator<Item = Option<usize>>) -> Self {
        let most_by_queue = most_by_queue.map(|most| most.unwrap_or(usize::MAX)).collect();
        Self {
            total,
            headroom,
            most_by_queue,
            parts: Vec::new(),
            bids: Vec::new(),
            vacant: Vec::new(),
            reservations: 0,
        }
    }

    pub(super) fn free(&self) -> usize {
        let reused = self.parts.iter().filter(|part| part.presence == Presence::Prompt).map(|part| part.reused);
        (self.total + reused.sum::<usize>()).saturating_sub(self.parts.iter().map(Part::counted).sum())
    }

    fn most(&self, part: usize) -> usize {
        self.most_by_queue[part % self.most_by_queue.len()]
    }

    /// The parts of this one's queue, in every installation.
    fn siblings(&self, part: usize) -> impl Iterator<Item = usize> + Clone + use<> {
        let queues = self.most_by_queue.len();
        (part % queues..self.parts.len()).step_by(queues)
    }

    /// How many more slots a part may get. Where its queue has a most, the installations share what is left of that.
    fn room(&self, part: usize, bids: &[Bid]) -> usize {
        let own = self.parts[part].may_reserve(self.total);
        if self.most(part) == usize::MAX {
            return own;
        }
        let held: usize =
            self.siblings(part).map(|part| self.parts[part].counted().saturating_sub(bids[part].freed)).sum();
        let mut rivals: Vec<_> = self.siblings(part).filter(|&part| bids[part].wants_slots).map(Offer::empty).collect();
        rivals.sort_by_key(|offer| self.parts[offer.queue].lead);
        self.share_evenly(&mut rivals, self.most(part).saturating_sub(held), |part| {
            self.parts[part].may_reserve(self.total)
        });
        rivals.iter().find(|offer| offer.queue == part).map_or(0, |offer| offer.want)
    }

    /// Shares out the free slots, given a bid for each part. The offers come in their order of precedence, and each
    /// leaves the others' slots alone.
    fn offers(&self, bids: &[Bid]) -> Vec<Offer> {
        let free = self.free() + bids.iter().map(|bid| bid.freed).sum::<usize>();
        let rooms: Vec<_> =
            (0..bids.len()).map(|part| if bids[part].wants_slots { self.room(part, bids) } else { 0 }).collect();
        let room = |part: usize| rooms[part];
        let mut offers: Vec<_> = (0..bids.len()).filter(|&part| room(part) > 0).map(Offer::empty).collect();

        offers.sort_by_key(|offer| self.parts[offer.queue].lead);
        self.share_evenly(&mut offers, free.saturating_sub(self.headroom), room);
        self.pool_quick_shares(&mut offers, bids, room);

        // Only the database knows whether a queue has a quiet group, so queues take turns at being asked.
        let in_use = |offer: &Offer| self.parts[offer.queue].in_use() + offer.want;
        // A queue that runs nothing, and has been refused the headroom, has no job that could start.
        let may_have_jobs = |offer: &&Offer| in_use(offer) > 0 || bids[offer.queue].wants_headroom;
        let fewest = offers.iter().filter(may_have_jobs).map(in_use).min();
        let next = (offers.iter_mut())
            .filter(|offer| bids[offer.queue].wants_headroom && offer.want < room(offer.queue))
            .filter(|offer| !bids[offer.queue].has_ungrouped_jobs || Some(in_use(offer)) == fewest)
            .min_by_key(|offer| (in_use(offer) > 0, self.parts[offer.queue].had_headroom_at));
        if let Some(offer) = next {
            offer.want = (offer.want + free.min(self.headroom)).min(room(offer.queue));
        }

        offers.retain(|offer| offer.want > 0);
        offers.sort_by_key(|offer| self.parts[offer.queue].in_use());
        offers
    }

    /// Raises all queues to the highest level that `slots` suffice for. The first ones get one more of what is left.
    fn share_evenly(&self, offers: &mut [Offer], slots: usize, room: impl Fn(usize) -> usize) {
        let to_reach = |level: usize, queue: usize| level.saturating_sub(self.parts[queue].in_use()).min(room(queue));
        let cost = |level| offers.iter().map(|offer| to_reach(level, offer.queue)).sum::<usize>();
        let (mut level, mut too_high) = (0, self.total + 1);
        while level + 1 < too_high {
            let middle = level.midpoint(too_high);
            (level, too_high) = if cost(middle) <= slots { (middle, too_high) } else { (level, middle) };
        }
        let mut left = slots - cost(level);
        for offer in offers {
            offer.spare = to_reach(level + left.min(1), offer.queue);
            offer.want = offer.spare;
            left -= offer.spare - to_reach(level, offer.queue);
        }
    }

    /// The first quick part that runs nothing borrows the shares of the others, as far as it has room. Installations lend to each
    /// other only if they are near, and then one borrows at a time, or the slots would never come together.
    fn pool_quick_shares(&self, offers: &mut Vec<Offer>, bids: &[Bid], room: impl Fn(usize) -> usize) {
        let is_idle = |offer: &Offer| bids[offer.queue].is_quick && self.parts[offer.queue].in_use() == 0;
        let Some(first) = offers.iter().position(is_idle) else { return };
        let mut borrower = offers[first];
        let is_same_seat = |part: usize| part / self.most_by_queue.len() == borrower.queue / self.most_by_queue.len();
        let is_near = |part: usize| self.parts[part].turn != Turn::Apart;
        let is_partner = |part| is_same_seat(part) || is_near(part) && is_near(borrower.queue);
        let is_in_the_way =
            |part: usize| self.parts[part].turn == Turn::Borrows && bids[part].freed == 0 && !is_same_seat(part);
        if is_near(borrower.queue) && (0..self.parts.len()).any(is_in_the_way) {
            return offers.retain(|offer| !(is_idle(offer) && is_near(offer.queue)));
        }

        let mut spare = borrower.spare;
        offers.retain(|offer| {
            let is_lender = offer.queue != borrower.queue && is_partner(offer.queue) && is_idle(offer);
            let lends = is_lender && spare + offer.spare <= room(borrower.queue);
            spare += if lends { offer.spare } else { 0 };
            !lends
        });
        (borrower.want, borrower.spare, borrower.is_borrowed) = (spare, spare, true);
        offers[first] = borrower;
    }

    /// Takes up to `most` slots of an offer. The call's reports are recorded first, so their slots serve its claim too.
    fn reserve(&mut self, offer: Offer, most: usize, bids: &[Bid]) -> Reservation {
        let (queue, want, spare) = (offer.queue, offer.want.min(most), offer.spare.min(most));
        let reused = want.min(bids.iter().map(|bid| bid.freed).sum());
        self.reservations += 1;
        self.parts[queue].held += want;
        self.parts[queue].reserved += want;
        self.parts[queue].reused += reused;
        if want > spare {
            self.parts[queue].had_headroom_at = self.reservations;
        }
        Reservation { queue, want, spare, reused }
    }

    /// Ends a reservation, of which the jobs that were claimed keep their slots. Returns how many of them may start, which is
    /// fewer only if the slots have gone to other installations meanwhile.
    fn keep(&mut self, reservation: Reservation, jobs: usize) -> usize {
        let Reservation { queue: own, want, reused, .. } = reservation;
        let queues = self.most_by_queue.len();
        let taken = |place: usize| {
            let part = &self.parts[place];
            let is_promised = place / queues != own / queues && part.presence != Presence::Absent;
            part.in_use() - if is_promised { 0 } else { part.reserved }
        };
        let in_all = self.total.saturating_sub((0..self.parts.len()).map(taken).sum());
        let in_queue = self.most(own).saturating_sub(self.siblings(own).map(taken).sum());

        let part = &mut self.parts[own];
        (part.held, part.reserved, part.reused) = (part.held - want + jobs, part.reserved - want, part.reused - reused);
        jobs.min(in_all).min(in_queue)
    }

    fn note_end(&mut self, queue: usize) {
        self.parts[queue].ended += 1;
    }

    /// Frees the slot of a job that has ended and is reported.
    fn release(&mut self, queue: usize) {
        self.parts[queue].ended -= 1;
        self.parts[queue].held -= 1;
    }

    /// Counts a stretch of time in which no queue's slots changed.
    ///
    /// Leads are measured from the waiting queue that has had the least, and are never negative. So a queue that rests
    /// earns no credit, and one that waits alone runs up no debt.
    pub(super) fn count_time(&mut self, elapsed: Duration) {
        for part in &mut self.parts {
            let slot_time = elapsed.saturating_mul(u32::try_from(part.counted()).unwrap_or(u32::MAX));
            part.lead = part.lead.saturating_add(slot_time);
        }
        let waiting = || (0..self.parts.len()).filter(|&part| self.bids[part].wants_slots);
        // A queue that may not have an even share falls behind for good, so it is no measure.
        let even_share = self.total.div_ceil(waiting().count().max(1));
        let least = waiting()
            .filter(|&part| self.most(part) >= even_share)
            .map(|part| self.parts[part].lead)
            .min()
            .unwrap_or(Duration::MAX);
        for part in &mut self.parts {
            part.lead = part.lead.saturating_sub(least);
        }
    }
}

impl Part {
    fn in_use(&self) -> usize {
        self.held - self.ended
    }

    /// The slots that are not free for others.
    fn counted(&self) -> usize {
        match self.presence {
            Presence::Prompt => self.held,
            Presence::Slow { .. } => self.in_use(),
            Presence::Absent => self.in_use() - self.reserved,
        }
    }

    fn may_reserve(&self, total: usize) -> usize {
        match self.presence {
            Presence::Prompt => usize::MAX,
            Presence::Slow { most_reserved } => most_reserved.clamp(1, total.div_ceil(4)).saturating_sub(self.reserved),
            Presence::Absent => 0,
        }
    }
}

impl Offer {
    fn empty(queue: usize) -> Self {
        Self { queue, want: 0, spare: 0, is_borrowed: false }
    }
}
