use std::ops::Range;

use fastrand::Rng;

use super::*;

const TICK: Duration = Duration::from_millis(1);

/// A worker whose claims take no time. Each queue has jobs of one length, in ticks.
struct Simulation {
    slots: Slots,
    lengths: Vec<u32>,
    /// Each job's queue, and the ticks that it has left.
    running: Vec<(usize, u32)>,
}

impl Simulation {
    fn new(slots: usize, headroom: usize, lengths: &[u32]) -> Self {
        let slots = seated(slots, headroom, lengths.iter().map(|_| None));
        Self { slots, lengths: lengths.to_vec(), running: Vec::new() }
    }

    /// Gives the `busy` queues jobs without end. Returns each queue's slot time, and the fewest jobs that it ran at once.
    fn run(&mut self, ticks: u32, busy: Range<usize>) -> (Vec<f64>, Vec<usize>) {
        let queues = self.lengths.len();
        let bid = |wants| Bid { wants_slots: wants, wants_headroom: wants, has_ungrouped_jobs: true, ..Bid::default() };
        let bids: Vec<_> = (0..queues).map(|queue| bid(busy.contains(&queue))).collect();
        let (mut time, mut fewest) = (vec![0.0; queues], vec![usize::MAX; queues]);
        for _ in 0..ticks {
            while let Some(&offer) = self.slots.offers(&bids).first() {
                let reservation = self.slots.reserve(offer, usize::MAX, &bids);
                self.slots.keep(reservation, offer.want);
                self.running.extend(std::iter::repeat_n((offer.queue, self.lengths[offer.queue]), offer.want));
            }
            assert_eq!(self.running.len(), self.slots.total, "slots are left unused");
            self.slots.bids.clone_from(&bids);
            self.slots.count_time(TICK);
            for (queue, part) in self.slots.parts.iter().enumerate() {
                time[queue] += part.held as f64;
                fewest[queue] = fewest[queue].min(part.held);
            }
            self.running.retain_mut(|(queue, left)| {
                *left -= 1;
                if *left == 0 {
                    self.slots.note_end(*queue);
                    self.slots.release(*queue);
                }
                *left > 0
            });
        }
        (time, fewest)
    }
}

fn seated(total: usize, headroom: usize, most_by_queue: impl Iterator<Item = Option<usize>>) -> Slots {
    let mut slots = Slots::new(total, headroom, most_by_queue);
    slots.add_seat();
    slots
}

fn lengths(rng: &mut Rng, queues: usize) -> Vec<u32> {
    (0..queues).map(|_| [1, 2, 7, 30][rng.usize(..4)]).collect()
}

#[track_caller]
fn assert_even(time: &[f64], within: f64, seed: u64) {
    let (least, most) = time.iter().fold((f64::MAX, 0.0_f64), |(least, most), &t| (least.min(t), most.max(t)));
    assert!(most - least <= within, "seed {seed}: {time:?}");
}

#[test]
fn queues_get_equal_time_whatever_the_length_of_their_jobs() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let (slots, queues) = (rng.usize(1..=12), rng.usize(2..=5));
        let (time, _) = Simulation::new(slots, 0, &lengths(rng, queues)).run(2000, 0..queues);
        assert_even(&time, 60.0, seed);
    }
}

#[test]
fn short_jobs_never_lose_their_slots_to_long_ones() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let queues = rng.usize(2..=4);
        let slots = rng.usize(queues..=20);
        let (_, fewest) = Simulation::new(slots, usize::from(slots >= 8), &lengths(rng, queues)).run(300, 0..queues);
        assert!(fewest.iter().all(|&jobs| jobs >= slots / queues), "seed {seed}: {fewest:?} of {slots}");
    }
}

#[test]
fn running_alone_leaves_no_debt_and_resting_earns_no_credit() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let mut simulation = Simulation::new([1, 3, 5][rng.usize(..3)], 0, &lengths(rng, 2));
        simulation.run(900, 0..1);
        // Until the jobs that began alone have ended.
        simulation.run(30, 0..2);
        assert_even(&simulation.run(600, 0..2).0, 60.0, seed);
    }
}

#[test]
fn queues_take_turns_at_the_headroom_but_one_without_a_slot_comes_first() {
    let mut slots = seated(9, 1, [None; 3].into_iter());
    let eager = Bid { wants_slots: true, wants_headroom: true, ..Bid::default() };
    let mut claim = |bids: &[Bid]| {
        let offer = slots.offers(bids)[0];
        let reservation = slots.reserve(offer, usize::MAX, bids);
        slots.keep(reservation, offer.spare);
        (offer.queue, offer.want, offer.spare)
    };
    let floods = [eager, eager, Bid::default()];
    let claims: Vec<_> = (0..5).map(|_| claim(&floods)).collect();
    assert_eq!(claims, [(0, 5, 4), (1, 5, 4), (0, 1, 0), (1, 1, 0), (0, 1, 0)]);
    assert_eq!([claim(&[eager; 3]), claim(&[eager; 3])], [(2, 1, 0); 2]);
}

#[test]
fn a_call_that_reuses_the_slots_of_its_reports_leaves_the_rest_to_another() {
    let mut slots = seated(8, 0, [None].into_iter());
    let bids = |freed| [Bid { wants_slots: true, freed, ..Bid::default() }];
    let first = slots.reserve(slots.offers(&bids(0))[0], 4, &bids(0));
    slots.keep(first, 4);
    (0..4).for_each(|_| slots.note_end(0));
    let _in_flight = slots.reserve(slots.offers(&bids(4))[0], 4, &bids(4));
    assert_eq!(slots.offers(&bids(0))[0].want, 4);
}

