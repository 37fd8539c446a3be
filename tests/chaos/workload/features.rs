//! Unique jobs, schedules, jobs that run at most once, and jobs that complete in their own transactions.

use std::time::{Duration, SystemTime};

use evenkeel::{MissedTicks, NewJob, Overlap, Schedule, Timing, Unique};
use evenkeel_tests::{eventually, monotonic};
use fastrand::Rng;
use tokio::time::sleep;

use super::{Application, TICK, millis, scripted_job};
use crate::chaos::{
    history::{Hold, UNIQUE_PERIOD},
    protocol::{Booked, Common, DECLARED_SCHEDULE, Once, Script, TICK_INTERVAL, tick_job},
};

const GROUPS: [&str; 3] = ["client-0", "client-1", "client-2"];
/// Each is in the group of its name.
const STORED_SCHEDULES: [(&str, MissedTicks, Overlap); 3] = [
    ("every-tick-0", MissedTicks::All, Overlap::Allow),
    ("every-tick-1", MissedTicks::All, Overlap::Allow),
    ("some-ticks", MissedTicks::Latest, Overlap::Skip),
];

impl Application<'_> {
    pub(crate) async fn keep_enqueueing_unrepeatable_jobs(&self, mut rng: Rng, goes_on: impl Fn() -> bool) {
        while goes_on() {
            self.enqueue(vec![once_job(&mut rng), booked_job(&mut rng), booked_job(&mut rng)]).await;
            sleep(3 * TICK).await;
        }
    }

    /// Several of these race for a few keys.
    pub(crate) async fn keep_enqueueing_duplicates(&self, mut rng: Rng, goes_on: impl Fn() -> bool) {
        while goes_on() {
            let jobs: Vec<_> = (0..rng.usize(1..4)).map(|_| unique_job(&mut rng)).collect();
            let sent_at = monotonic();
            let ids = self.enqueue(jobs).await;
            self.history.lock().unwrap().unique_enqueues.extend(ids.into_iter().map(|job| (job, sent_at)));
            sleep(millis(&mut rng, 0..300)).await;
        }
    }

    pub(crate) async fn set_schedules(&self) {
        for (name, missed_ticks, overlap) in STORED_SCHEDULES {
            let schedule = Schedule::new(name, Timing::every(TICK_INTERVAL).unwrap(), tick_job(name));
            self.producer.set_schedule(schedule.missed_ticks(missed_ticks).overlap(overlap)).await.unwrap();
        }
    }

    /// Counts the schedules that still owe a job for some tick up to now.
    pub(crate) fn late_schedules() -> String {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        format!(
            "select count(*) from evenkeel.schedules
            where missed_ticks = 'all' and coalesce(last_tick, '-infinity') < to_timestamp({now}) - interval '1 second'"
        )
    }

    /// A declared schedule cannot be removed, but a stored one stands in for it.
    pub(crate) async fn silence_schedules(&self) {
        let seldom = || Timing::every(Duration::from_secs(365 * 24 * 60 * 60)).unwrap();
        for name in STORED_SCHEDULES.map(|(name, ..)| name).into_iter().chain([DECLARED_SCHEDULE]) {
            let set = async || self.producer.set_schedule(Schedule::new(name, seldom(), tick_job(name))).await.is_ok();
            eventually("a change of a schedule", set).await;
        }
    }
}

fn group(rng: &mut Rng) -> Option<String> {
    rng.choice(GROUPS).filter(|_| rng.bool()).map(str::to_owned)
}

/// Some are long enough to be caught by faults.
fn lengthen(rng: &mut Rng) -> impl Fn(Script) -> Script + use<> {
    let extra = if rng.u8(..6) == 0 { millis(rng, 200..900) } else { Duration::ZERO };
    move |script| Script { takes: script.takes + extra, ..script }
}

fn once_job(rng: &mut Rng) -> NewJob {
    let (group, lengthen) = (group(rng), lengthen(rng));
    scripted_job(rng, |script| NewJob::new(&Once(group, lengthen(script))))
}

fn booked_job(rng: &mut Rng) -> NewJob {
    let (group, lengthen) = (group(rng), lengthen(rng));
    let rollbacks = rng.choice([0, 0, 0, 0, 0, 1, 1, 3]).unwrap();
    scripted_job(rng, |script| {
        NewJob::new(&Booked { group, script: Script { blocks: false, ..lengthen(script) }, rollbacks })
    })
}

fn unique_job(rng: &mut Rng) -> NewJob {
    let hold = rng.choice(Hold::ALL).unwrap();
    let unique = match hold {
        Hold::UntilStarted => Unique::until_started(),
        Hold::UntilFinished => Unique::until_finished(),
        Hold::ForPeriod => Unique::for_period(UNIQUE_PERIOD),
        Hold::Debounced => Unique::debounce(2 * TICK, 6 * TICK),
    };
    let group = rng.bool().then(|| GROUPS[0].to_owned());
    scripted_job(rng, |script| NewJob::new(&Common(group, script))).unique_key(format!("{hold:?}")).unique(unique)
}
