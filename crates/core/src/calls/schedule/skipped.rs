//! The tick that stands in for the times that a change of the clocks skips.
//!
//! croner has one only for expressions that do not tick twice in a repeated hour, and only if the date stays the same.

use croner::Cron;
use jiff::{SignedDuration, Timestamp, tz::TimeZone};

use super::cron::is_hourly;

/// Bounds the search for an expression that has no other tick.
const MOST_CHANGES: usize = 100;

/// The first of these changes of the clocks that skips a time of the expression. What ticks in every hour needs none.
pub(super) fn first_tick(cron: &Cron, zone: &TimeZone, changes: impl Iterator<Item = Timestamp>) -> Option<Timestamp> {
    changes.take(MOST_CHANGES).find(|&change| !is_hourly(&cron.pattern) && skips_a_time(cron, zone, change))
}

fn skips_a_time(cron: &Cron, zone: &TimeZone, change: Timestamp) -> bool {
    let after = |seconds: i32| change.checked_add(SignedDuration::from_secs(seconds.into())).ok();
    let (Some(just_before), Some(&second)) = (after(-1), cron.pattern.seconds.values().first()) else { return false };
    let old_offset = zone.to_offset(just_before);
    let skipped_seconds = zone.to_offset(change).seconds() - old_offset.seconds();
    // Clocks that had not been changed would show the skipped times.
    (i32::from(second)..skipped_seconds)
        .step_by(60)
        .filter_map(after)
        .any(|time| cron.is_time_matching(&time.to_zoned_datetime(TimeZone::fixed(old_offset))).unwrap_or(false))
}
