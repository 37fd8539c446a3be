//! After random histories, demand and explanations foretell what a large fetch takes.

use evenkeel::{Error, FetchedJob, JobId, Limit, NewJob, Outcome, Rate, observe::Reason};
use evenkeel_tests::{Act, Fixture, HOUR, Other, Work, scene::queue};
use fastrand::Rng;

use crate::views::common::{Step, exact, join_idle_worker, make_all_due, take};

const GROUPS: [&str; 4] = ["a", "b", "c", "é"];
const TIERS: [&str; 2] = ["free", "pro"];

fn job(rng: &mut Rng) -> NewJob {
    let group = GROUPS.get(rng.usize(..=GROUPS.len())).map(|&key| key.to_owned());
    let job = match rng.u8(..4) {
        0 => NewJob::new(&Work(group, Act::Nothing)),
        1 => NewJob::new(&Other(group, Act::Nothing)),
        _ => NewJob::new(&Step(group, rng.u8(..2).to_string())),
    };
    if rng.u8(..4) == 0 { job.delay(HOUR) } else { job.priority(rng.i16(0..2)) }
}

async fn change_a_limit(fixture: &Fixture, rng: &mut Rng) -> Result<(), Error> {
    let (queue, key, tier) = (queue(fixture), rng.choice(GROUPS).unwrap(), rng.choice(TIERS).unwrap());
    let limit = if rng.u8(..4) == 0 { Limit::UNLIMITED } else { rng.u32(..5).into() };
    // Too slow to refill while the test runs.
    let rate = if rng.bool() { Rate::UNLIMITED } else { Rate::new(1, HOUR * 24).with_burst(rng.u32(1..8)) };
    match rng.u8(..16) {
        0 => queue.set_concurrency(limit.get().map_or(Limit::UNLIMITED, |limit| (limit * 4).into())).await,
        1 => queue.set_rate(rate).await,
        2 => queue.set_group_concurrency(limit).await,
        3 => queue.set_group_rate(rate).await,
        4 => queue.tier(tier).set_concurrency(limit).await,
        5 => queue.tier(tier).set_rate(rate).await,
        6 => queue.group(key).set_concurrency(limit).await,
        7 => queue.group(key).set_rate(rate).await,
        8 => queue.group(key).set_weight(rng.u32(1..4)).await,
        9 => queue.group(key).pause().await,
        10 => queue.group(key).snooze(HOUR).await,
        11 | 12 => queue.group(key).resume().await,
        13 => queue.clear_rate().await,
        _ => fixture.client.assign_tier(key, tier).await,
    }
}

async fn end(job: FetchedJob, rng: &mut Rng) {
    let outcome = match rng.u8(..4) {
        0 => Outcome::snooze(HOUR),
        1 => Outcome::give_up("no"),
        _ => Outcome::success(),
    };
    job.finish(outcome).await.unwrap();
}

fn hindrances(reasons: &[Reason]) -> &[Reason] {
    match reasons {
        [hindrances @ .., Reason::InLine { .. }] => hindrances,
        all => all,
    }
}

/// The waiting jobs that nothing is said to hold back from a fetch.
async fn unhindered(fixture: &Fixture) -> Vec<JobId> {
    let waiting = "select array(select id from evenkeel.jobs where state in ('scheduled', 'ready'))";
    let mut ids = Vec::new();
    for id in fixture.value::<Vec<i64>>(waiting).await {
        let why = fixture.client.job(id).explain().await.unwrap().unwrap();
        if let [Reason::AwaitingSlot { .. } | Reason::KindUnserved { .. }] = hindrances(why.reasons()) {
            ids.push(id.into());
        }
    }
    ids
}

/// Returns how many jobs started.
async fn check(seed: u64) -> usize {
    let (fixture, rng) = (&Fixture::new().await, &mut Rng::with_seed(seed));
    join_idle_worker(fixture).await;
    let (mut running, mut started) = (Vec::new(), 0);
    for round in 0..10 {
        let jobs: Vec<_> = (0..rng.usize(..10)).map(|_| job(rng)).collect();
        fixture.client.enqueue_many(jobs).await.unwrap();
        for _ in 0..rng.usize(..4) {
            change_a_limit(fixture, rng).await.unwrap();
        }
        for _ in 0..rng.usize(..=running.len()) {
            end(running.swap_remove(rng.usize(..running.len())), rng).await;
        }
        if rng.u8(..3) == 0 {
            make_all_due(fixture).await;
        }

        let info = queue(fixture).get().await.unwrap().unwrap();
        let groups = queue(fixture).groups().await.unwrap().into_items();
        let unhindered = unhindered(fixture).await;
        let taken = take(fixture, 1000).await;

        let at = format!("seed {seed}, round {round}");
        assert_eq!(exact(info.demand()), taken.len() as u64, "{at}");
        assert!(taken.iter().all(|job| unhindered.contains(&job.id())), "{at}");
        assert_eq!(taken.is_empty(), unhindered.is_empty(), "{at}");
        let is_gated = info.concurrency().get() != Limit::UNLIMITED || info.rate().get() != Rate::UNLIMITED;
        for group in groups {
            let jobs = taken.iter().filter(|job| job.group() == Some(group.key())).count() as u64;
            assert!(jobs == exact(group.demand()) || is_gated && jobs < exact(group.demand()), "{at}: {group:?}");
        }
        started += taken.len();
        running.extend(taken);
    }
    started
}

#[tokio::test]
async fn demand_and_explanations_agree_with_the_next_fetch() {
    let mut started = 0;
    for seed in 0..8 {
        started += check(seed).await;
    }
    assert!(started > 100, "only {started} jobs started, which shows little");
}
