//! Reading cron expressions and time zones as people type them. Errors are causes, for the caller to frame.

use croner::{
    Cron, CronError, CronPattern,
    parser::{CronParser, CronParserBuilder, FixedTimeRule},
};
use jiff::tz::{TimeZone, TimeZoneDatabase};

const MOST_BYTES: usize = 512;
const FIELDS: [&str; 6] = [
    "second (0-59)",
    "minute (0-59)",
    "hour (0-23)",
    "day of the month (1-31)",
    "month (1-12 or jan-dec)",
    "day of the week (0-7 or sun-sat)",
];
const NICKNAMES: [&str; 7] = ["@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"];
const LONG_NAMES: &str = "sunday monday tuesday wednesday thursday friday saturday \
    january february march april may june july august september october november december";

pub(super) fn parse(expression: &str) -> Result<Cron, String> {
    if expression.len() > MOST_BYTES {
        return Err(format!("the cron expression has {} bytes, and the limit is {MOST_BYTES}", expression.len()));
    }
    parse_tidy(&tidy(expression)).map_err(|cause| format!("the cron expression {expression:?} is not valid: {cause}"))
}

fn parse_tidy(expression: &str) -> Result<Cron, String> {
    let fields = expression.split_whitespace().count();
    if expression.starts_with('@') {
        if !NICKNAMES.contains(&expression) {
            return Err(format!("use one of {}, or an interval", NICKNAMES.join(", ")));
        }
    } else if expression.starts_with("tz=") || expression.starts_with("cron_tz=") {
        return Err("give the time zone apart from the expression".to_owned());
    } else if !(5..=6).contains(&fields) {
        return Err(format!(
            "it needs 5 fields (minute, hour, day of the month, month, day of the week), or 6 with the second first, and has {fields}"
        ));
    }

    let parse_with =
        |parser: CronParserBuilder| parser.build().parse(expression).map_err(|error| blame(expression, error));
    let pattern = parse_with(parser())?.pattern;

    // `*/90` would quietly mean `0`.
    for field in
        [&pattern.seconds, &pattern.minutes, &pattern.hours, &pattern.days, &pattern.months, &pattern.days_of_week]
    {
        if field.step > field.max - field.min + 1 {
            return Err(format!(
                "a step of {} does not fit a field from {} to {}: use an interval",
                field.step, field.min, field.max
            ));
        }
    }

    // Under `SingleValue`, what names several hours or minutes ticks in both passes of a repeated hour. Under `All` nothing does.
    let keeps_pace = is_hourly(&pattern) || pattern.minutes.values().len() > 1;
    let repeats = if keeps_pace { FixedTimeRule::SingleValue } else { FixedTimeRule::All };
    parse_with(parser().fixed_time_rule(repeats).dom_and_dow(needs_day_and_weekday(expression, &pattern)))
}

pub(super) fn is_hourly(pattern: &CronPattern) -> bool {
    pattern.hours.values().len() == 24
}

/// A day and a weekday are alternatives, unless one begins with a star, as in Vixie cron, or leaves out no day.
fn needs_day_and_weekday(expression: &str, pattern: &CronPattern) -> bool {
    let has_star = expression.rsplit(' ').step_by(2).take(2).any(|field| field.starts_with(['*', '?']));
    has_star || pattern.days.values().len() == 31 || pattern.days_of_week.values().len() == 7
}

/// In lower case, with names of three letters, and with single spaces that stand only between fields.
fn tidy(expression: &str) -> String {
    let mut spaced = expression.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    for (loose, tight) in [(" ,", ","), (", ", ","), (" -", "-"), ("- ", "-")] {
        spaced = spaced.replace(loose, tight);
    }
    let is_separator = |c: char| !c.is_ascii_alphabetic();
    let pieces = spaced.split_inclusive(is_separator).flat_map(|piece| {
        let (word, separator) = piece.split_at(piece.find(is_separator).unwrap_or(piece.len()));
        let is_long_name = word.len() > 3 && LONG_NAMES.split(' ').any(|name| name.starts_with(word));
        [if is_long_name { &word[..3] } else { word }, separator]
    });
    pieces.collect()
}

fn parser() -> CronParserBuilder {
    CronParser::builder().sloppy_ranges(true)
}

/// The parser does not say which field is at fault, so each is tried alone.
fn blame(expression: &str, error: CronError) -> String {
    let mut fields = expression.split(' ').rev().zip((0..FIELDS.len()).rev());
    let fault = fields.find_map(|(field, place)| {
        let mut alone = ["*"; FIELDS.len()];
        alone[place] = field;
        let error = parser().build().parse(&alone.join(" ")).err()?;
        Some(format!("{field:?} does not fit the {}: {}", FIELDS[place], cause(error)))
    });
    fault.unwrap_or_else(|| cause(error))
}

fn cause(error: CronError) -> String {
    match error {
        CronError::InvalidPattern(cause) | CronError::IllegalCharacters(cause) | CronError::ComponentError(cause) => {
            cause.replace("CronPattern", "it").replace("Position", "the value").trim_end_matches('.').to_owned()
        }
        other => other.to_string(),
    }
}

/// The machine's own rules come first, because they get updates. It may have none, or lack the older names.
pub(super) fn time_zone(name: &str) -> Result<TimeZone, String> {
    let zone = TimeZone::get(name.trim()).or_else(|_| TimeZoneDatabase::bundled().get(name.trim()));
    // Some machines list their own zone under this name, and so would disagree.
    let is_shared = !name.trim().eq_ignore_ascii_case("localtime");
    zone.ok().filter(|zone| is_shared && !zone.is_unknown()).ok_or_else(|| {
        let name = &name[..name.floor_char_boundary(MOST_BYTES)];
        format!("the time zone {name:?} is not known: use an IANA name, such as \"Europe/Berlin\" or \"UTC\"")
    })
}
