//! Which faults a seed brings, and when. Every seed brings every sort.

use std::{ops::Range, time::Duration};

use fastrand::Rng;

use crate::chaos::protocol::LEASE;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fault {
    Kill,
    Terminate,
    ShortFreeze,
    LongFreeze,
    ShortSilence,
    LongSilence,
    Sever,
    /// Each of these three catches the next request that contains the text.
    LostReply(&'static str),
    LateReply(&'static str),
    LateRequest(&'static str),
    DatabaseCrash,
}

pub(crate) struct Step {
    pub(crate) after: Duration,
    pub(crate) fault: Fault,
    pub(crate) lasts: Duration,
}

/// Each list of steps is followed in order, side by side with the others.
pub(crate) struct Schedule {
    pub(crate) workers: Vec<Vec<Step>>,
    pub(crate) database: Vec<Step>,
}

/// How often each fault comes, and how long it lasts in hundredths of a lease. A worker gives up on a
/// call after 50, and stops its handlers after 80 at most.
const DECK: [(usize, Fault, Range<u32>); 14] = [
    (2, Fault::Kill, 0..20),
    (2, Fault::Terminate, 0..10),
    (2, Fault::ShortFreeze, 5..55),
    (1, Fault::LongFreeze, 115..160),
    (2, Fault::ShortSilence, 5..95),
    (3, Fault::LongSilence, 115..160),
    (1, Fault::Sever, 0..1),
    (3, Fault::LostReply("._exchange("), 0..1),
    (1, Fault::LostReply("._renew_lease("), 0..1),
    (1, Fault::LostReply("._run_upkeep("), 0..1),
    (1, Fault::LateReply("._exchange("), 20..70),
    (2, Fault::LateRequest("._exchange("), 55..90),
    (3, Fault::LateRequest("._exchange("), 5..55),
    (1, Fault::LateRequest("._renew_lease("), 30..110),
];

impl Schedule {
    pub(crate) fn new(rng: &mut Rng, workers: usize) -> Self {
        let mut deck = Vec::new();
        for (times, fault, lasts) in DECK {
            deck.extend((0..times).map(|_| step(rng, 5..45, fault, lasts.clone())));
        }
        rng.shuffle(&mut deck);
        let mut workers: Vec<Vec<Step>> = (0..workers).map(|_| Vec::new()).collect();
        for step in deck {
            let length = |steps: &[Step]| steps.iter().map(|step| step.after + step.lasts).sum::<Duration>();
            workers.iter_mut().min_by_key(|steps| length(steps)).unwrap().push(step);
        }
        let database = [0..10, 0..130].map(|lasts| step(rng, 120..260, Fault::DatabaseCrash, lasts)).into();
        Self { workers, database }
    }
}

fn step(rng: &mut Rng, after: Range<u32>, fault: Fault, lasts: Range<u32>) -> Step {
    Step { after: LEASE * rng.u32(after) / 100, fault, lasts: LEASE * rng.u32(lasts) / 100 }
}
