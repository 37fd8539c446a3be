//! The metered queue, on which all the tenant controls act at once.

use std::time::Duration;

use evenkeel::{NewJob, Rate};
use evenkeel_tests::monotonic;
use fastrand::Rng;
use tokio::time::sleep;

use super::{Application, TICK, millis, scripted_job};
use crate::chaos::{
    history::Snooze,
    limits::{Change, Scope},
    protocol::{LEASE, MAX_ATTEMPTS, METERED, Metered, Plot, Script},
};

pub(super) const TENANTS: [&str; 5] = ["tenant-0", "tenant-1", "tenant-2", "tenant-3", "tenant-4"];
/// Its handlers snooze it, and so does the operator. Under its limit of 1, no claim in flight can miss a handler's snooze.
const POLITE: &str = "polite";
/// These sleep nearly all the time.
const THROTTLED_GROUPS: usize = 44;

impl Application<'_> {
    pub(crate) async fn prepare_tenants(&self) {
        self.change(METERED, Change::Concurrency(Scope::Group(POLITE.to_owned()), Some(1))).await;
        self.change(METERED, Change::Assign(throttled_groups().collect(), "trial")).await;
    }

    pub(crate) async fn keep_enqueueing_for_tenants(&self, mut rng: Rng, goes_on: impl Fn() -> bool) {
        self.enqueue(throttled_groups().cycle().take(3 * THROTTLED_GROUPS).map(throttled_job).collect()).await;
        while goes_on() {
            let mut jobs: Vec<_> = (0..rng.usize(2..7)).map(|_| tenant_job(&mut rng)).collect();
            match rng.u8(..6) {
                0 => jobs.push(polite_job(&mut rng)),
                1 => jobs.extend(throttled_groups().nth(rng.usize(..THROTTLED_GROUPS)).map(throttled_job)),
                _ => {}
            }
            self.enqueue(jobs).await;
            sleep(2 * TICK).await;
        }
    }

    /// Whatever would stop a tenant for good is undone a moment later.
    pub(crate) async fn keep_changing_controls(&self, mut rng: Rng, goes_on: impl Fn() -> bool) {
        while goes_on() {
            sleep(millis(&mut rng, 20..150)).await;
            let tenant = rng.choice(TENANTS).unwrap().to_owned();
            let group = Scope::Group(tenant.clone());
            let some_groups = rng.choice([group.clone(), group.clone(), Scope::Tier("pro"), Scope::Groups]).unwrap();
            let (change, undo) = match rng.u8(..16) {
                0 => (Change::Paused(Scope::Queue, true), Some(Change::Paused(Scope::Queue, false))),
                1..4 => (Change::Paused(group.clone(), true), Some(Change::Paused(group, false))),
                4 => (Change::Concurrency(some_groups.clone(), Some(0)), Some(Change::Concurrency(some_groups, None))),
                5..7 => (Change::Concurrency(some_groups, Some(rng.usize(1..4)).filter(|_| rng.bool())), None),
                7..9 => (Change::Rate(some_groups, rate(&mut rng, 8)), None),
                9..11 => {
                    let cap = rng.choice([None, None, Some(2), Some(6), Some(usize::MAX)]).unwrap();
                    (Change::Concurrency(Scope::Queue, cap), None)
                }
                11 => (Change::Rate(Scope::Queue, rate(&mut rng, 30)), None),
                // No limits are given to the last of these tiers.
                12..14 => (Change::Assign(vec![tenant], rng.choice(["pro", "pro", "trial", "other"]).unwrap()), None),
                _ => {
                    self.snooze(millis(&mut rng, 50..400)).await;
                    continue;
                }
            };
            self.change(METERED, change).await;
            if let Some(undo) = undo {
                sleep(millis(&mut rng, 50..400)).await;
                self.change(METERED, undo).await;
            }
        }
    }

    /// Lets the backlog drain soon. A change of the groups' limits would wake every lane, and hide one that overslept.
    pub(crate) async fn upgrade_tenants(&self) {
        self.change(METERED, Change::Concurrency(Scope::Queue, Some(30))).await;
        self.change(METERED, Change::Rate(Scope::Queue, Some(Rate::UNLIMITED))).await;
        let groups = throttled_groups().chain(TENANTS.map(str::to_owned));
        self.change(METERED, Change::Assign(groups.collect(), "pro")).await;
    }

    async fn snooze(&self, delay: Duration) {
        let until = monotonic() + delay;
        if self.client.queue(METERED).group(POLITE).snooze(delay).await.is_ok() {
            self.history.lock().unwrap().snoozes.push(Snooze {
                owner: METERED,
                group: POLITE.to_owned(),
                from: monotonic(),
                until,
            });
        }
    }
}

fn throttled_groups() -> impl Iterator<Item = String> + Clone {
    (0..THROTTLED_GROUPS).map(|number| format!("throttled-{number}"))
}

fn rate(rng: &mut Rng, per_second: u32) -> Option<Rate> {
    let rate = Rate::per_second(per_second * rng.u32(1..3)).with_burst(rng.u32(1..6));
    rng.choice([None, Some(rate), Some(rate), Some(Rate::UNLIMITED)]).unwrap()
}

fn tenant_job(rng: &mut Rng) -> NewJob {
    let group = rng.choice(TENANTS).filter(|_| rng.u8(..8) > 0).map(str::to_owned);
    let sequence = rng.choice([None, None, None, Some("a"), Some("b")]).unwrap().map(str::to_owned);
    // The long ones are there to be caught by faults, and to fill the cap.
    let slowness = if rng.u8(..12) == 0 { 20 } else { 2 };
    scripted_job(rng, |script| {
        NewJob::new(&Metered(group, Script { takes: (script.takes * slowness).min(LEASE / 2), ..script }, sequence))
    })
}

fn polite_job(rng: &mut Rng) -> NewJob {
    let plot = Plot::SnoozeGroupUntil(monotonic() + millis(rng, 0..2000));
    let script = Script { takes: millis(rng, 0..20), blocks: false, plot };
    NewJob::new(&Metered(Some(POLITE.to_owned()), script, None)).max_attempts(MAX_ATTEMPTS)
}

fn throttled_job(group: String) -> NewJob {
    let script = Script { takes: Duration::ZERO, blocks: false, plot: Plot::Succeed };
    NewJob::new(&Metered(Some(group), script, None)).max_attempts(MAX_ATTEMPTS)
}
