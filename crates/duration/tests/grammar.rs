//! Durations as people type them, and as they are shown.

use std::time::Duration;

use evenkeel_duration::{ParseError, exact, parse, rounded};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

const DAY_MS: u64 = 86_400_000;

#[test]
fn durations_are_read_as_people_type_them() {
    for (texts, milliseconds) in [
        (&["0", "0s", "0ns", "PT0S"][..], 0),
        (&["500ms", "500 Milliseconds", "500MS", "0.5s", ".5 sec", "500000\u{b5}s"], 500),
        (&["90s", " 90 S ", "1m30s", "+1.5m", "1 minute and 30 seconds", "1\u{a0}min, 30\u{a0}s"], 90_000),
        (&["1h30m", "1H 30Min", "1.5 HOURS", "90m", "01:30:00", "PT90M", "pt1h30m", "PT1.5H"], 5_400_000),
        (&["2d 12h", "2D12H", "2.5 days", "2 days 12:00:00", "P2DT12H"], DAY_MS * 5 / 2),
        (&["2w", "2 weeks", "1wk 7d", "P2W"], 14 * DAY_MS),
    ] {
        for text in texts {
            assert_eq!(parse(text), Ok(Duration::from_millis(milliseconds)), "{text}");
        }
    }
}

#[test]
fn what_could_mean_two_things_or_nothing_is_refused() {
    for (texts, error) in [
        (&["1M", "10 M", "1H 30M", "1.5M", "6M 2d", "1m 2d"][..], ParseError::MinutesOrMonths),
        (&["1Y6M", "1y", "2 months", "1mo", "1 mon 2 days", "P1M", "P1Y", "p1mt5m"], ParseError::NoFixedLength),
        (&["1,000s", "1,5h", "PT1,5H"], ParseError::CommaInNumber),
        (&["30s 1m", "1h 1h", "1min 2d"], ParseError::OutOfOrder),
        (&["18446744073709551615s 1000ms", "9999999999999999999999999999999999999999999w"], ParseError::TooLong),
        (&["", "10", "h", ".s", "1h30", "1 000s", "-5s", "1:30", "::", "1e3s", "1.2.3s"], ParseError::Malformed),
        (&["P", "PT", "soon", "5 parsecs", "5m ago", "\u{665}s"], ParseError::Malformed),
    ] {
        for text in texts {
            assert_eq!(parse(text), Err(error), "{text}");
        }
    }
}

#[test]
fn durations_are_written_briefly() {
    let durations = [0, 450, 1500, 200_000, 5_400_000, DAY_MS + 60_000, 90 * DAY_MS].map(Duration::from_millis);
    assert_eq!(durations.map(exact), ["0s", "450ms", "1s 500ms", "3m 20s", "1h 30m", "1d 1m", "90d"]);
    assert_eq!(durations.map(rounded), ["0s", "450ms", "1s", "3m 20s", "1h 30m", "1d", "90d"]);
}

/// Of every magnitude, from nothing to the longest.
fn durations() -> impl Strategy<Value = Duration> {
    let nanos = prop_oneof![Just(0), 0..1000_u32, 0..1_000_000_000_u32];
    (any::<u64>(), 0..=64_u32, nanos)
        .prop_map(|(seconds, shift, nanos)| Duration::new(seconds.checked_shr(shift).unwrap_or(0), nanos))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(3), cases: 2000, failure_persistence: None, ..Config::default() })]

    /// Errors and logs write durations with `Debug`.
    #[test]
    fn a_duration_is_read_as_it_was_written(duration in durations()) {
        prop_assert_eq!(parse(&exact(duration)), Ok(duration));
        prop_assert_eq!(parse(&format!("{duration:?}")), Ok(duration));
    }

    #[test]
    fn a_rounded_duration_is_read_as_a_little_less(duration in durations()) {
        let read = parse(&rounded(duration)).unwrap();
        prop_assert!(read <= duration && duration - read <= read.max(Duration::from_millis(1)));
        prop_assert_eq!(rounded(read), rounded(duration));
    }

    #[test]
    fn no_text_panics(text in "[+P]?([0-9.,:]{0,45} ?(ns|ms|s|m|M|h|d|w|y|T|é| and )){0,4}[0-9:.]{0,9}") {
        if let Ok(duration) = parse(&text) {
            prop_assert_eq!(parse(&exact(duration)), Ok(duration));
        }
    }
}
