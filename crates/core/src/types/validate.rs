//! The limits on what users send. `sql/enqueue` checks the same for jobs that come from SQL.

use std::time::{Duration, SystemTime};

use crate::Error;

const NAME_BYTES: usize = 128;
const KEY_BYTES: usize = 512;
const ERROR_BYTES: usize = 16 * 1024;
const LONGEST_WAIT: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);
const YEAR_10000: Duration = Duration::from_secs(253_402_300_800);

pub(crate) fn name(what: &str, name: &str) -> Result<(), Error> {
    let fault = if name.is_empty() {
        "is empty".to_owned()
    } else if name.len() > NAME_BYTES {
        format!("has {} bytes, and the limit is {NAME_BYTES}", name.len())
    } else if name.contains(char::is_control) || name.trim_matches(' ') != name {
        format!("{name:?} has a control character, or a space at one end")
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!("the {what} name {fault}")))
}

pub(crate) fn group_key(key: &str) -> Result<(), Error> {
    self::key("group", key)
}

pub(crate) fn key(what: &str, key: &str) -> Result<(), Error> {
    let fault = if key.is_empty() {
        "is empty: use `None` for a job without one".to_owned()
    } else if key.len() > KEY_BYTES {
        format!("has {} bytes, and the limit is {KEY_BYTES}", key.len())
    } else if key.contains('\0') {
        format!("{key:?} has a NUL character, which PostgreSQL cannot store")
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!("the {what} key {fault}")))
}

/// A duration as options store it, capped in the same way as [`seconds`].
pub(crate) fn to_ms(duration: Duration) -> u64 {
    duration.min(LONGEST_WAIT).as_millis() as u64
}

/// The same, for one that must not round to nothing.
pub(crate) fn milliseconds(what: &str, duration: Duration) -> Result<u64, Error> {
    if duration < Duration::from_millis(1) {
        return Err(Error::invalid(format!("{what} must be at least 1 ms")));
    }
    Ok(to_ms(duration))
}

/// A duration as the database takes it, capped so that no sum with it overflows.
pub(crate) fn seconds(duration: Duration) -> f64 {
    duration.min(LONGEST_WAIT).as_secs_f64()
}

/// A time as the database takes it. Any time in the past means now.
pub(crate) fn run_at(time: SystemTime) -> Result<String, Error> {
    self::time("run_at", time)
}

pub(crate) fn time(what: &str, time: SystemTime) -> Result<String, Error> {
    if time >= SystemTime::UNIX_EPOCH + YEAR_10000 {
        return Err(Error::invalid(format!("{what} is after the year 9999")));
    }
    Ok(humantime::format_rfc3339_micros(time.max(SystemTime::UNIX_EPOCH)).to_string())
}

/// An error's message, cut and cleaned so that it can always be stored.
pub(crate) fn error_text(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(ERROR_BYTES)];
    let clean = kept.replace('\0', "\u{FFFD}");
    if kept.len() == text.len() {
        return clean;
    }
    format!("{clean}… (cut from {} bytes)", text.len())
}
