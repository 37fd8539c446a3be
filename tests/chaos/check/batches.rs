//! The promises about which jobs share a call, and about the usage of its time.

use std::time::Duration;

use super::{Promise, Violation};
use crate::chaos::{
    history::{History, Run},
    protocol::{BATCH_SIZE, BEAT},
};

pub(super) fn check(history: &History) -> Vec<Violation> {
    let flow_of = |run: &Run| -> Vec<_> {
        history.bounds_of(run.job, &run.queue, run.group.as_ref()).map(|(bound, _)| bound.to_string()).collect()
    };
    let (mut violations, mut most_time) = (Vec::new(), Duration::ZERO);
    for runs in history.calls().filter(|runs| runs[0].batch.is_some()) {
        let mut violate = |promise, what: &str| {
            let (what, jobs) =
                (format!("the batch of job {} {what}", runs[0].job), runs.iter().map(|run| run.job).collect());
            violations.push(Violation { promise, at: runs[0].from, what, jobs });
        };
        if runs.iter().any(|run| flow_of(run) != flow_of(runs[0])) {
            violate(Promise::BatchOfOneFlow, "has jobs of several groups or keys");
        }
        if runs.len() > BATCH_SIZE {
            violate(Promise::WithinBatchSize, "has too many jobs");
        }
        let reported = runs.iter().filter(|run| !history.was_rescued(run));
        most_time += reported.map(|run| longest_time(history, run)).sum::<Duration>() / runs.len() as u32;
    }
    if history.batch_time > most_time {
        let what =
            format!("the usage of batches is {:?}, and their calls took {most_time:?} at most", history.batch_time);
        violations.push(Violation { promise: Promise::TimeCountsOnce, at: history.began_at, what, jobs: Vec::new() });
    }
    violations
}

/// The worker times a call on the thread that beats, and so within the two beats around it.
fn longest_time(history: &History, run: &Run) -> Duration {
    let beats = &history.processes[run.process].beats;
    let before = beats.iter().rfind(|&&beat| beat <= run.from).map_or(history.began_at, |&beat| beat);
    let after = beats.iter().find(|&&beat| beat >= run.until).map_or(run.until + BEAT, |&beat| beat);
    after - before
}
