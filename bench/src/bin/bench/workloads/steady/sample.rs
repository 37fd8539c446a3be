//! What the steady workload sees in one interval, and how intervals add up.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use crate::stats::percentile;

/// Samples in a row of the table: a minute's, by default.
pub(super) const IN_A_ROW: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Steady,
    Snapshot,
    Recovery,
}

impl Phase {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Steady => "steady",
            Self::Snapshot => "snapshot",
            Self::Recovery => "recovery",
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Sample {
    pub(super) phase: Phase,
    pub(super) during: Range<Duration>,
    pub(super) queued: usize,
    /// For each job that started, the time from its enqueue call.
    pub(super) wait_ms: Vec<f64>,
    pub(super) backlog: usize,
    /// Each table's size, with its indexes.
    pub(super) megabytes: BTreeMap<String, f64>,
}

impl Sample {
    pub(super) fn new(
        phase: Phase,
        during: Range<Duration>,
        queued: usize,
        mut wait_ms: Vec<f64>,
        backlog: usize,
        megabytes: BTreeMap<String, f64>,
    ) -> Self {
        // Each rewrite of the report sorts these again, which is cheap once they are in order.
        wait_ms.sort_by(f64::total_cmp);
        Self { phase, during, queued, wait_ms, backlog, megabytes }
    }

    pub(super) fn waits(&self) -> Option<Waits> {
        Waits::of(std::slice::from_ref(self))
    }
}

/// The samples of each row. No row spans two phases.
pub(super) fn rows(samples: &[Sample]) -> impl Iterator<Item = &[Sample]> {
    samples.chunk_by(|one, next| one.phase == next.phase).flat_map(|phase| phase.chunks(IN_A_ROW))
}

/// What `count` counts, a second.
pub(super) fn rate(samples: &[Sample], count: impl Fn(&Sample) -> usize) -> f64 {
    let elapsed: Duration = samples.iter().map(|sample| sample.during.end - sample.during.start).sum();
    samples.iter().map(count).sum::<usize>() as f64 / elapsed.as_secs_f64()
}

/// In milliseconds.
#[derive(Debug, PartialEq)]
pub(super) struct Waits {
    pub(super) median: f64,
    pub(super) p99: f64,
}

impl Waits {
    /// Over all the jobs of these samples, if any started.
    pub(super) fn of(samples: &[Sample]) -> Option<Self> {
        let mut all: Vec<f64> = samples.iter().flat_map(|sample| sample.wait_ms.iter().copied()).collect();
        all.sort_by(f64::total_cmp);
        Some(Self { median: percentile(&all, 0.5)?, p99: percentile(&all, 0.99)? })
    }

    pub(super) fn is_back_to(&self, usual: &Self) -> bool {
        self.median <= 1.5 * usual.median && self.p99 <= 2.0 * usual.p99
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(phase: Phase, seconds: Range<u64>, wait_ms: &[f64]) -> Sample {
        let during = Duration::from_secs(seconds.start)..Duration::from_secs(seconds.end);
        Sample::new(phase, during, 0, wait_ms.to_vec(), 0, BTreeMap::new())
    }

    #[test]
    fn a_row_weighs_jobs_and_seconds_and_not_samples() {
        let row = [sample(Phase::Steady, 0..1, &[1.0, 2.0, 3.0, 4.0]), sample(Phase::Steady, 1..10, &[90.0])];
        assert_eq!(rate(&row, |sample| sample.wait_ms.len()), 0.5);
        assert_eq!(Waits::of(&row).unwrap().median, 3.0);
    }

    #[test]
    fn a_new_phase_begins_a_new_row() {
        let phase = |n| if n < 8 { Phase::Steady } else { Phase::Snapshot };
        let samples: Vec<_> = (0..11).map(|n| sample(phase(n), n..n + 1, &[])).collect();
        assert_eq!(rows(&samples).map(<[_]>::len).collect::<Vec<_>>(), [6, 2, 3]);
    }

    #[test]
    fn recovery_needs_the_tail_as_well_as_the_median() {
        let usual = Waits { median: 4.0, p99: 20.0 };
        assert!(Waits { median: 5.0, p99: 30.0 }.is_back_to(&usual));
        assert!(!Waits { median: 4.0, p99: 900.0 }.is_back_to(&usual));
        assert!(!Waits { median: 9.0, p99: 20.0 }.is_back_to(&usual));
    }
}