#[test]
fn offers_keep_to_the_slots_the_headroom_and_each_queues_most() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let total = rng.usize(1..=40);
        let headroom = rng.usize(..=total.min(4));
        let most: Vec<_> = (0..rng.usize(1..=4)).map(|_| rng.bool().then(|| rng.usize(1..=total))).collect();
        let mut slots = seated(total, headroom, most.iter().copied());
        let mut running = vec![0; most.len()];
        for _ in 0..50 {
            let bids: Vec<_> = (running.iter())
                .map(|&jobs| Bid {
                    wants_slots: rng.bool(),
                    wants_headroom: rng.bool(),
                    has_ungrouped_jobs: rng.bool(),
                    is_quick: rng.bool(),
                    freed: rng.usize(..=jobs),
                })
                .collect();
            for (queue, bid) in bids.iter().enumerate() {
                running[queue] -= bid.freed;
                (0..bid.freed).for_each(|_| slots.note_end(queue));
            }
            let (offers, free) = (slots.offers(&bids), total - running.iter().sum::<usize>());
            let room = |queue: usize| most[queue].unwrap_or(total) - running[queue];
            let wanted: usize = (0..bids.len()).filter(|&queue| bids[queue].wants_slots).map(room).sum();
            let spare: usize = offers.iter().map(|offer| offer.spare).sum();
            assert_eq!(spare, wanted.min(free.saturating_sub(headroom)), "seed {seed}");
            assert!(offers.iter().map(|offer| offer.want).sum::<usize>() <= free, "seed {seed}");
            assert!(offers.iter().all(|offer| offer.want <= room(offer.queue)), "seed {seed}");

            let reservation = offers.first().map(|&offer| slots.reserve(offer, rng.usize(1..=total), &bids));
            assert!(slots.free() <= free, "seed {seed}: a slot is free before its report is recorded");
            for (queue, bid) in bids.iter().enumerate() {
                (0..bid.freed).for_each(|_| slots.release(queue));
            }
            if let Some(reservation) = reservation {
                let jobs = rng.usize(..=reservation.want);
                running[reservation.queue] += jobs;
                assert_eq!(slots.keep(reservation, jobs), jobs, "seed {seed}");
            }
            assert_eq!(slots.free(), total - running.iter().sum::<usize>(), "seed {seed}");
        }
    }
}

#[test]
fn quick_queues_take_turns_at_all_their_slots_and_leave_a_slow_one_its_own() {
    let mut slots = seated(12, 0, [None; 4].into_iter());
    let bids = [true, true, true, false].map(|is_quick| Bid { wants_slots: true, is_quick, ..Bid::default() });
    for turn in 0..6 {
        let offers = slots.offers(&bids);
        let mut wants: Vec<_> = offers.iter().map(|offer| (offer.queue, offer.want)).collect();
        wants.sort_unstable();
        assert_eq!(wants, [(turn % 3, 9), (3, 3)]);

        let reservations: Vec<_> = offers.into_iter().map(|offer| slots.reserve(offer, usize::MAX, &bids)).collect();
        slots.bids = bids.to_vec();
        slots.count_time(TICK);
        reservations.into_iter().for_each(|reservation| assert_eq!(slots.keep(reservation, 0), 0));
    }
}

#[test]
fn installations_never_run_more_than_the_slots_or_a_queues_most_however_they_answer() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let (total, seats) = (rng.usize(1..=12), rng.usize(2..=4));
        let most = rng.bool().then(|| rng.usize(1..=total));
        let mut slots = Slots::new(total, 0, [most].into_iter());
        (0..seats).for_each(|number| assert_eq!(slots.add_seat(), number));
        let bids = [Bid { wants_slots: true, ..Bid::default() }];
        let (mut running, mut ended) = (vec![0; seats], vec![0; seats]);
        let mut in_flight: Vec<Vec<Reservation>> = (0..seats).map(|_| Vec::new()).collect();
        for _ in 0..200 {
            let number = rng.usize(..seats);
            let mut seat = slots.seat(number);
            match rng.u8(..5) {
                0 => {
                    let presences = [Presence::Prompt, Presence::Slow { most_reserved: 2 }, Presence::Absent];
                    seat.post(presences[rng.usize(..3)], Turn::Waits, bids.into_iter());
                }
                1 => {
                    in_flight[number].extend(seat.offers(&bids).first().map(|&offer| seat.reserve(offer, total, &bids)))
                }
                2 => {
                    let Some(reservation) = in_flight[number].pop() else { continue };
                    let jobs = reservation.want;
                    let started = seat.keep(reservation, jobs);
                    (started..jobs).for_each(|_| seat.note_end(0));
                    running[number] += started;
                    ended[number] += jobs - started;
                }
                3 if running[number] > 0 => {
                    seat.note_end(0);
                    running[number] -= 1;
                    ended[number] += 1;
                }
                _ => (0..std::mem::take(&mut ended[number])).for_each(|_| seat.release(0)),
            }
            assert!(running.iter().sum::<usize>() <= most.unwrap_or(total), "seed {seed}");
        }
    }
}
