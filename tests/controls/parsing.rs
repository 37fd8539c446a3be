//! Rates and limits as people write them.

use std::time::Duration;

use evenkeel::{Limit, Rate};
use evenkeel_tests::DAY;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

#[test]
fn rates_are_read_as_people_write_them() {
    for (texts, rate) in [
        (&["20/s", "20/sec", " 20 / second ", "20 per second", "20/1s", "20/S"][..], Rate::per_second(20)),
        (&["100/min", "100/m", "100 Per Minute", "100/60s"], Rate::per_minute(100)),
        (&["3/h", "3/hr", "3 per hour"], Rate::per_hour(3)),
        (&["5/10s", "5 per 10 seconds", "5/10 s"], Rate::new(5, Duration::from_secs(10))),
        (&["1/1h 30m", "1/90min"], Rate::new(1, Duration::from_secs(5400))),
        (&["1000/day", "1000/d", "1000/24h"], Rate::new(1000, DAY)),
        (&["600/min, burst 50", "600 per minute Burst 50", "600/1m,burst 50"], Rate::per_minute(600).with_burst(50)),
        (&["unlimited", " Unlimited "], Rate::UNLIMITED),
    ] {
        for text in texts {
            assert_eq!(text.parse::<Rate>().unwrap(), rate, "{text}");
        }
    }
}

#[test]
fn what_is_no_rate_or_limit_is_refused_with_advice_or_its_cause() {
    for text in
        ["", "20", "/s", "20/", "5/10", "-1/s", "0.5/s", "1,000/min", "20/fortnight", "99999999999/s", "1/s burst"]
    {
        let error = text.parse::<Rate>().unwrap_err().to_string();
        assert!(error.contains(&format!("{text:?} is not a rate")) && error.contains("`20/s`"), "{error}");
    }
    for (text, cause) in [
        ("0/s", "pause instead"),
        ("1/0s", "period"),
        ("1/367d", "366 days"),
        ("100/M", "minutes or months"),
        ("100/month", "`30d`"),
        ("1/1Y6M", "`365d`"),
        ("1/18446744073709551615s 1000ms", "too long"),
        ("2147483647/s", "the limit is 1000000000"),
        ("1/s, burst 0", "burst is 0"),
    ] {
        assert!(text.parse::<Rate>().unwrap_err().to_string().contains(cause), "{text}");
    }
    for text in ["", "-1", "1.5", "none"] {
        assert!(text.parse::<Limit>().unwrap_err().to_string().contains("or `unlimited`"), "{text}");
    }
    for text in ["2147483647", "3000000000", "99999999999999999999999"] {
        assert!(text.parse::<Limit>().unwrap_err().to_string().contains("at most 2147483646"), "{text}");
    }
}

#[test]
fn rates_and_limits_are_written_briefly() {
    let rates =
        [Rate::per_second(20), Rate::per_minute(5), Rate::new(2, DAY), Rate::new(5, DAY / 8640), Rate::UNLIMITED];
    assert_eq!(rates.map(|rate| rate.to_string()), ["20/s", "5/min", "2/day", "5/10s", "unlimited"]);
    assert_eq!(Rate::new(7, DAY * 90).with_burst(3).to_string(), "7/90d, burst 3");
    assert_eq!(format!("{:>5}|{:<10}|", Rate::per_hour(1), Limit::UNLIMITED), "  1/h|unlimited |");
    assert_eq!(" UNLIMITED".parse::<Limit>().unwrap(), Limit::UNLIMITED);
}

#[test]
fn the_default_burst_is_a_tenth_of_a_seconds_worth_and_at_least_one() {
    let rates = [Rate::per_hour(1), Rate::per_second(10), Rate::per_second(50), Rate::per_minute(60_000)];
    assert_eq!(rates.map(|rate| rate.burst()), [1, 1, 5, 100]);
    assert_eq!(rates.map(|rate| rate.with_burst(rate.burst())), rates);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_rate_is_read_as_it_was_written(claims in 1..=1_000_000_000_u32, count in 1..=366_u32, unit in 0..6_usize, nanos in 0..2_u64, burst in prop::option::of(prop_oneof![1..4_u32, 1..=1_000_000_000_u32])) {
        let unit = [1, 1000, 60_000, 3_600_000, 86_399_999, 86_400_000].map(Duration::from_millis)[unit];
        let rate = Rate::new(claims, (unit * count + Duration::from_nanos(nanos * 1001)).min(DAY * 366));
        for rate in [rate, Rate::per_second(25), Rate::UNLIMITED] {
            let rate = burst.map_or(rate, |burst| rate.with_burst(burst));
            prop_assert_eq!(rate.to_string().parse::<Rate>().unwrap(), rate);
        }
    }

    #[test]
    fn a_limit_is_read_as_it_was_written(handlers in 0..i32::MAX) {
        let limit = Limit::from(handlers);
        prop_assert_eq!(limit.to_string().parse::<Limit>().unwrap(), limit);
    }

    #[test]
    fn whatever_text_is_read_as_a_rate_is_written_as_the_same_rate(text in "[0-9]{0,11}( per |/)[0-9]{0,21}[ .]?(ns|ms|s|m|M|h|d|w|y|é)") {
        if let Ok(rate) = text.parse::<Rate>() {
            prop_assert_eq!(rate.to_string().parse::<Rate>().unwrap(), rate);
        }
    }

    #[test]
    fn no_rate_panics_when_it_is_shown(claims: u32, period: Duration) {
        for rate in [Rate::new(claims, period), Rate::new(claims, Duration::ZERO)] {
            prop_assert!(!rate.to_string().is_empty() && rate.burst() <= 1_000_000_000);
        }
    }
}
