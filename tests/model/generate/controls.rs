//! Mixes of operations that use the tenant controls.

use std::sync::LazyLock;

use evenkeel_core::engine::Ending;
use evenkeel_tests::DAY;
use fastrand::Rng;

use super::{GROUPS, exchange, group, limit, new_job, pick, plain, queue};
use crate::model::{
    operation::{
        Ask, Control, KINDS, Name, NewJob, Operation, QUEUES, Rate, Report, Scope, Setting, Terms, UNLIMITED,
        steady_ticks,
    },
    reference::{Job, Model, State},
};

const TIERS: [Name; 2] = ["free", "pro"];
/// Enough to make a claim take several passes. These sort between the other groups.
static CROWD: LazyLock<Vec<String>> = LazyLock::new(|| (0..48).map(|number| format!("crowd-{number}")).collect());
const CROWD_TIER: Name = "crowd";

/// All that `plain` does, with sequences, snoozed groups and changes of every control.
pub(crate) fn controlled(rng: &mut Rng, model: &Model) -> Operation {
    match rng.u8(..100) {
        0..14 => return Operation::Control(control(rng)),
        14..21 => return Operation::Control(Control::Pass { days: rng.u32(1..4) }),
        21..28 => {
            // A retry can put an older job before one that has started, and a cancel lets a held sequence go on.
            let has_ended = |job: &Job| matches!(job.state, State::Finished { state: "dead" | "cancelled", .. });
            let members = model.jobs.iter().filter(|(_, job)| job.spec.sequence.is_some());
            let (ended, others): (Vec<_>, Vec<_>) = members.partition(|(_, job)| has_ended(job));
            let sequence = |job: &Job| (job.spec.queue, job.spec.group, job.spec.sequence);
            let running: Vec<_> = others.iter().filter(|(_, job)| matches!(job.state, State::Running(_))).collect();
            if let Some(&(&id, _)) =
                ended.iter().find(|(_, job)| running.iter().any(|it| sequence(it.1) == sequence(job)))
            {
                return Operation::Retry(id);
            }
            match (rng.u8(..4), rng.choice(ended), rng.choice(others)) {
                (0, Some((&id, _)), _) | (1, _, Some((&id, _))) => return Operation::Cancel(id),
                (_, Some((&id, _)), _) => return Operation::Retry(id),
                _ => {}
            }
        }
        _ => {}
    }
    let mut operation = plain(rng, model, 1);
    let snooze_group = |rng: &mut Rng, report: &mut Report| {
        if rng.u8(..8) == 0 {
            report.ending = Ending::SnoozedGroup { delay: DAY * rng.u32(..6) };
        }
    };
    match &mut operation {
        Operation::Enqueue(jobs) => {
            jobs.iter_mut()
                .for_each(|job| job.sequence = pick(rng, [None, None, Some("s"), Some("s"), Some("s"), Some("bs")]));
        }
        Operation::Join { group_slots, .. } => *group_slots = pick(rng, [None, None, Some(1), Some(2)]),
        Operation::Exchange { reports, ask, .. } => {
            reports.iter_mut().for_each(|report| snooze_group(rng, report));
            // Only a claim with slots to spare shows all that may start.
            if let Some(ask) = ask.as_mut().filter(|_| rng.bool()) {
                (ask.want, ask.spare) = (20 * ask.want, 20 * ask.spare);
            }
        }
        Operation::FinishFetched(report) => snooze_group(rng, report),
        _ => {}
    }
    operation
}

/// As `controlled`, beside a crowd of groups that their tier now holds back and now lets go.
pub(crate) fn crowded(rng: &mut Rng, model: &Model) -> Operation {
    let crowd = || CROWD.iter().map(String::as_str);
    let waiting = model.jobs.values().filter(|job| job.state == State::Ready && job.spec.group.starts_with("crowd"));
    if waiting.count() < CROWD.len() {
        let job = |group| NewJob { queue: QUEUES[0], group, is_delayed: false, ..new_job(rng) };
        return Operation::Enqueue(crowd().chain(crowd()).map(job).collect());
    }
    let set = |setting| Control::Set { queue: QUEUES[0], scope: Scope::Tier(CROWD_TIER), setting };
    Operation::Control(match rng.u8(..100) {
        0..4 => Control::Assign { groups: crowd().collect(), tier: Some(CROWD_TIER) },
        4..7 => Control::Assign { groups: crowd().filter(|_| rng.u8(..8) == 0).collect(), tier: rng.choice(TIERS) },
        7..10 => set(Setting::Concurrency(pick(rng, [Some(0), Some(0), Some(1), None]))),
        10..13 => set(Setting::Rate(Some(Rate { claims: rng.u32(1..3), burst: 1 }))),
        _ => return controlled(rng, model),
    })
}

