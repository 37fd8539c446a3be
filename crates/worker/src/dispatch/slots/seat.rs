//! One installation's view of the slots, in which its queues have their own numbers.

use super::{Bid, Offer, Part, Reservation, Slots};

/// How an installation's database answers, which decides what it may hold of slots that run no handler.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::dispatch) enum Presence {
    #[default]
    Prompt,
    /// Its jobs free their slots as they end, and its claims tie up at most so many, and at most a quarter.
    Slow { most_reserved: usize },
    /// It holds only the slots of its running handlers, and gets no more.
    Absent,
}

/// Where an installation stands in the turns that quick queues take at each other's slots.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::dispatch) enum Turn {
    /// Its database is too far away for others to wait for.
    #[default]
    Apart,
    Waits,
    /// It will give the slots back in a moment.
    Borrows,
}

pub(in crate::dispatch) struct Seat<'a> {
    slots: &'a mut Slots,
    number: usize,
    /// The place of its first queue among the parts.
    first: usize,
}

impl Slots {
    pub(in crate::dispatch) fn add_seat(&mut self) -> usize {
        self.vacant.pop().unwrap_or_else(|| {
            let (parts, queues) = (self.parts.len(), self.most_by_queue.len());
            self.parts.resize(parts + queues, Part::default());
            self.bids.resize(parts + queues, Bid::default());
            parts / queues
        })
    }

    pub(in crate::dispatch) fn seat(&mut self, number: usize) -> Seat<'_> {
        Seat { first: number * self.most_by_queue.len(), number, slots: self }
    }
}

impl Seat<'_> {
    /// Replaces its bids, of which those that are left out want nothing.
    pub(in crate::dispatch) fn post(&mut self, presence: Presence, turn: Turn, mut bids: impl Iterator<Item = Bid>) {
        for part in self.parts() {
            (self.slots.parts[part].presence, self.slots.parts[part].turn) = (presence, turn);
            self.slots.bids[part] = bids.next().filter(|_| presence != Presence::Absent).unwrap_or_default();
        }
    }

    pub(in crate::dispatch) fn free(&self) -> usize {
        self.slots.free()
    }

    pub(in crate::dispatch) fn is_wanted_by_others(&self) -> bool {
        self.slots.bids.iter().enumerate().any(|(part, bid)| bid.wants_slots && !self.parts().contains(&part))
    }

    pub(in crate::dispatch) fn holds_nothing(&self) -> bool {
        self.slots.parts[self.parts()].iter().all(|part| part.held == 0)
    }

    /// Its share of the free slots, if these were its bids.
    pub(in crate::dispatch) fn offers(&self, own_bids: &[Bid]) -> Vec<Offer> {
        let mut bids = self.slots.bids.clone();
        let is_prompt = self.slots.parts[self.first].presence == Presence::Prompt;
        for (part, &bid) in self.parts().zip(own_bids) {
            // Only a prompt one still holds the slots that its reports free.
            bids[part] = Bid { freed: if is_prompt { bid.freed } else { 0 }, ..bid };
        }
        let own = self.slots.offers(&bids).into_iter().filter(|offer| self.parts().contains(&offer.queue));
        own.map(|offer| Offer { queue: offer.queue - self.first, ..offer }).collect()
    }

    pub(in crate::dispatch) fn reserve(&mut self, offer: Offer, most: usize, bids: &[Bid]) -> Reservation {
        let reservation = self.slots.reserve(Offer { queue: self.first + offer.queue, ..offer }, most, bids);
        Reservation { queue: offer.queue, ..reservation }
    }

    pub(in crate::dispatch) fn keep(&mut self, reservation: Reservation, jobs: usize) -> usize {
        self.slots.keep(Reservation { queue: self.first + reservation.queue, ..reservation }, jobs)
    }

    pub(in crate::dispatch) fn note_end(&mut self, queue: usize) {
        self.slots.note_end(self.first + queue);
    }

    pub(in crate::dispatch) fn release(&mut self, queue: usize) {
        self.slots.release(self.first + queue);
    }

    pub(in crate::dispatch) fn vacate(self) {
        let parts = self.parts();
        self.slots.parts[parts.clone()].fill(Part::default());
        self.slots.bids[parts].fill(Bid::default());
        self.slots.vacant.push(self.number);
    }

    fn parts(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.slots.most_by_queue.len()
    }
}
