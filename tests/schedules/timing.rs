//! What expressions mean, and which are refused.

use std::time::{Duration, SystemTime};

use evenkeel::{ErrorKind, Timing};
use jiff::Timestamp;

use evenkeel_tests::is_own_process_under;

use crate::schedules::kit::*;

/// The next ticks, as the zone's clocks show them.
fn upcoming(expression: &str, zone: &str, after: &str, count: usize) -> Vec<String> {
    let timing = Timing::cron(expression, zone).unwrap();
    let start = SystemTime::try_from(after.parse::<Timestamp>().unwrap()).unwrap();
    let shown =
        |tick| Timestamp::try_from(tick).unwrap().in_tz(zone.trim()).unwrap().strftime("%m-%d %H:%M%z").to_string();
    std::iter::successors(Some(start), |&tick| timing.next_after(tick)).skip(1).take(count).map(shown).collect()
}

#[test]
fn a_time_that_clocks_skip_or_repeat_ticks_once_that_day() {
    let new_york = |expression, after| upcoming(expression, "America/New_York", after, 3);
    let (spring, autumn) = ("2026-03-07T00:00-05", "2026-10-31T00:00-04");
    assert_eq!(new_york("30 1 * * *", spring), ["03-07 01:30-0500", "03-08 01:30-0500", "03-09 01:30-0400"]);
    assert_eq!(new_york("30 2 * * *", spring), ["03-07 02:30-0500", "03-08 03:00-0400", "03-09 02:30-0400"]);
    assert_eq!(new_york("30 1 * * *", autumn), ["10-31 01:30-0400", "11-01 01:30-0400", "11-02 01:30-0500"]);
    assert_eq!(new_york("30 2 * * *", autumn), ["10-31 02:30-0400", "11-01 02:30-0500", "11-02 02:30-0500"]);
}

#[test]
fn lists_and_steps_of_hours_also_tick_once_for_each_time_of_day() {
    let berlin = |expression, after| upcoming(expression, "Europe/Berlin", after, 3);
    let (spring, autumn) = ("2026-03-29T00:45+01", "2026-10-25T00:45+02");
    assert_eq!(berlin("30 1,2 * * *", spring), ["03-29 01:30+0100", "03-29 03:00+0200", "03-30 01:30+0200"]);
    assert_eq!(berlin("30 1,2 * * *", autumn), ["10-25 01:30+0200", "10-25 02:30+0200", "10-26 01:30+0100"]);
    assert_eq!(berlin("0 */2 * * *", spring), ["03-29 03:00+0200", "03-29 04:00+0200", "03-29 06:00+0200"]);
}

#[test]
fn what_ticks_in_every_hour_goes_on_as_time_passes() {
    let berlin = |after| upcoming("30 * * * *", "Europe/Berlin", after, 3);
    assert_eq!(berlin("2026-03-29T01:00+01"), ["03-29 01:30+0100", "03-29 03:30+0200", "03-29 04:30+0200"]);
    assert_eq!(berlin("2026-10-25T02:00+02"), ["10-25 02:30+0200", "10-25 02:30+0100", "10-25 03:30+0100"]);
}

#[test]
fn what_ticks_within_the_hour_keeps_ticking_when_clocks_go_back() {
    for expression in ["*/30 0-5 * * *", "0,30 1,2 * * *"] {
        assert_eq!(
            upcoming(expression, "America/New_York", "2026-11-01T01:15-04", 4),
            ["11-01 01:30-0400", "11-01 01:00-0500", "11-01 01:30-0500", "11-01 02:00-0500"]
        );
    }
    assert_eq!(
        upcoming("*/15 0-5 * * *", "Australia/Lord_Howe", "2026-04-05T01:30+11", 4),
        ["04-05 01:45+1100", "04-05 01:30+1030", "04-05 01:45+1030", "04-05 02:00+1030"]
    );
}

#[test]
fn a_day_whose_times_are_all_skipped_still_has_a_tick() {
    let berlin = upcoming("*/30 2 * * *", "Europe/Berlin", "2026-03-29T00:00+01", 2);
    assert_eq!(berlin, ["03-29 03:00+0200", "03-30 02:00+0200"]);
    // Here the skipped hour is the last of a Saturday.
    assert_eq!(upcoming("30 23 * * sat", "America/Nuuk", "2026-03-28T00:00-02", 1), ["03-29 00:00-0100"]);
}

#[test]
fn a_day_and_a_weekday_are_alternatives_unless_one_has_a_star_or_allows_every_day() {
    // April 2026 begins on a Wednesday.
    for (day, weekday, days) in [
        ("*/1", "3", [1, 8, 15, 22]),
        ("1-31", "3", [1, 8, 15, 22]),
        ("1,*", "wed", [1, 8, 15, 22]),
        ("*/2", "3", [1, 15, 29, 13]),
        ("9,20", "*/1", [9, 20, 9, 20]),
        ("9,20", "0-6", [9, 20, 9, 20]),
        ("9,20", "mon-sun", [9, 20, 9, 20]),
        ("1-7", "*/2", [2, 4, 5, 7]),
        ("1-31/14", "5", [1, 3, 10, 15]),
        ("9,20", "3", [1, 8, 9, 15]),
        ("9,20", "+3", [20, 9, 9, 20]),
    ] {
        let ticks = upcoming(&format!("0 0 {day} * {weekday}"), "UTC", "2026-03-31T12:00Z", 4);
        let ticked: Vec<u8> = ticks.iter().map(|tick| tick[3..5].parse().unwrap()).collect();
        assert_eq!(ticked, days, "{day} and {weekday}");
    }
}

