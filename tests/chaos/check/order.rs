//! A job of a sequence starts only when all before it have ended for good. One producer makes each sequence, so
//! ids are in the order of commits.

use super::{Promise, Violation};
use crate::chaos::history::History;

pub(super) fn check(history: &History) -> Vec<Violation> {
    let mut violations = Vec::new();
    for start in &history.starts {
        let Some(sequence) = history.sequence_of(start.job) else { continue };
        let mut earlier = history.stored.range(..start.job).filter(|(_, job)| job.sequence.as_ref() == Some(sequence));
        if let Some((&unfinished, _)) = earlier.find(|(_, job)| job.finished_at.is_none_or(|at| at > start.at)) {
            let what = format!("job {} of {sequence} started before job {unfinished} had ended", start.job);
            violations.push(Violation {
                promise: Promise::InOrder,
                at: start.at,
                what,
                jobs: vec![unfinished, start.job],
            });
        }
    }
    violations
}
