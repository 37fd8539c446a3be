//! How Evenkeel reads and writes durations, in its macros, its rates, its command and its dashboard.
//!
//! A duration is one or more numbers with units, largest first, as in `90s`, `1.5 hours` or `2d 12h`. The forms
//! `01:30:00` and `PT90M` are read too. Whatever could mean two lengths of time is refused.

mod error;
mod read;
mod write;

pub use error::ParseError;
pub use read::parse;
pub use write::{exact, rounded};

// In nanoseconds.
const SECOND: u128 = 1_000_000_000;
const MINUTE: u128 = 60 * SECOND;
const HOUR: u128 = 60 * MINUTE;
const DAY: u128 = 24 * HOUR;
const WEEK: u128 = 7 * DAY;

/// The length and the names of each, largest first. The first name is the one that is written.
const UNITS: [(u128, &[&str]); 8] = [
    (WEEK, &["w", "wk", "wks", "week", "weeks"]),
    (DAY, &["d", "day", "days"]),
    (HOUR, &["h", "hr", "hrs", "hour", "hours"]),
    (MINUTE, &["m", "min", "mins", "minute", "minutes"]),
    (SECOND, &["s", "sec", "secs", "second", "seconds"]),
    (1_000_000, &["ms", "msec", "msecs", "milli", "millis", "millisecond", "milliseconds"]),
    (1000, &["us", "\u{b5}s", "\u{3bc}s", "usec", "usecs", "micro", "micros", "microsecond", "microseconds"]),
    (1, &["ns", "nsec", "nsecs", "nano", "nanos", "nanosecond", "nanoseconds"]),
];
