use std::time::Duration;

use crate::{SECOND, UNITS, WEEK};

/// Writes `90d` or `1h 30m`, which [`parse`](crate::parse) reads as the same duration.
pub fn exact(duration: Duration) -> String {
    write(duration.as_nanos(), UNITS.len())
}

/// Writes an age or a wait, rounded down: in two units, as in `3h 20m`, or in one below a minute.
pub fn rounded(duration: Duration) -> String {
    let nanos = duration.as_nanos();
    write(nanos - nanos % if nanos < SECOND { 1_000_000 } else { SECOND }, 2)
}

/// Begins with the largest unit that fits, and goes through so many. People count long times in days, not weeks.
fn write(mut nanos: u128, units: usize) -> String {
    let (whole, mut terms) = (nanos, Vec::new());
    for (unit, names) in UNITS.iter().filter(|(unit, _)| *unit < WEEK && *unit <= whole).take(units) {
        if nanos >= *unit {
            terms.push(format!("{}{}", nanos / unit, names[0]));
        }
        nanos %= unit;
    }
    if terms.is_empty() { "0s".to_owned() } else { terms.join(" ") }
}
