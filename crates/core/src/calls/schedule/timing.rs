use std::time::{Duration, SystemTime};

use croner::Cron;
use jiff::{Timestamp, ZonedDateTime, tz::TimeZone};
use serde::Deserialize;

use super::{cron, skipped};
use crate::Error;

const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// When a [`Schedule`](crate::Schedule) ticks: by a cron expression, or at an interval.
///
/// ```
/// # use std::time::{Duration, SystemTime};
/// # use evenkeel_core::Timing;
/// let mornings = Timing::cron("0 9 * * mon-fri", "Europe/Berlin")?;
/// assert!(mornings.next_after(SystemTime::now()).is_some());
///
/// let often = Timing::every(Duration::from_secs(90))?;
/// assert!(Timing::cron("0 0 30 feb *", "UTC").is_err());
/// # Ok::<(), evenkeel_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Timing(Rule);

#[derive(Debug, Clone)]
enum Rule {
    Cron { expression: String, cron: Box<Cron>, zone: TimeZone },
    Every { milliseconds: i64 },
}

/// A timing as the database holds it.
#[derive(Debug, Default, Deserialize)]
pub(super) struct Columns {
    pub(super) cron: Option<String>,
    pub(super) time_zone: Option<String>,
    pub(super) every_ms: Option<i64>,
}

impl Timing {
    /// Ticks when the clocks of `time_zone`, an IANA name such as `"Europe/Berlin"` or `"UTC"`, match `expression`.
    ///
    /// The expression has five fields (minute, hour, day of the month, month, day of the week), or six with
    /// the second first, or is a nickname such as `@daily`. One that can never match is refused.
    ///
    /// A day of the month and a day of the week are alternatives. But if either begins with `*` or allows every day, a date
    /// must match both.
    ///
    /// Times that a change of the clocks skips have one tick, right after the change. A time that it repeats ticks only the
    /// first time, unless the expression names several minutes. An expression that matches every hour goes on as time passes.
    pub fn cron(expression: &str, time_zone: &str) -> Result<Self, Error> {
        let timing = Self::parse(expression, time_zone)?;
        // Without a field for the year, whatever matches once goes on matching.
        timing.next(Timestamp::UNIX_EPOCH)?;
        Ok(timing)
    }

    /// Ticks once in each `interval`, counted from when the schedule is first set, however long its jobs take.
    /// The interval is from 1 second to 100 years, and is kept to the millisecond.
    pub fn every(interval: Duration) -> Result<Self, Error> {
        if !(SHORTEST_INTERVAL..=LONGEST_INTERVAL).contains(&interval) {
            return Err(Error::invalid(format!(
                "the interval is {interval:?}, and must be from 1 second to 100 years"
            )));
        }
        Ok(Self(Rule::Every { milliseconds: interval.as_millis() as i64 }))
    }

    /// The first tick of a schedule that is set at `time`, which is also the tick that follows one at `time`.
    /// `None` if that is thousands of years away.
    pub fn next_after(&self, time: SystemTime) -> Option<SystemTime> {
        self.next(time.try_into().ok()?).ok()?.try_into().ok()
    }

    fn parse(expression: &str, time_zone: &str) -> Result<Self, Error> {
        Ok(Self(Rule::Cron {
            cron: Box::new(cron::parse(expression).map_err(Error::invalid)?),
            zone: cron::time_zone(time_zone).map_err(Error::invalid)?,
            expression: expression.trim().to_owned(),
        }))
    }

    pub(super) fn next(&self, after: Timestamp) -> Result<Timestamp, Error> {
        match &self.0 {
            Rule::Cron { expression, cron, zone } => {
                let shown =
                    cron.find_next_occurrence(&whole_second(after, zone)?, false).ok().map(|tick| tick.timestamp());
                let changes = zone.following(after).map(|change| change.timestamp());
                let changes = changes.take_while(|&change| shown.is_none_or(|shown| change < shown));
                skipped::first_tick(cron, zone, changes).or(shown).ok_or_else(|| {
                    Error::invalid(format!("the cron expression {expression:?} never ticks: no such date comes"))
                })
            }
            Rule::Every { milliseconds } => later_by(after, *milliseconds),
        }
    }

    /// The last tick from `first`, which is one, up to `now`. It costs the same however many lie between.
    pub(super) fn latest(&self, first: Timestamp, now: Timestamp) -> Result<Timestamp, Error> {
        match &self.0 {
            Rule::Cron { cron, zone, .. } => {
                let tick = cron.find_previous_occurrence(&whole_second(now, zone)?, true);
                let shown = tick.map_or(first, |tick| tick.timestamp().max(first));
                let changes = zone.preceding(later_by(now, 1)?).map(|change| change.timestamp());
                let changes = changes.filter(|&change| change <= now).take_while(|&change| change > shown);
                Ok(skipped::first_tick(cron, zone, changes).unwrap_or(shown))
            }
            Rule::Every { milliseconds } => {
                let elapsed = now.duration_since(first).as_millis() as i64;
                later_by(first, elapsed - elapsed % milliseconds)
            }
        }
    }

    pub(super) fn to_columns(&self) -> Columns {
        match &self.0 {
            Rule::Cron { expression, zone, .. } => Columns {
                cron: Some(expression.clone()),
                time_zone: zone.iana_name().map(str::to_owned),
                every_ms: None,
            },
            Rule::Every { milliseconds } => Columns { every_ms: Some(*milliseconds), ..Columns::default() },
        }
    }

    pub(super) fn from_columns(columns: &Columns) -> Result<Self, Error> {
        match columns {
            Columns { cron: Some(expression), time_zone: Some(zone), .. } => Self::parse(expression, zone),
            Columns { every_ms: Some(milliseconds), .. } => {
                Self::every(Duration::from_millis((*milliseconds).try_into().unwrap_or(0)))
            }
            _ => Err(Error::invalid("it has neither a cron expression with a time zone, nor an interval")),
        }
    }
}

fn whole_second(time: Timestamp, zone: &TimeZone) -> Result<ZonedDateTime, Error> {
    Ok(Timestamp::from_second(time.as_second()).map_err(out_of_range)?.to_zoned_datetime(zone.clone()))
}

fn later_by(time: Timestamp, milliseconds: i64) -> Result<Timestamp, Error> {
    time.checked_add(jiff::SignedDuration::from_millis(milliseconds)).map_err(out_of_range)
}

pub(super) fn out_of_range(error: jiff::Error) -> Error {
    Error::invalid(format!("a time is out of range: {error}"))
}
