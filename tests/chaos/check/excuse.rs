//! Where strictness ends: blocking work whose worker is cut off, and a process frozen past its lease.

use std::time::Duration;

use crate::chaos::{
    history::{History, Run},
    protocol::BEAT,
};

/// A longer gap between beats is a freeze, whether a signal or an overloaded machine caused it. Shorter
/// ones fit well within the fifth of a lease by which a worker stops early.
const FREEZE: Duration = BEAT.saturating_mul(5);
/// A handler that was frozen in the middle of a poll ends that poll, and is dropped at its next.
const BEATS_TO_STOP: usize = 3;

/// From when this run no longer counts against its group and its job, if it outlived its lease in one of
/// the two stated ways. That is never before its job was rescued.
pub(crate) fn excused_from(history: &History, run: &Run) -> Option<Duration> {
    let job = history.stored.get(&run.job)?;
    let rescue = job.failure(run.claim).filter(|failure| failure.is_rescue).map(|failure| failure.at);
    // The rescue of a job that its handler's transaction has completed stores a success.
    let rescued_at = rescue.or(job.finished_at.filter(|_| job.was_completed_by(run.claim)))?;
    let from = if run.blocks { rescued_at } else { rescued_at.max(final_freeze(history, run)?) };
    (from < run.until).then_some(from)
}

/// The start of the freeze straight after which the run ended. A run that carried on has no excuse.
fn final_freeze(history: &History, run: &Run) -> Option<Duration> {
    let beats = &history.processes[run.process].beats;
    let (mut later, mut awake_beats, mut frozen_from) = (run.until, 0, None);
    for &beat in beats[..beats.partition_point(|&beat| beat < run.until)].iter().rev() {
        if later - beat > FREEZE {
            (frozen_from, awake_beats) = (Some(beat), 0);
        } else if awake_beats == BEATS_TO_STOP {
            break;
        } else {
            awake_beats += 1;
        }
        later = beat;
    }
    frozen_from
}
