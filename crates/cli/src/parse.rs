//! Values as people type them.

use std::time::{Duration, SystemTime};

use evenkeel_core::JobId;
use jiff::{
    SignedDuration, Timestamp, ZonedDateTime,
    civil::{Date, DateTime, Time},
    tz::TimeZone,
};

/// None of them can be read in two ways, as `05/06/2031` can.
const DAYS: [&str; 7] = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"];

pub(crate) fn key(text: &str) -> Result<String, String> {
    if text.is_empty() { Err("a key cannot be empty".to_owned()) } else { Ok(text.to_owned()) }
}

pub(crate) fn job_id(text: &str) -> Result<JobId, String> {
    text.trim().trim_start_matches('#').parse().map_err(|_| "a job's id is a whole number, such as 42".to_owned())
}

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    // To one parser `5M` is months, and to most people minutes.
    if text.strip_suffix('M').is_some_and(|number| number.trim().parse::<f64>().is_ok()) {
        return Err(format!("{text:?} could be minutes or months: write `min` or `months`"));
    }
    // To the other `1,000h` is one hour.
    if text.split(',').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
        return Err(format!("{text:?} has a comma in a number: write `1.5h` or `1500s`"));
    }
    let lower = text.to_lowercase();
    let other_forms = || Duration::try_from(lower.parse::<SignedDuration>().ok()?).ok();
    // humantime 2.4 panics on a sum just beyond `Duration::MAX`, which takes a long number or many.
    let is_modest = lower.len() <= 100 && lower.split(char::is_alphabetic).all(|number| number.trim().len() <= 10);
    is_modest.then(|| humantime::parse_duration(&lower).ok()).flatten().or_else(other_forms).ok_or_else(|| {
        format!(
            "{text:?} is not a duration: give a number from 0 with a unit, as in `90s`, `5 min`, `1.5h` or `2d 12h`"
        )
    })
}

/// A time at which `2h` means two hours ago, and `03:00` the last time that the clock said so.
pub(crate) fn past(text: &str) -> Result<SystemTime, String> {
    time(text, Side::Past)
}

/// A time at which `2h` means in two hours, and `03:00` the next time that the clock says so.
pub(crate) fn future(text: &str) -> Result<SystemTime, String> {
    time(text, Side::Future)
}

#[derive(Clone, Copy)]
enum Side {
    Past,
    Future,
}

fn time(text: &str, side: Side) -> Result<SystemTime, String> {
    let (text, now) = (text.trim(), Timestamp::now());
    let time = exact(text).or_else(|| on_the_clock(text, side, now)).or_else(|| from_now(text, side, now));
    time.and_then(|time| time.try_into().ok()).ok_or_else(|| {
        format!(
            "{text:?} is not a time: write `2h ago`, `in 10 min`, `03:00`, `yesterday 9pm`, `2031-05-17`, \
            `2031-05-17 03:00 Europe/Berlin` or `2031-05-17T03:00:00Z`"
        )
    })
}

fn exact(text: &str) -> Option<Timestamp> {
    match text.strip_prefix('@') {
        Some(seconds) => Timestamp::from_second(seconds.parse().ok()?).ok(),
        None => {
            let zoned = || text.parse::<ZonedDateTime>().ok().map(|time| time.timestamp());
            // Logs often have a space before the offset.
            let joined = || text.rsplit_once(' ').and_then(|(time, offset)| format!("{time}{offset}").parse().ok());
            text.parse().ok().or_else(zoned).or_else(joined)
        }
    }
}

fn from_now(text: &str, side: Side, now: Timestamp) -> Option<Timestamp> {
    let lower = text.to_lowercase();
    let (side, span) = if lower == "now" {
        return Some(now);
    } else if let Some(span) = lower.strip_suffix("ago").or_else(|| lower.strip_prefix('-')) {
        (Side::Past, duration(span))
    } else if let Some(span) = lower.strip_prefix("in ").or_else(|| lower.strip_prefix('+')) {
        (Side::Future, duration(span))
    } else if text.contains(':') {
        return None;
    } else {
        (side, duration(text))
    };
    match side {
        Side::Past => now.checked_sub(span.ok()?).ok(),
        Side::Future => now.checked_add(span.ok()?).ok(),
    }
}

/// A day, a time of day or both, in the zone that follows them or else in this machine's.
fn on_the_clock(text: &str, side: Side, now: Timestamp) -> Option<Timestamp> {
    let named = text.rsplit_once(' ').and_then(|(rest, zone)| Some((rest.trim(), TimeZone::get(zone).ok()?)));
    let (text, zone) = named.unwrap_or_else(|| (text, TimeZone::system()));
    let now = zone.to_datetime(now);
    let mut splits = text.match_indices(' ').map(|(at, _)| text.split_at(at)).chain([(text, "")]);
    let time = if let Some((day, rest)) = splits.find_map(|(first, rest)| Some((day(first, now.date())?, rest))) {
        day.to_datetime(if rest.is_empty() { Time::midnight() } else { time_of_day(rest)? })
    } else if let Some(time) = time_of_day(text) {
        let day = match side {
            Side::Past if time > now.time() => now.date().yesterday().ok()?,
            Side::Future if time < now.time() => now.date().tomorrow().ok()?,
            _ => now.date(),
        };
        day.to_datetime(time)
    } else {
        text.parse::<DateTime>().ok().filter(|_| text.contains('-'))?
    };
    zone.to_timestamp(time).ok()
}

fn day(text: &str, today: Date) -> Option<Date> {
    match text.to_lowercase().replace(',', "").as_str() {
        "yesterday" => today.yesterday().ok(),
        "today" => Some(today),
        "tomorrow" => today.tomorrow().ok(),
        // `%Y` also takes the `31` of `31-05-17`, which could be a day, for the year 31.
        date => DAYS.iter().filter_map(|format| Date::strptime(format, date).ok()).find(|date| date.year() >= 1000),
    }
}

fn time_of_day(text: &str) -> Option<Time> {
    let text = text.to_lowercase().replace("at ", "").replace(' ', "").replace("a.m.", "am").replace("p.m.", "pm");
    let formats = ["%H:%M", "%H:%M:%S%.f", "%I%p", "%I:%M%p"];
    formats.into_iter().find_map(|format| Time::strptime(format, &text).ok())
}
