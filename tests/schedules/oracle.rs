//! Random expressions against the manual's rules, applied to one minute after another.

use std::time::SystemTime;

use evenkeel::Timing;
use fastrand::Rng;
use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::TimeZone};

const MINUTE: SignedDuration = SignedDuration::from_mins(1);

/// Their clocks change by half an hour, by two hours, at midnight, or just before it.
const ZONES: [&str; 7] = [
    "Europe/Berlin",
    "America/New_York",
    "Australia/Lord_Howe",
    "Antarctica/Troll",
    "America/Santiago",
    "America/Havana",
    "America/Nuuk",
];

struct Field {
    text: String,
    values: Vec<i8>,
    is_full: bool,
}

impl Field {
    /// It is likely to name `near`.
    fn random(rng: &mut Rng, [least, most]: [i8; 2], near: i8) -> Self {
        let mut around = || (near + rng.i8(-1..=1)).clamp(least, most);
        let (one, another) = (around(), around());
        let (from, step) = (rng.i8(least..=one), rng.usize(1..=usize::from(most.unsigned_abs() / 2)));
        let (text, values): (_, Vec<_>) = match rng.u8(..7) {
            0 => ("*".to_owned(), (least..=most).collect()),
            1 => (format!("*/{step}"), (least..=most).step_by(step).collect()),
            2 => (format!("{least}-{most}"), (least..=most).collect()),
            3 => (format!("{from}-{one}"), (from..=one).collect()),
            4 => (format!("{from}-{most}/{step}"), (from..=most).step_by(step).collect()),
            5 if one != another => (format!("{one},{another}"), vec![one, another]),
            _ => (one.to_string(), vec![one]),
        };
        Self { text, is_full: (least..=most).all(|value| values.contains(&value)), values }
    }
}

/// Minute, hour, day of the month and day of the week.
struct Expression([Field; 4]);

impl Expression {
    fn names(&self, time: DateTime) -> bool {
        let [minute, hour, day, weekday] = &self.0;
        let is_day = day.values.contains(&time.day());
        let is_weekday = weekday.values.contains(&time.weekday().to_sunday_zero_offset());
        let needs_both = [day, weekday].iter().any(|field| field.is_full || field.text.starts_with('*'));
        let is_date = if needs_both { is_day && is_weekday } else { is_day || is_weekday };
        is_date && hour.values.contains(&time.hour()) && minute.values.contains(&time.minute())
    }

    fn ticks(&self, zone: &TimeZone, after: Timestamp, minutes: usize) -> Vec<Timestamp> {
        let [minute, hour, ..] = &self.0;
        let (mut ticks, mut now, mut latest_shown) = (Vec::new(), after, zone.to_datetime(after));
        for _ in 0..minutes {
            now = now.checked_add(MINUTE).unwrap();
            let shown = zone.to_datetime(now);
            let mut is_tick = self.names(shown) && (shown > latest_shown || hour.is_full || minute.values.len() > 1);
            while latest_shown < shown {
                latest_shown = latest_shown.checked_add(MINUTE).unwrap();
                is_tick |= !hour.is_full && self.names(latest_shown);
            }
            ticks.extend(is_tick.then_some(now));
        }
        ticks
    }
}

#[test]
fn any_expression_ticks_as_the_manual_says_around_any_change_of_the_clocks() {
    let mut rng = Rng::with_seed(4);
    let mut compared = 0;
    for _ in 0..600 {
        let name = ZONES[rng.usize(..ZONES.len())];
        let zone = TimeZone::get(name).unwrap();
        let change = zone.following("2025-01-01T00:00Z".parse().unwrap()).nth(rng.usize(..6)).unwrap().timestamp();
        let shown = zone.to_datetime(change.checked_sub(MINUTE).unwrap());
        let near = [rng.i8(0..60), shown.hour(), shown.day(), shown.weekday().to_sunday_zero_offset()];
        let ranges = [[0, 59], [0, 23], [1, 31], [0, 6]];
        let expression = Expression(std::array::from_fn(|place| Field::random(&mut rng, ranges[place], near[place])));
        let [minute, hour, day, weekday] = expression.0.each_ref().map(|field| &field.text);
        let text = format!("{minute} {hour} {day} * {weekday}");
        let timing = Timing::cron(&text, name).unwrap();

        let ticks = expression.ticks(&zone, change.checked_sub(SignedDuration::from_hours(6)).unwrap(), 36 * 60);
        for _ in 0..20 {
            let after = change.checked_add(SignedDuration::from_secs(30 * rng.i64(-360..360))).unwrap();
            let next = timing.next_after(SystemTime::try_from(after).unwrap()).unwrap();
            let next = Timestamp::try_from(next).unwrap();
            let expected = ticks.iter().find(|&&tick| tick > after);
            let is_within_sight = next.duration_since(change) <= SignedDuration::from_hours(30);
            assert_eq!(is_within_sight.then_some(&next), expected, "{text} in {name}, after {after}");
            compared += usize::from(is_within_sight);
        }
    }
    assert!(compared > 6000, "only {compared} had a tick");
}
