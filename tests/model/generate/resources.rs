//! A mix of operations in which most jobs use resources.

use evenkeel_core::engine::Ending;
use evenkeel_tests::DAY;
use fastrand::Rng;

use super::{controlled, controls::rate, pick, plain};
use crate::model::{
    operation::{Control, KINDS, Name, Operation, QUEUES, RESOURCES, Rate, Report, Scope, Setting, Use},
    reference::{Lease, Model},
};

/// Two of them are also the keys of groups, whose tiers they have.
const KEYS: [Name; 3] = ["*", "a", "ab"];

/// The first resource begins with a limit, the second with a rate, and the third never has either.
pub(crate) fn with_resources(rng: &mut Rng, model: &Model) -> Operation {
    let set = |queue, setting| Operation::Control(Control::Set { queue, scope: Scope::Groups, setting });
    match model.steps {
        0 => return set(RESOURCES[0], Setting::Concurrency(Some(4))),
        1 => return set(RESOURCES[1], Setting::Rate(Some(Rate { claims: 12, burst: 6 }))),
        _ => {}
    }
    let mut operation = match rng.u8(..100) {
        0..10 => return Operation::Control(change(rng)),
        10..13 => return Operation::Control(Control::Pass { days: rng.u32(1..4) }),
        13..23 => return drain(model),
        23..50 => controlled(rng, model),
        _ => plain(rng, model, 1),
    };
    match &mut operation {
        Operation::Enqueue(jobs) => {
            // Jobs often share their keys, so that flows have more than one.
            let usual = uses(rng);
            for job in jobs {
                job.queue = pick(rng, QUEUES);
                job.uses = if rng.bool() { usual.clone() } else { uses(rng) };
                job.uses.iter_mut().for_each(|used| used.cost = pick(rng, [1, 1, 1, 1, 2, 2, 3, 5]));
            }
        }
        Operation::Exchange { reports, .. } => reports.iter_mut().for_each(|report| snooze_keys(rng, model, report)),
        Operation::FinishFetched(report) => snooze_keys(rng, model, report),
        _ => {}
    }
    operation
}

fn snooze_keys(rng: &mut Rng, model: &Model, report: &mut Report) {
    let first = model.jobs.get(&report.job).and_then(|job| job.spec.uses.first());
    if let Some(used) = first.filter(|used| used.resource != RESOURCES[2] && rng.u8(..10) == 0) {
        report.ending = Ending::SnoozedResource { resource: used.resource.to_owned(), delay: DAY * rng.u32(..3) };
    }
}

fn drain(model: &Model) -> Operation {
    let found = model.workers.iter().position(|it| it.lease == Lease::Held && it.serves_all());
    found.map_or(Operation::Join { kinds: &KINDS, group_slots: None }, |worker| Operation::Drain {
        worker,
        call: model.workers[worker].last_call + 2,
    })
}

fn uses(rng: &mut Rng) -> Vec<Use> {
    let all = RESOURCES.into_iter().flat_map(|resource| KEYS.map(|key| Use { resource, key, cost: 1 }));
    all.filter(|_| rng.u8(..6) == 0).collect()
}

fn change(rng: &mut Rng) -> Control {
    let (queue, key) = (RESOURCES[rng.usize(..2)], pick(rng, KEYS));
    let keys = pick(rng, [Scope::Groups, Scope::Tier("pro"), Scope::Group(key), Scope::Group(key)]);
    let (scope, setting) = match rng.u8(..16) {
        0 => return Control::Snooze { queue, group: key, days: rng.u32(..4) },
        1 => return Control::Assign { groups: vec![key], tier: rng.bool().then_some("pro") },
        2..4 => (Scope::Queue, Setting::Paused(rng.u8(..4) == 0)),
        4..8 => (Scope::Group(key), Setting::Paused(rng.u8(..3) == 0)),
        8..11 => (keys, Setting::Rate(rate(rng, 3))),
        _ => (keys, Setting::Concurrency(pick(rng, [None, Some(0), Some(1), Some(2), Some(3), Some(5), Some(8)]))),
    };
    Control::Set { queue, scope, setting }
}
