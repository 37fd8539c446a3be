//! Chooses the next operation, mostly one that has something to act on.

mod controls;
mod resources;

use std::time::Duration;

pub(crate) use controls::{controlled, crowded, scarce};
use evenkeel_core::engine::Ending;
use evenkeel_tests::DAY;
use fastrand::Rng;
pub(crate) use resources::with_resources;

use crate::model::{
    operation::{
        Ask, Control, KINDS, NO_GROUP, Name, NewJob, Operation, QUEUES, Report, Scope, Setting, Terms, UNLIMITED,
    },
    reference::{Holder, Lease, Model, State},
};

/// With keys that are prefixes of others, and keys that differ only in case.
const GROUPS: [Name; 8] = [NO_GROUP, "A", "a", "a\u{1}", "ab", "b", "z", "é"];
const KIND_SETS: [&[Name]; 4] = [&KINDS, &KINDS, &["mail"], &["scan"]];

/// Uses no control but the limits of groups. `mishaps` weighs the operations that take jobs away from their claimers.
pub(crate) fn plain(rng: &mut Rng, model: &Model, mishaps: u32) -> Operation {
    let present: Vec<_> = (0..model.workers.len()).filter(|&it| model.workers[it].lease != Lease::Gone).collect();
    if present.len() < 2 {
        return join(rng);
    }
    let worker = if rng.u8(..12) == 0 { rng.usize(..model.workers.len()) } else { pick(rng, present) };
    let any_job = rng.i64(1..=model.last_id + 1);
    let some_jobs = |rng: &mut Rng, is_wanted: fn(&State) -> bool| -> Vec<i64> {
        model.jobs.iter().filter(|(_, job)| is_wanted(&job.state) && rng.bool()).map(|(&id, _)| id).collect()
    };
    let likely_job = |rng: &mut Rng, is_wanted| {
        let jobs = some_jobs(rng, is_wanted);
        rng.choice(jobs).filter(|_| rng.u8(..3) > 0).unwrap_or(any_job)
    };

    match rng.u32(..100 + 4 * mishaps) {
        0..16 => Operation::Enqueue((0..rng.usize(1..12)).map(|_| new_job(rng)).collect()),
        16..56 => exchange(rng, model, worker),
        56..62 => {
            let kinds = if rng.bool() { &[] } else { pick(rng, KIND_SETS) };
            Operation::Fetch(ask(rng, kinds))
        }
        62..70 => {
            let claims = model.claims.iter().filter(|it| it.2 == Holder::Fetch);
            let claims: Vec<_> = claims.filter(|it| model.holds(it.0, it.1) || rng.u8(..10) == 0).collect();
            rng.choice(claims).map_or(Operation::Renew(worker), |it| Operation::FinishFetched(report(rng, it.0, it.1)))
        }
        70..76 => Operation::Tend { worker, rescue: rng.u8(..4) > 0 },
        76..80 => Operation::Cancel(likely_job(rng, |state| matches!(state, State::Running(_)))),
        80..83 => Operation::Retry(likely_job(rng, |state| matches!(state, State::Finished { .. }))),
        83..91 => Operation::Control(limit_change(rng)),
        91..95 => Operation::FallDue(some_jobs(rng, |state| matches!(state, State::Scheduled { .. }))),
        95..97 => Operation::Age {
            jobs: some_jobs(rng, |state| matches!(state, State::Finished { .. })),
            days: pick(rng, [2, 29, 31]),
        },
        97 => Operation::Purge,
        98 => Operation::Renew(worker),
        99 => join(rng),
        _ => match rng.u8(..7) {
            0 | 1 => Operation::ExpireWorker(worker),
            2 | 3 => Operation::ExpireFetched(some_jobs(rng, |state| matches!(state, State::Running(_)))),
            4 => Operation::Leave(worker),
            // The last of these calls may not have arrived yet.
            _ => {
                let next = model.workers[worker].last_call + 1;
                Operation::Abandon { worker, calls: (0..2).map(|_| (next - rng.i64(0..4)).max(1)).collect() }
            }
        },
    }
}

