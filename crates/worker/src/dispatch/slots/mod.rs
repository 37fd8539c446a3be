//! A worker's slots, and how its queues share them.
//!
//! A slot is held from the call that claims a job until the call that reports it, so no claimed job waits.
//!
//! Free slots go to the queue that uses the fewest, and among equals to the one that has had the least slot time. So
//! queues that want slots get equal time, and get it at every moment. By time alone, a queue of long jobs that had
//! fallen behind would get all slots at once, and every other queue would wait for those jobs. Only queues whose jobs
//! are over sooner than a call take turns at each other's slots, since a call for each one's few would cost more.

#[cfg(test)]
mod tests;

use std::time::Duration;

pub(super) struct Slots {
    total: usize,
    headroom: usize,
    parts: Vec<Part>,
    /// Slots that two queues hold, or one holds twice: for a report, and for the claim of the same call.
    held_twice: usize,
    reservations: u64,
}

/// One queue's part.
#[derive(Default)]
struct Part {
    most: usize,
    /// By jobs that are not known to be reported, and by claims in flight.
    held: usize,
    /// Those of the jobs that have ended.
    ended: usize,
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
        let parts = most_by_queue.map(|most| Part { most: most.unwrap_or(usize::MAX), ..Part::default() });
        Self { total, headroom, parts: parts.collect(), held_twice: 0, reservations: 0 }
    }

    pub(super) fn free(&self) -> usize {
        self.total + self.held_twice - self.parts.iter().map(|part| part.held).sum::<usize>()
    }

    pub(super) fn are_all_free(&self) -> bool {
        self.free() == self.total
    }

    /// Shares out the free slots, given a bid for each queue. The offers come in their order of precedence, and each
    /// leaves the others' slots alone.
    pub(super) fn offers(&self, bids: &[Bid]) -> Vec<Offer> {
        let free = self.free() + bids.iter().map(|bid| bid.freed).sum::<usize>();
        let room = |queue: usize| {
            self.parts[queue].most.saturating_add(bids[queue].freed).saturating_sub(self.parts[queue].held)
        };
        let bidders = (0..bids.len()).filter(|&queue| bids[queue].wants_slots && room(queue) > 0);
        let mut offers: Vec<_> = bidders.map(|queue| Offer { queue, want: 0, spare: 0 }).collect();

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

    /// The first quick queue that runs nothing borrows the shares of the others, as far as it has room.
    fn pool_quick_shares(&self, offers: &mut Vec<Offer>, bids: &[Bid], room: impl Fn(usize) -> usize) {
        let is_idle = |offer: &Offer| bids[offer.queue].is_quick && self.parts[offer.queue].in_use() == 0;
        let Some(first) = offers.iter().position(is_idle) else { return };
        let mut borrower = offers[first];
        offers.retain(|offer| {
            let lends =
                offer.queue != borrower.queue && is_idle(offer) && borrower.spare + offer.spare <= room(borrower.queue);
            borrower.spare += if lends { offer.spare } else { 0 };
            !lends
        });
        offers[first] = Offer { want: borrower.spare, ..borrower };
    }

    /// Takes up to `most` slots of an offer. The call's reports are recorded first, so their slots serve its claim too.
    pub(super) fn reserve(&mut self, offer: Offer, most: usize, bids: &[Bid]) -> Reservation {
        let (queue, want, spare) = (offer.queue, offer.want.min(most), offer.spare.min(most));
        let reused = want.min(bids.iter().map(|bid| bid.freed).sum());
        self.held_twice += reused;
        self.reservations += 1;
        self.parts[queue].held += want;
        if want > spare {
            self.parts[queue].had_headroom_at = self.reservations;
        }
        Reservation { queue, want, spare, reused }
    }

    /// Ends a reservation, of which the jobs that were claimed keep their slots.
    pub(super) fn keep(&mut self, reservation: Reservation, jobs: usize) {
        self.held_twice -= reservation.reused;
        self.parts[reservation.queue].held -= reservation.want - jobs;
    }

    pub(super) fn note_end(&mut self, queue: usize) {
        self.parts[queue].ended += 1;
    }

    /// Frees the slot of a job that has ended and is reported.
    pub(super) fn release(&mut self, queue: usize) {
        self.parts[queue].ended -= 1;
        self.parts[queue].held -= 1;
    }

    /// Counts a stretch of time in which no queue's slots changed.
    ///
    /// Leads are measured from the waiting queue that has had the least, and are never negative. So a queue that rests
    /// earns no credit, and one that waits alone runs up no debt.
    pub(super) fn count_time(&mut self, elapsed: Duration, is_waiting: impl Fn(usize) -> bool) {
        for part in &mut self.parts {
            let slot_time = elapsed.saturating_mul(u32::try_from(part.held).unwrap_or(u32::MAX));
            part.lead = part.lead.saturating_add(slot_time);
        }
        let waiting = || self.parts.iter().enumerate().filter(|&(queue, _)| is_waiting(queue)).map(|(_, part)| part);
        // A queue that may not have an even share falls behind for good, so it is no measure.
        let even_share = self.total.div_ceil(waiting().count().max(1));
        let least =
            waiting().filter(|part| part.most >= even_share).map(|part| part.lead).min().unwrap_or(Duration::MAX);
        for part in &mut self.parts {
            part.lead = part.lead.saturating_sub(least);
        }
    }
}

impl Part {
    fn in_use(&self) -> usize {
        self.held - self.ended
    }
}
