//! The arithmetic behind the figures.

use std::time::Duration;

/// The value below which this `share` of the values lie, interpolated between its two neighbours.
pub(crate) fn percentile(values: &[f64], share: f64) -> Option<f64> {
    let rank = share * values.len().checked_sub(1)? as f64;
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    Some(below + (above - below) * rank.fract())
}

pub(crate) fn median(values: &[f64]) -> Option<f64> {
    percentile(values, 0.5)
}

/// Starts a second, from the first start to the `wanted`th. If that never came, the time runs to `gave_up`,
/// so that a burst followed by a stall does not pass for speed.
pub(crate) fn rate(mut starts: Vec<Duration>, wanted: usize, gave_up: Duration) -> Option<f64> {
    starts.sort();
    starts.truncate(wanted);
    let end = if starts.len() == wanted { *starts.last()? } else { gave_up };
    let elapsed = end.checked_sub(*starts.first()?).filter(|elapsed| !elapsed.is_zero())?;
    Some(starts.len() as f64 / elapsed.as_secs_f64())
}

pub(crate) fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds<const N: usize>(times: [u64; N]) -> Vec<Duration> {
        times.map(Duration::from_secs).to_vec()
    }

    #[test]
    fn the_median_is_the_middle_value_or_between_the_middle_two() {
        assert_eq!(median(&[9.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median(&[9.0, 1.0, 2.0, 4.0]), Some(3.0));
        assert_eq!(median(&[7.0]), Some(7.0));
        assert_eq!(median(&[]), None);
    }

    #[test]
    fn percentiles_run_from_the_least_to_the_greatest() {
        let values: Vec<f64> = (0..=100).rev().map(f64::from).collect();
        assert_eq!([0.0, 0.99, 1.0].map(|share| percentile(&values, share)), [0.0, 99.0, 100.0].map(Some));
        assert_eq!(percentile(&[0.0, 8.0], 0.25), Some(2.0));
    }

    #[test]
    fn a_finished_rate_ends_at_the_last_wanted_start() {
        assert_eq!(rate(seconds([12, 10, 30, 11, 11]), 4, Duration::from_secs(99)), Some(2.0));
    }

    #[test]
    fn an_unfinished_rate_counts_the_stall() {
        assert_eq!(rate(seconds([10, 11]), 4, Duration::from_secs(18)), Some(0.25));
    }

    #[test]
    fn a_rate_needs_starts_and_time() {
        assert_eq!(rate(Vec::new(), 4, Duration::from_secs(1)), None);
        assert_eq!(rate(seconds([5, 5]), 2, Duration::from_secs(9)), None);
    }
}