fn join(rng: &mut Rng) -> Operation {
    Operation::Join { kinds: pick(rng, KIND_SETS), group_slots: None }
}

fn limit_change(rng: &mut Rng) -> Control {
    let (queue, concurrency) = (queue(rng), limit(rng));
    let scope = match rng.u8(..4) {
        0 => {
            return Control::Declare { queue, terms: vec![(Scope::Groups, Terms { concurrency, ..Terms::default() })] };
        }
        1 => Scope::Groups,
        _ => Scope::Group(group(rng)),
    };
    Control::Set { queue, scope, setting: Setting::Concurrency(concurrency) }
}

fn limit(rng: &mut Rng) -> Option<u32> {
    pick(rng, [None, Some(0), Some(1), Some(1), Some(2), Some(3), Some(5), Some(UNLIMITED)])
}

fn group(rng: &mut Rng) -> Name {
    GROUPS[rng.usize(1..GROUPS.len())]
}

/// Reports some running jobs, with a few claims that have ended: stale reports and repeated ones.
fn exchange(rng: &mut Rng, model: &Model, worker: usize) -> Operation {
    let mut reports = Vec::new();
    for &(job, claim, holder) in &model.claims {
        let runs_again = model.jobs.get(&job).is_some_and(|job| matches!(job.state, State::Running(_)));
        let one_in = match holder {
            Holder::Worker { worker: holder, .. } if model.holds(job, claim) && holder == worker => 2,
            _ if model.holds(job, claim) => continue,
            _ if runs_again => 10,
            _ => 200,
        };
        if rng.u8(..one_in) == 0 {
            reports.push(report(rng, job, claim));
        }
    }
    let mut ask = ask(rng, model.workers[worker].kinds);
    if rng.u8(..8) == 0 {
        ask.spare = rng.usize(..ask.want);
    }
    let call = model.workers[worker].last_call + 1;
    Operation::Exchange { worker, call, reports, ask: Some(ask).filter(|_| rng.u8(..10) > 0) }
}

fn ask(rng: &mut Rng, kinds: &'static [Name]) -> Ask {
    let want = pick(rng, [1, 1, 1, 1, 2, 2, 2, 3, 3, 5, 9, 20]);
    Ask { queue: queue(rng), kinds, want, spare: want }
}

fn report(rng: &mut Rng, job: i64, claim: i64) -> Report {
    let error = format!("error of claim {claim}");
    let ending = match rng.u8(..12) {
        0..4 => Ending::Succeeded { output: Some(claim.to_string()) },
        4..8 => {
            Ending::Failed { error, delay: pick(rng, [None, Some(DAY), Some(Duration::ZERO), Some(Duration::ZERO)]) }
        }
        8 => Ending::GaveUp { error },
        9 | 10 => Ending::Snoozed { delay: pick(rng, [Duration::ZERO, DAY]) },
        _ => Ending::Interrupted,
    };
    Report { job, claim, ending, ran: pick(rng, [0, 0, 0, 0, 0, 0, 1, 2, 3, 7]) }
}

fn new_job(rng: &mut Rng) -> NewJob {
    NewJob {
        queue: queue(rng),
        kind: pick(rng, KINDS),
        group: pick(rng, GROUPS),
        sequence: None,
        priority: pick(rng, [0, 0, 0, 1, -1, i16::MAX, i16::MIN]),
        is_delayed: rng.u8(..8) == 0,
        max_attempts: pick(rng, [None, None, None, Some(1), Some(3)]),
        uses: Vec::new(),
    }
}

fn queue(rng: &mut Rng) -> Name {
    QUEUES[usize::from(rng.u8(..6) == 0)]
}

fn pick<T>(rng: &mut Rng, choices: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> T {
    rng.choice(choices).unwrap()
}