#[test]
fn a_daily_time_ticks_on_every_day_of_a_year_in_any_zone() {
    let mut rng = fastrand::Rng::with_seed(1);
    for zone in ["Europe/London", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Africa/Cairo"] {
        for hour in [0, 1, 2, 23] {
            let expression = format!("{} {hour} * * *", rng.u8(..60));
            let ticks = upcoming(&expression, zone, "2026-01-01T12:00Z", 365);
            let days: std::collections::HashSet<_> = ticks.iter().map(|tick| &tick[..5]).collect();
            assert_eq!(days.len(), 365, "{expression} in {zone}");
        }
    }
}

#[test]
fn expressions_and_zones_are_read_as_people_type_them() {
    for (typed, plain) in [
        ("  0   9 *\t* MON-Fri\n", "0 9 * * 1-5"),
        ("0 9 * * Monday, tues , THURS", "0 9 * * 1,2,4"),
        ("0 9 * * saturday - sunday", "0 9 * * 0,6"),
        ("0 9 1 January,sept *", "0 9 1 1,9 *"),
        ("0 9 * * 7", "0 9 * * 0"),
        ("0 0 9 ? * mon", "0 9 * * 1"),
        ("0/20 * * * *", "0,20,40 * * * *"),
        ("*/60 * * * *", "0 * * * *"),
        ("0 9 l jan *", "0 9 31 1 *"),
        (" @Daily ", "0 0 * * *"),
        ("@weekly", "0 0 * * 0"),
        ("@monthly", "0 0 1 * *"),
    ] {
        let after = "2026-01-01T00:00Z";
        assert_eq!(upcoming(typed, " europe/BERLIN ", after, 9), upcoming(plain, "Europe/Berlin", after, 9), "{typed}");
    }
    assert_eq!(upcoming("0 0 29 feb *", "utc", "2026-01-01T00:00Z", 1), ["02-29 00:00+0000"]);
}

#[test]
fn a_bad_timing_is_refused_with_its_cause() {
    let cron = |expression: &str| Timing::cron(expression, "UTC");
    for (refused, cause) in [
        (cron(""), "needs 5 fields"),
        (cron("0 9 * *"), "and has 4"),
        (cron("0 0 9 * * * 2030"), "and has 7"),
        (cron("61 * * * *"), "\"61\" does not fit the minute (0-59)"),
        (cron("0 9 * * fri-mon"), "does not fit the day of the week"),
        (cron("*/0 * * * *"), "zero"),
        (cron("*/90 * * * *"), "a step of 90"),
        (cron("0 9 * * */14"), "a step of 14"),
        (cron("0 9 * * someday"), "illegal character"),
        (cron("0 9 * * \0"), "illegal character"),
        (cron("0 0 30 2 *"), "never ticks"),
        (cron("@every 5m"), "or an interval"),
        (cron("CRON_TZ=UTC 0 9 * * *"), "apart from the expression"),
        (cron(&"1,".repeat(1000)), "the limit is 512"),
        (Timing::cron("@daily", "Europe/Berlim"), "\"Europe/Berlim\" is not known"),
        (Timing::cron("@daily", "Etc/Unknown"), "is not known"),
        (Timing::cron("@daily", "localtime"), "is not known"),
        (Timing::cron("@daily", ""), "IANA"),
        (Timing::every(Duration::ZERO), "from 1 second"),
        (Timing::every(Duration::MAX), "to 100 years"),
    ] {
        let error = refused.expect_err(cause);
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{error}, not {cause}");
    }
}

#[test]
fn any_expression_is_refused_or_has_a_later_tick() {
    let pieces = ["*", "*", "*", "1", "5", "31", "0", "65535", "-", "/", ",", "#", "L", "W", "?", "+", "fri", "é", "ß"];
    let mut rng = fastrand::Rng::with_seed(2);
    let start = SystemTime::UNIX_EPOCH + HOUR * 500_000;
    let mut accepted = 0;
    for _ in 0..3000 {
        let mut fields = vec!["*".to_owned(); rng.usize(5..=6)];
        for _ in 0..2 {
            fields[rng.usize(..5)] = (0..rng.usize(1..=3)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        }
        if let Ok(timing) = Timing::cron(&fields.join(" "), "Europe/Berlin") {
            assert!(timing.next_after(start) > Some(start), "{fields:?}");
            accepted += 1;
        }
    }
    assert!(accepted > 50, "only {accepted} were valid");
}

#[tokio::test]
async fn a_zone_that_the_machine_lacks_is_known_all_the_same() {
    let zones = tempfile::tempdir().unwrap();
    std::fs::write(zones.path().join("Only"), "TZif").unwrap();
    let setting = format!("TZDIR={}", zones.path().display());
    if is_own_process_under(&["env", &setting]).await {
        assert!(jiff::tz::TimeZone::get("Asia/Tokyo").is_err());
        let noon = Timing::cron("0 12 * * *", "asia/tokyo").unwrap();
        assert_eq!(noon.next_after(SystemTime::UNIX_EPOCH), Some(SystemTime::UNIX_EPOCH + HOUR * 3));
    }
}
