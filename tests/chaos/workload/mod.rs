//! What the application does meanwhile: it enqueues, cancels and changes limits.

mod batches;
mod features;
mod operator;
mod resources;
mod tenants;

use std::{ops::Range, sync::Mutex, time::Duration};

use evenkeel::{Client, Job, NewJob};
use evenkeel_tests::monotonic;
use fastrand::Rng;
use tokio::time::sleep;

use crate::chaos::{
    database::{first_column, last_claim},
    history::{Cancel, History},
    limits::{Change, Scope},
    protocol::{Bulk, Common, LEASE, MAX_ATTEMPTS, Plot, Rare, Script},
};

/// Workers race for the slots of these groups, whose jobs are short.
const HOT_GROUPS: [&str; 4] = ["hot-0", "hot-1", "hot-2", "hot-3"];
/// Begins the keys of groups that long jobs keep full.
const CROWD: &str = "crowd-";
/// Enough to make a claim take several passes.
const CROWD_GROUPS: usize = 44;
/// Begins the keys of groups with one job or one batch of two leases, at which the long faults are aimed.
pub(crate) const BAIT: &str = "bait-";
const TICK: Duration = Duration::from_millis(50);

pub(crate) struct Application<'a> {
    pub(crate) history: &'a Mutex<History>,
    pub(crate) client: Client,
    /// Commits synchronously, as a producer must if an acknowledged job is to survive a crash.
    pub(crate) producer: Client,
}

impl Application<'_> {
    pub(crate) async fn enqueue(&self, jobs: Vec<NewJob>) -> Vec<i64> {
        // A call that fails may have added its jobs all the same. The checker finds those in the database.
        let ids: Vec<_> = self.producer.enqueue_many(jobs).await.into_iter().flatten().map(i64::from).collect();
        self.history.lock().unwrap().acknowledged.extend(&ids);
        ids
    }

    pub(crate) async fn keep_enqueueing(&self, mut rng: Rng, goes_on: impl Fn() -> bool) {
        let mut crowd = (0..CROWD_GROUPS).cycle();
        self.enqueue(crowd.by_ref().take(2 * CROWD_GROUPS).map(|group| long_job(&mut rng, group)).collect()).await;
        while goes_on() {
            self.enqueue((0..rng.usize(1..8)).map(|_| short_job(&mut rng)).collect()).await;
            self.enqueue(crowd.by_ref().take(1).map(|group| long_job(&mut rng, group)).collect()).await;
            if rng.u8(..3) == 0 {
                self.enqueue(bait_jobs(&mut rng)).await;
            }
            sleep(TICK).await;
        }
    }

    pub(crate) async fn keep_cancelling(&self, mut rng: Rng, goes_on: impl Fn() -> bool) {
        while goes_on() {
            sleep(millis(&mut rng, 50..300)).await;
            let state = rng.choice(["running", "running", "ready", "scheduled"]).unwrap();
            // A crash may undo a tick's job, and give its id to another.
            let newest = format!(
                "select id from evenkeel._job where state = '{state}' and options -> 'tick_us' is null order by id desc limit 30"
            );
            if let Some(job) = rng.choice(first_column(&self.client, &newest).await) {
                self.cancel(job).await;
            }
        }
    }

    pub(crate) async fn cancel(&self, job: i64) {
        let sent_at = monotonic();
        let answer = self.client.job(job).cancel().await.ok();
        let last_claim = last_claim(&self.client).await;
        self.history.lock().unwrap().cancels.push(Cancel { job, sent_at, answer, last_claim });
    }

    pub(crate) async fn keep_changing_limits(&self, mut rng: Rng, goes_on: impl Fn() -> bool) {
        while goes_on() {
            sleep(millis(&mut rng, 100..500)).await;
            if rng.u8(..12) == 0 {
                self.set_limit(None, Some(2)).await;
                sleep(millis(&mut rng, 0..50)).await;
                self.set_limit(None, Some(1)).await;
            } else {
                let limit = rng.choice([None, Some(0), Some(1), Some(2), Some(2), Some(3), Some(5)]).unwrap();
                self.set_limit(rng.choice(HOT_GROUPS), limit).await;
            }
        }
    }

    /// Lets the backlog drain soon.
    pub(crate) async fn raise_limits(&self) {
        self.set_limit(None, Some(4)).await;
        for group in HOT_GROUPS {
            self.set_limit(Some(group), Some(8)).await;
        }
    }

    /// Sets or clears the limit of one group of the plain queue, or of each.
    pub(crate) async fn set_limit(&self, group: Option<&str>, limit: Option<usize>) {
        let scope = group.map_or(Scope::Groups, |group| Scope::Group(group.to_owned()));
        self.change(Common::KIND.queue(), Change::Concurrency(scope, limit)).await;
    }
}

/// Runs until it is cancelled.
pub(crate) fn endless_job() -> NewJob {
    let script = Script { takes: Duration::from_secs(3600), blocks: false, plot: Plot::Succeed };
    NewJob::new(&Common(None, script)).max_attempts(MAX_ATTEMPTS)
}

fn bait_jobs(rng: &mut Rng) -> Vec<NewJob> {
    let script = Script { takes: LEASE * 2, blocks: false, plot: Plot::Succeed };
    let group = Some(format!("{BAIT}{}", rng.u32(..)));
    let (job, jobs) = if rng.u8(..3) == 0 {
        (NewJob::new(&Bulk(group, script)), 2)
    } else {
        (NewJob::new(&Common(group, script)), 1)
    };
    vec![job.max_attempts(MAX_ATTEMPTS); jobs]
}

/// About half of these outlast a lease.
fn long_job(rng: &mut Rng, group: usize) -> NewJob {
    let script = Script { takes: millis(rng, 500..3500), blocks: rng.u8(..8) == 0, plot: Plot::Succeed };
    NewJob::new(&Common(Some(format!("{CROWD}{group}")), script)).max_attempts(MAX_ATTEMPTS)
}

fn short_job(rng: &mut Rng) -> NewJob {
    let group = rng.choice(HOT_GROUPS).filter(|_| rng.u8(..10) > 0).map(str::to_owned);
    let is_rare = rng.u8(..3) == 0;
    scripted_job(
        rng,
        |script| if is_rare { NewJob::new(&Rare(group, script)) } else { NewJob::new(&Common(group, script)) },
    )
}

/// A short job that may fail, panic, snooze, block, time out or be delayed.
fn scripted_job(rng: &mut Rng, job: impl FnOnce(Script) -> NewJob) -> NewJob {
    let plot = match rng.u8(..100) {
        0..8 => Plot::FailTimes(rng.u32(1..=MAX_ATTEMPTS)),
        8..12 => Plot::PanicOnce,
        12..14 => Plot::GiveUp,
        14..20 => Plot::SnoozeUntil(monotonic() + millis(rng, 100..800)),
        _ => Plot::Succeed,
    };
    let times_out = rng.u8(..40) == 0;
    let takes = millis(rng, if times_out { 80..200 } else { 0..40 });
    let script = Script { takes, blocks: rng.u8(..if times_out { 2 } else { 10 }) == 0, plot };

    let job = job(script).priority(rng.i16(-1..=1)).max_attempts(MAX_ATTEMPTS);
    match rng.u8(..10) {
        _ if times_out => job.timeout(Duration::from_millis(40)),
        0 => job.delay(millis(rng, 1..500)),
        _ => job,
    }
}

fn millis(rng: &mut Rng, range: Range<u64>) -> Duration {
    Duration::from_millis(rng.u64(range))
}
