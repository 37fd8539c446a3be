//! Jobs of every queue that vie for resources, whose limits keep changing.

use evenkeel::{Error, NewJob, Rate, Use};
use evenkeel_tests::monotonic;
use fastrand::Rng;
use tokio::time::sleep;

use super::{Application, TICK, millis, scripted_job};
use crate::chaos::{
    history::Snooze,
    limits::{Change, Scope},
    protocol::{CREDITS, Common, Errand, LEASE, Metered, Script},
};

/// Each of its keys is wanted once, by a job of each of two queues, whose claims race for it.
const HOST: &str = "host";
pub(super) const POOL: &str = "pool";
pub(super) const TOKENS: &str = "tokens";
pub(super) const RESOURCES: [&str; 4] = [HOST, POOL, TOKENS, CREDITS];
pub(super) const KEYS: [&str; 2] = ["east", "west"];
const USERS: [&str; 3] = ["user-0", "user-1", "user-2"];

impl Application<'_> {
    pub(crate) async fn define_resources(&self) {
        self.change(HOST, Change::Concurrency(Scope::Groups, Some(1))).await;
        self.change(POOL, Change::Concurrency(Scope::Groups, Some(4))).await;
        self.change(TOKENS, Change::Rate(Scope::Groups, Some(Rate::per_second(20).with_burst(6)))).await;
        // These stay as they are, since a settlement is worth more or less under another rate.
        self.change(CREDITS, Change::Concurrency(Scope::Groups, Some(4))).await;
        self.change(CREDITS, Change::Rate(Scope::Groups, Some(Rate::per_second(30).with_burst(8)))).await;
    }

    pub(crate) async fn keep_enqueueing_uses(&self, mut rng: Rng, goes_on: impl Fn() -> bool) {
        while goes_on() {
            let host = Use::new(HOST).with_key(rng.u32(..).to_string());
            let mut jobs = vec![
                scripted_job(&mut rng, |script| NewJob::new(&Common(None, script))).uses(host.clone()),
                scripted_job(&mut rng, |script| NewJob::new(&Errand(None, script))).uses(host),
            ];
            jobs.extend((0..rng.usize(1..4)).map(|_| costly_job(&mut rng)));
            self.enqueue(jobs).await;
            sleep(3 * TICK).await;
        }
    }

    /// Each change is undone a moment later. None follows the faults, since it would wake a flow that is stranded.
    pub(crate) async fn keep_changing_resources(&self, mut rng: Rng, goes_on: impl Fn() -> bool) {
        while goes_on() {
            sleep(millis(&mut rng, 50..400)).await;
            let (resource, name) = (rng.choice([POOL, TOKENS]).unwrap(), rng.choice(KEYS).unwrap());
            let key = || Scope::Group(name.to_owned());
            let (change, undo) = match rng.u8(..10) {
                0 => (Change::Paused(Scope::Queue, true), Change::Paused(Scope::Queue, false)),
                1 | 2 => (Change::Paused(key(), true), Change::Paused(key(), false)),
                // Some of these are below the costs of waiting jobs.
                3..6 => (Change::Concurrency(key(), Some(rng.usize(..7))), Change::Concurrency(key(), None)),
                6 | 7 => {
                    let rate = Rate::per_second(rng.u32(10..60)).with_burst(rng.u32(2..9));
                    (Change::Rate(key(), Some(rate)), Change::Rate(key(), None))
                }
                _ => {
                    let delay = millis(&mut rng, 50..400);
                    let until = monotonic() + delay;
                    if self.client.resource(resource).key(name).snooze(delay).await.is_ok() {
                        let snooze = Snooze { owner: resource, group: name.to_owned(), from: monotonic(), until };
                        self.history.lock().unwrap().snoozes.push(snooze);
                    }
                    continue;
                }
            };
            self.change(resource, change).await;
            sleep(millis(&mut rng, 50..400)).await;
            self.change(resource, undo).await;
        }
    }

    pub(super) async fn send_to_resource(&self, resource: &str, change: &Change) -> Result<(), Error> {
        let begin = |scope: &Scope| match scope {
            Scope::Group(key) => self.client.resource(resource).key(key.as_str()).change(),
            _ => self.client.resource(resource).change(),
        };
        let change = match *change {
            Change::Concurrency(ref scope, Some(limit)) => begin(scope).concurrency(limit),
            Change::Concurrency(ref scope, None) => begin(scope).clear_concurrency(),
            Change::Rate(ref scope, Some(rate)) => begin(scope).rate(rate),
            Change::Rate(ref scope, None) => begin(scope).clear_rate(),
            Change::Paused(ref scope, true) => begin(scope).pause(),
            Change::Paused(ref scope, false) => begin(scope).resume(),
            Change::Assign(..) => unreachable!("tiers are assigned for the metered queue"),
        };
        change.await
    }
}

/// It may use both keys of the pool, tokens and credits.
fn costly_job(rng: &mut Rng) -> NewJob {
    let group = rng.choice(USERS).filter(|_| rng.u8(..4) > 0).map(str::to_owned);
    // The long ones are there to be caught by faults.
    let (slowness, queue) = (if rng.u8(..12) == 0 { 20 } else { 2 }, rng.u8(..5));
    let mut job = scripted_job(rng, |script| {
        let script = Script { takes: (script.takes * slowness).min(LEASE / 2), ..script };
        match queue {
            0 => NewJob::new(&Metered(group, script, None)),
            1 | 2 => NewJob::new(&Common(group, script)),
            _ => NewJob::new(&Errand(group, script)),
        }
    });
    for (resource, one_in) in [(POOL, 1), (POOL, 6), (TOKENS, 2)] {
        if rng.u8(..one_in) == 0 {
            job = job.uses(Use::new(resource).with_key(rng.choice(KEYS).unwrap()).with_cost(rng.u32(1..=2)));
        }
    }
    if rng.u8(..4) == 0 { job.uses(Use::new(CREDITS).with_cost(rng.u32(1..=2))) } else { job }
}
