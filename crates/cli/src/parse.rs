//! Values as people type them.

use std::time::{Duration, SystemTime};

use evenkeel_core::JobId;
use evenkeel_duration::ParseError;
use jiff::{
    Timestamp, ZonedDateTime,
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
    evenkeel_duration::parse(text).map_err(|fault| format!("{text:?} {fault}"))
}

/// A time at which `2h` means two hours ago, and `03:00` the last time that the clock said so.
pub(crate) fn past(text: &str) -> Result<SystemTime, String> {
    time(text, Side::Past)
}

/// A time at which `2h` means in two hours, and `03:00` the next time that the clock says so.
pub(crate) fn future(text: &str) -> Result<SystemTime, String> {
    time(text, Side::Future)
}

/// A time on a day that is named in UTC, whatever this machine's zone.
pub(crate) fn utc_day(text: &str) -> Result<SystemTime, String> {
    past(&format!("{} UTC", text.trim())).or_else(|_| past(text))
}

#[derive(Clone, Copy)]
enum Side {
    Past,
    Future,
}

fn time(text: &str, side: Side) -> Result<SystemTime, String> {
    let (text, now) = (text.trim(), Timestamp::now());
    let time = match exact(text).or_else(|| on_the_clock(text, side, now)) {
        None => from_now(text, side, now)?,
        time => time,
    };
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

/// `None` if the text is no such time, and an error if it is one that could be misread.
fn from_now(text: &str, side: Side, now: Timestamp) -> Result<Option<Timestamp>, String> {
    // Only the words around the duration may lose their case, because `M` is not `m`.
    let lower = text.to_ascii_lowercase();
    let (side, span) = if lower == "now" {
        return Ok(Some(now));
    } else if let Some(span) = lower.strip_suffix("ago") {
        (Side::Past, &text[..span.len()])
    } else if let Some(span) = text.strip_prefix('-') {
        (Side::Past, span)
    } else if let Some(span) = lower.strip_prefix("in ").or_else(|| lower.strip_prefix('+')) {
        (Side::Future, &text[text.len() - span.len()..])
    } else if text.contains(':') {
        return Ok(None);
    } else {
        (side, text)
    };
    match (evenkeel_duration::parse(span), side) {
        (Ok(span), Side::Past) => Ok(now.checked_sub(span).ok()),
        (Ok(span), Side::Future) => Ok(now.checked_add(span).ok()),
        (Err(ParseError::Malformed), _) => Ok(None),
        (Err(fault), _) => Err(format!("{text:?} {fault}")),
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
