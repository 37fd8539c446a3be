//! Jobs that run in batches, under the limits and rates that other jobs vie for too.

use std::time::Duration;

use evenkeel::{NewJob, Rate, Use};
use fastrand::Rng;
use tokio::time::sleep;

use super::{
    Application, HOT_GROUPS, TICK, millis,
    resources::{KEYS, POOL, TOKENS},
    scripted_job,
    tenants::TENANTS,
};
use crate::chaos::{
    limits::{Change, Scope},
    protocol::{BATCH_SIZE, Bulk, CREDITS, METERED, MeteredBulk, Script},
};

const GROUPS: [&str; 4] = ["importer-0", "importer-1", "importer-2", HOT_GROUPS[0]];
/// The burst of the first is too small for a full batch. The other's limits keep changing.
const METERED_GROUPS: [&str; 2] = ["rationed", TENANTS[0]];

impl Application<'_> {
    pub(crate) async fn ration_batches(&self) {
        let rate = Rate::per_second(30).with_burst(2);
        self.change(METERED, Change::Rate(Scope::Group(METERED_GROUPS[0].to_owned()), Some(rate))).await;
    }

    pub(crate) async fn keep_enqueueing_batches(&self, mut rng: Rng, goes_on: impl Fn() -> bool) {
        while goes_on() {
            self.enqueue(jobs_of_one_flow(&mut rng)).await;
            sleep(2 * TICK).await;
        }
    }
}

/// Their costs differ, and they may be too many for one batch.
fn jobs_of_one_flow(rng: &mut Rng) -> Vec<NewJob> {
    let is_metered = rng.u8(..3) == 0;
    let group = if is_metered { rng.choice(METERED_GROUPS) } else { rng.choice(GROUPS) };
    let group = group.filter(|_| rng.u8(..5) > 0).map(str::to_owned);
    let key = rng.choice(KEYS).unwrap();
    let used = match rng.u8(..8) {
        0 => Some(Use::new(POOL).with_key(key)),
        1 => Some(Use::new(TOKENS).with_key(key)),
        2..5 => Some(Use::new(CREDITS)),
        _ => None,
    };
    // The long ones are there to be caught by faults.
    let extra = if rng.u8(..6) == 0 { millis(rng, 200..900) } else { Duration::ZERO };
    let jobs = (0..rng.usize(2..=BATCH_SIZE + 2)).map(|_| {
        let job = scripted_job(rng, |script| {
            let (group, script) = (group.clone(), Script { takes: script.takes + extra, ..script });
            if is_metered { NewJob::new(&MeteredBulk(group, script)) } else { NewJob::new(&Bulk(group, script)) }
        });
        used.iter().fold(job, |job, used| job.uses(used.clone().with_cost(rng.choice([1_u32, 1, 3]).unwrap())))
    });
    jobs.collect()
}