/// A few groups with backlogs of steady jobs and weights that seldom change, and claims of a few jobs.
pub(crate) fn scarce(rng: &mut Rng, model: &Model) -> Operation {
    let (queue, groups) = (QUEUES[0], [GROUPS[0], "A", "a", "ab"]);
    if model.workers.len() < 2 {
        return Operation::Join { kinds: &KINDS, group_slots: None };
    }
    let ready = |group| model.jobs.values().filter(|job| job.state == State::Ready && job.spec.group == group).count();
    if let Some(&group) = groups.iter().find(|&&group| ready(group) < 10) {
        return Operation::Enqueue((0..20).map(|_| NewJob { queue, group, ..new_job(rng) }).collect());
    }
    let scope = Scope::Group(groups[rng.usize(1..groups.len())]);
    let (scope, setting) = match rng.u8(..100) {
        0..6 => (scope, Setting::Weight(weight(rng))),
        6 => (scope, Setting::Concurrency(pick(rng, [None, Some(2), Some(4)]))),
        7 => (Scope::Queue, Setting::Concurrency(pick(rng, [None, Some(4), Some(8)]))),
        _ => {
            let worker = rng.usize(..2);
            let mut operation = exchange(rng, model, worker);
            if let Operation::Exchange { reports, ask, .. } = &mut operation {
                let want = pick(rng, [1, 1, 1, 2, 3, 7]);
                *ask = Some(Ask { queue, kinds: &KINDS, want, spare: want });
                reports.iter_mut().for_each(|report| report.ran = steady_ticks(model.jobs[&report.job].spec.group));
            }
            return operation;
        }
    };
    Operation::Control(Control::Set { queue, scope, setting })
}

fn control(rng: &mut Rng) -> Control {
    let (queue, group, tier) = (queue(rng), group(rng), pick(rng, TIERS));
    let (scope, setting) = match rng.u8(..24) {
        0..2 => return declaration(rng),
        2..5 => {
            let groups = GROUPS[1..].iter().copied().filter(|_| rng.u8(..3) == 0).collect();
            return Control::Assign { groups, tier: Some(tier).filter(|_| rng.u8(..4) > 0) };
        }
        5 => return Control::Snooze { queue, group, days: rng.u32(..5) },
        6..8 => (Scope::Queue, Setting::Concurrency(cap(rng))),
        8..10 => (Scope::Queue, Setting::Rate(rate(rng, 4))),
        10..12 => (Scope::Queue, Setting::Paused(rng.u8(..6) == 0)),
        12..17 => (Scope::Group(group), Setting::Paused(rng.u8(..5) < 2)),
        17 => (Scope::Tier(tier), Setting::Concurrency(limit(rng))),
        18..22 => (pick(rng, [Scope::Groups, Scope::Tier(tier), Scope::Group(group)]), Setting::Rate(rate(rng, 1))),
        _ => (pick(rng, [Scope::Tier(tier), Scope::Group(group)]), Setting::Weight(weight(rng))),
    };
    Control::Set { queue, scope, setting }
}

fn declaration(rng: &mut Rng) -> Control {
    let mut terms = vec![
        (Scope::Queue, Terms { concurrency: cap(rng), rate: rate(rng, 4), ..Terms::default() }),
        (Scope::Groups, Terms { concurrency: limit(rng), rate: rate(rng, 1), ..Terms::default() }),
    ];
    terms.extend(TIERS.map(|tier| {
        (Scope::Tier(tier), Terms { concurrency: limit(rng), rate: rate(rng, 1), weight: weight(rng), paused: false })
    }));
    terms.retain(|_| rng.u8(..3) > 0);
    Control::Declare { queue: queue(rng), terms }
}

fn cap(rng: &mut Rng) -> Option<u32> {
    pick(rng, [None, None, None, Some(0), Some(3), Some(8), Some(12), Some(20), Some(UNLIMITED)])
}

pub(super) fn rate(rng: &mut Rng, scale: u32) -> Option<Rate> {
    let claims = pick(rng, [None, None, Some(1), Some(2), Some(5), Some(9), Some(UNLIMITED)])?;
    Some(Rate { claims: claims.saturating_mul(scale), burst: rng.u32(1..=3 * scale) })
}

fn weight(rng: &mut Rng) -> Option<u32> {
    pick(rng, [None, Some(1), Some(2), Some(3), Some(5)])
}
