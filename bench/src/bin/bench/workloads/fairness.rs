//! What groups get beside each other: their shares of time, and their turns among due jobs.

use std::{
    collections::HashMap,
    ops::Range,
    time::{Duration, SystemTime},
};

use anyhow::{Context as _, Result, ensure};

use super::{
    shared::in_group,
    size::{FIRST_GROUP, enqueue_at, multiply},
};
use crate::{
    bout::{Bout, PATIENCE},
    events::{Event, What},
    figure::Figure,
    stats::{median, milliseconds},
    workload::Turn,
};

/// The milliseconds that each group's jobs take, and the label of its share.
const LENGTHS: [(u64, &str); 6] = [
    (10, "% for jobs of 10 ms"),
    (25, "% for jobs of 25 ms"),
    (60, "% for jobs of 60 ms"),
    (150, "% for jobs of 150 ms"),
    (300, "% for jobs of 300 ms"),
    (700, "% for jobs of 700 ms"),
];
const PROCESSES: usize = 2;
const SLOTS: usize = 16;
const WARM_UP: Duration = Duration::from_secs(3);

const QUIET_JOBS: u32 = 10;
const BETWEEN_QUIET_JOBS: Duration = Duration::from_millis(200);

pub(super) fn shares(turn: &Turn) -> Result<Vec<Figure>> {
    let measured = turn.rig.options.span(Duration::from_secs(20));
    let mut bout = Bout::new(turn)?;
    let mut groups = Vec::new();
    for (ms, _) in LENGTHS {
        // No group runs dry, even if it gets every slot.
        let jobs = PROCESSES * SLOTS * (WARM_UP + measured).as_millis() as usize / ms as usize;
        groups.push(bout.send("load", in_group(&format!("ms{ms}"), jobs, ms))?.0);
    }
    bout.settle()?;
    for _ in 0..PROCESSES {
        bout.work(SLOTS, 0)?;
    }

    let mut events = bout.require(What::Started, 1, PATIENCE)?;
    let begins = events[0].at + WARM_UP;
    events.extend(bout.watch(What::Started, usize::MAX, WARM_UP + measured)?);
    let times: Vec<_> = groups.iter().map(|jobs| slot_time(&events, jobs, begins..begins + measured)).collect();
    let (least, most) = times.iter().fold((f64::MAX, 0.0), |(least, most), &time| (time.min(least), time.max(most)));
    let total: f64 = times.iter().sum();
    ensure!(total > 0.0, "no job ran after the first {WARM_UP:?}");

    let mut figures = vec![Figure::new("least share over greatest", least / most)];
    figures.extend(LENGTHS.iter().zip(times).map(|((_, label), time)| Figure::new(label, 100.0 * time / total)));
    figures.push(Figure::new("slots in use", total / measured.as_secs_f64()));
    Ok(figures)
}

/// The seconds within `window` for which the handlers of these jobs ran.
fn slot_time(events: &[Event], jobs: &Range<usize>, window: Range<Duration>) -> f64 {
    let until_its_end = |event: &Event| (window.end - event.at.clamp(window.start, window.end)).as_secs_f64();
    let change = |event: &Event| match event.what {
        What::Started => until_its_end(event),
        What::Ended => -until_its_end(event),
        What::Queued => 0.0,
    };
    events.iter().filter(|event| jobs.contains(&event.job)).map(change).sum()
}

/// A quiet group's jobs fall due with a flood of this many groups, and in the two seconds after it.
pub(super) fn behind_due_jobs(turn: &Turn, groups: usize) -> Result<Vec<Figure>> {
    let flood = turn.count(300_000);
    let mut bout = Bout::new(turn)?;
    bout.send("load", [])?;
    let time_to_load = Duration::from_secs(6) + turn.rig.options.span(Duration::from_secs(12));
    let (run_at, due) = (SystemTime::now() + time_to_load, evenkeel_bench::now() + time_to_load);
    enqueue_at(&bout, "work", 0, FIRST_GROUP, run_at)?;
    multiply(&bout, "evenkeel._scheduled", flood, flood.div_ceil(groups) as i64, None)?;
    let mut waiting = HashMap::new();
    for (job, offset) in (flood..).zip((0..QUIET_JOBS).map(|n| BETWEEN_QUIET_JOBS * n)) {
        enqueue_at(&bout, "work", job, "quiet", run_at + offset)?;
        waiting.insert(job, due + offset);
    }
    bout.settle()?;
    bout.work(256, 1)?;
    bout.await_idle_workers(1)?;
    ensure!(evenkeel_bench::now() < due, "loading the jobs took more than {time_to_load:?}");

    let mut lateness = Vec::new();
    while !waiting.is_empty() {
        ensure!(evenkeel_bench::now() < due + PATIENCE, "the quiet group's jobs did not start in {PATIENCE:?}");
        for event in bout.watch(What::Started, 1, PATIENCE)? {
            lateness.extend(waiting.remove(&event.job).map(|due| milliseconds(event.at.saturating_sub(due))));
        }
    }
    Ok(vec![
        Figure::new("ms late at most", lateness.iter().copied().fold(0.0, f64::max)),
        Figure::new("ms late at the median", median(&lateness).context("the quiet group has no jobs")?),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slot_time_is_what_the_groups_handlers_spent_within_the_window() {
        let ran = [(0, 1, Some(2)), (1, 8, Some(13)), (2, 14, Some(16)), (3, 19, None), (4, 11, Some(18))];
        let event = |what, job, at| Event { what, job, at: Duration::from_secs(at) };
        let mut events = Vec::new();
        for (job, start, end) in ran {
            events.push(event(What::Started, job, start));
            events.extend(end.map(|end| event(What::Ended, job, end)));
        }
        assert_eq!(slot_time(&events, &(0..4), Duration::from_secs(10)..Duration::from_secs(20)), 6.0);
    }
}
