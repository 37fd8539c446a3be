//! Values in words, for people.

use std::{
    fmt::Display,
    time::{Duration, SystemTime},
};

pub(crate) use evenkeel_core::display::harmless_json;
use evenkeel_core::{Figure, LimitSource, Setting, display::is_harmful, limit_kinds::Amount};
use evenkeel_duration::rounded;
use itertools::Itertools;
use jiff::Timestamp;

const LONGEST_LINE: usize = 4000;

/// Text that can neither steer a terminal nor reorder what stands beside it, cut to about `longest` characters.
pub(crate) fn harmless(text: &str, longest: usize) -> String {
    let (mut shown, mut length) = (String::new(), 0);
    for c in text.chars() {
        if length >= longest {
            shown.push('…');
            break;
        } else if is_harmful(c) {
            length += c.escape_default().len();
            shown.extend(c.escape_default());
        } else {
            length += 1;
            shown.push(c);
        }
    }
    shown
}

pub(crate) fn line(sentence: &str) -> String {
    harmless(sentence, LONGEST_LINE) + "\n"
}

pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(crate) fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

/// Those of the remarks that hold.
pub(crate) fn remarks<'a>(remarks: impl IntoIterator<Item = (bool, &'a str)>) -> String {
    remarks.into_iter().filter_map(|(holds, remark)| holds.then_some(remark)).join(", ")
}

pub(crate) fn wait(wait: Figure<Duration>) -> String {
    match wait.is_exact() {
        true if wait.get().is_zero() => "-".to_owned(),
        true => rounded(wait.get()),
        false => rounded(wait.get()) + "+",
    }
}

pub(crate) fn relative(time: SystemTime) -> String {
    match time.elapsed() {
        Ok(past) => format!("{} ago", rounded(past)),
        Err(future) => format!("in {}", rounded(future.duration())),
    }
}

pub(crate) fn time(time: SystemTime) -> String {
    format!("{:.0} ({})", timestamp(time), relative(time))
}

/// In UTC.
pub(crate) fn day(time: SystemTime) -> String {
    timestamp(time).strftime("%F").to_string()
}

pub(super) fn timestamp(time: SystemTime) -> Timestamp {
    Timestamp::try_from(time).unwrap_or(Timestamp::MAX)
}

/// A value and where it is set, with what the code declares if that is overridden.
pub(crate) fn setting(setting: Setting<Amount>) -> String {
    let (value, declared, source) = (setting.get(), setting.declared(), setting.source());
    match (source, source.as_str().strip_prefix("declared_")) {
        (LimitSource::Default, _) => value.to_string(),
        (_, Some(owner)) => format!("{value} (declared for the {owner})"),
        (_, None) => format!("{value} (set for the {source}; by the code alone, {declared})"),
    }
}
