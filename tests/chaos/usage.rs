//! Holds the view `usage` against what claims and handlers have recorded of a round.

use std::{collections::BTreeMap, time::Duration};

use evenkeel::observe::DayUsage;

use super::{
    history::{History, Run},
    protocol::Ending,
};

pub(super) fn judge(history: &History) {
    let mut unmatched_starts = BTreeMap::<_, i64>::new();
    for start in &history.starts {
        *unmatched_starts.entry((start.queue.as_str(), start.group.as_deref())).or_default() += 1;
    }
    for day in &history.usage {
        *unmatched_starts.entry((day.queue(), day.group())).or_default() -= day.attempts().cast_signed();
    }
    assert!(unmatched_starts.values().all(|&starts| starts >= 0), "an attempt was counted twice: {unmatched_starts:?}");

    let time_of = |counts: &dyn Fn(&Run) -> bool| -> Duration {
        let of_call = |runs: Vec<&Run>| {
            runs.iter().filter(|run| counts(run)).map(|run| run.until - run.from).sum::<Duration>() / runs.len() as u32
        };
        history.calls().map(of_call).sum()
    };
    let used: Duration = history.usage.iter().map(DayUsage::slot_time).sum();
    let reported = time_of(&|run| was_reported(history, run));
    let unrescued = time_of(&|run| run.ending != Ending::Vanished && !history.was_rescued(run));
    println!("usage: {used:?}, for {unrescued:?} of handlers that ended and were not rescued");
    assert!(used >= reported, "the usage is {used:?}, and the runs whose results are stored took {reported:?}");
}

/// A job that completes in its own transaction can succeed without a report.
fn was_reported(history: &History, run: &Run) -> bool {
    history.stored.get(&run.job).is_some_and(|job| {
        (job.output == Some(run.claim) && job.writes.is_none())
            || job.failure(run.claim).is_some_and(|it| !it.is_rescue)
    })
}
