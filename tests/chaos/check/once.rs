//! The promises that something happens no more than once: a key's job, a tick's, a start, and a handler's write.

use std::{collections::BTreeMap, time::Duration};

use super::{Promise, Violation};
use crate::chaos::{
    history::{History, Hold, StoredJob, UNIQUE_PERIOD},
    protocol::TICK_INTERVAL,
};

pub(super) fn check(history: &History) -> Vec<Violation> {
    let mut violations = Vec::new();
    let mut violate = |promise, what, jobs: &[i64]| {
        let at = history.stored[&jobs[0]].created_at;
        violations.push(Violation { promise, at, what, jobs: jobs.to_vec() });
    };
    check_keys(history, &mut violate);
    check_ticks(history, &mut violate);

    for (&id, job) in &history.stored {
        let runs = || history.runs.iter().filter(|run| run.job == id).count();
        if job.runs_at_most_once && runs() > 1 {
            violate(Promise::AtMostOnce, format!("job {id} started {} times", runs()), &[id]);
        }
        let Some(writes) = &job.writes else { continue };
        if writes.as_slice() != job.output.filter(|_| job.state == "succeeded").as_slice() {
            let what = format!("job {id} is {} with output {:?}, and claims {writes:?} wrote", job.state, job.output);
            violate(Promise::WritesOnce, what, &[id]);
        }
    }
    violations
}

fn check_keys(history: &History, violate: &mut impl FnMut(Promise, String, &[i64])) {
    let starts = |id| history.starts.iter().filter(move |start| start.job == id).map(|start| start.at);
    let cancels = |id| history.cancels.iter().filter(move |cancel| cancel.job == id).map(|cancel| cancel.sent_at);
    let released_at = |id, job: &StoredJob, hold| match hold {
        Hold::UntilStarted | Hold::Debounced => starts(id).next().or(job.finished_at),
        // A running job lets go as soon as it is told to stop.
        Hold::UntilFinished => cancels(id).chain(job.finished_at).min(),
        Hold::ForPeriod => Some(job.created_at + UNIQUE_PERIOD),
    };
    let mut holders: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (&id, job) in &history.stored {
        let Some((hold, added_at)) = job.unique else { continue };
        let until = released_at(id, job, hold).unwrap_or(Duration::MAX);
        holders.entry((&job.group, hold)).or_default().push((added_at, until, id));
    }
    for (key, mut holders) in holders {
        holders.sort_unstable();
        for (&(_, until, first), &(from, _, second)) in holders.iter().zip(&holders[1..]) {
            if from < until {
                violate(Promise::OneHolder, format!("jobs {first} and {second} both hold {key:?}"), &[second, first]);
            }
        }
    }

    for &(id, sent_at) in &history.unique_enqueues {
        let Some(job) = history.stored.get(&id).filter(|job| job.state != "cancelled") else { continue };
        if matches!(job.unique, Some((Hold::UntilStarted | Hold::Debounced, _))) && starts(id).all(|at| at < sent_at) {
            violate(Promise::DuplicateIsCovered, format!("job {id} absorbed a duplicate after its last start"), &[id]);
        }
    }
}

fn check_ticks(history: &History, violate: &mut impl FnMut(Promise, String, &[i64])) {
    let mut schedules: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (&id, job) in &history.stored {
        if let (Some(schedule), Some(tick)) = (&job.group, job.tick) {
            schedules.entry(schedule).or_default().push((tick, id));
        }
    }
    for (schedule, mut ticks) in schedules {
        ticks.sort_unstable();
        for (&(earlier, first), &(later, second)) in ticks.iter().zip(&ticks[1..]) {
            let gap = later - earlier;
            if gap < TICK_INTERVAL || (gap > TICK_INTERVAL && schedule.starts_with("every-tick")) {
                let what = format!("jobs {first} and {second} of {schedule} are for ticks {gap:?} apart");
                violate(Promise::OneJobForEachTick, what, &[second, first]);
            }
        }
    }
}
