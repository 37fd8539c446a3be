use std::time::Duration;

use crate::{DAY, HOUR, MINUTE, ParseError, SECOND, UNITS, WEEK};

const MONTHS_AND_YEARS: [&str; 11] = ["mo", "mos", "mon", "mons", "month", "months", "y", "yr", "yrs", "year", "years"];
/// Further digits are less than a nanosecond of any unit.
const MOST_DECIMALS: usize = 18;

/// A number and its unit, as they were typed.
type Term<'a> = (&'a str, &'a str);

/// Reads a duration. Letter case does not matter, except that `M` alone is refused.
pub fn parse(text: &str) -> Result<Duration, ParseError> {
    let text = text.trim();
    let text = text.strip_prefix('+').unwrap_or(text);
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let terms = match text.strip_prefix(['P', 'p']) {
        Some(designators) => read_iso_8601(designators)?,
        None => read_words(text)?,
    };
    let nanos = add_up(&terms)?;
    let seconds = u64::try_from(nanos / SECOND).map_err(|_| ParseError::TooLong)?;
    Ok(Duration::new(seconds, (nanos % SECOND) as u32))
}

/// Reads `2d 12h`, or `2 days 12:00:00` as PostgreSQL writes it.
fn read_words(text: &str) -> Result<Vec<Term<'_>>, ParseError> {
    let (front, last) = text.rsplit_once(' ').unwrap_or(("", text));
    let terms = match last.split(':').collect::<Vec<_>>()[..] {
        [hours, minutes, seconds] => [split_terms(front)?, vec![(hours, "h"), (minutes, "m"), (seconds, "s")]].concat(),
        _ => split_terms(text)?,
    };
    if terms.iter().any(|(_, unit)| MONTHS_AND_YEARS.contains(&unit.to_lowercase().as_str())) {
        Err(ParseError::NoFixedLength)
    } else if terms.iter().any(|(_, unit)| *unit == "M") {
        Err(ParseError::MinutesOrMonths)
    } else {
        Ok(terms)
    }
}

/// Reads what follows the `P` of `P2DT12H`. An `M` means months before the `T`, and minutes after it.
fn read_iso_8601(text: &str) -> Result<Vec<Term<'_>>, ParseError> {
    let (date, time) = text.split_once(['T', 't']).unwrap_or((text, ""));
    let (date, time) = (split_terms(date)?, split_terms(time)?);
    if date.iter().any(|(_, unit)| matches!(*unit, "Y" | "y" | "M" | "m")) {
        return Err(ParseError::NoFixedLength);
    }
    Ok([date, time].concat())
}

fn split_terms(mut rest: &str) -> Result<Vec<Term<'_>>, ParseError> {
    let mut terms = Vec::new();
    while !rest.is_empty() {
        let (number, after_number) = split_while(rest, |c| c.is_ascii_digit() || matches!(c, '.' | ','));
        let (unit, after_unit) = split_while(after_number.trim_start(), char::is_alphabetic);
        if number.is_empty() || unit.is_empty() {
            return Err(ParseError::Malformed);
        }
        terms.push((number, unit));
        rest = after_unit.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
        rest = rest.strip_prefix("and ").unwrap_or(rest).trim_start();
    }
    Ok(terms)
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
}

/// In nanoseconds.
fn add_up(terms: &[Term<'_>]) -> Result<u128, ParseError> {
    let (mut total, mut previous) = (0_u128, None);
    for &(number, name) in terms {
        let lower = name.to_lowercase();
        let &(unit, _) = UNITS.iter().find(|(_, names)| names.contains(&&*lower)).ok_or(ParseError::Malformed)?;
        match previous {
            Some((MINUTE, "m")) if matches!(unit, WEEK | DAY | HOUR) => return Err(ParseError::MinutesOrMonths),
            Some((larger, _)) if larger <= unit => return Err(ParseError::OutOfOrder),
            _ => previous = Some((unit, name)),
        }
        total = total.saturating_add(multiply(number, unit)?);
    }
    previous.map(|_| total).ok_or(ParseError::Malformed)
}

/// Without floats, so that `0.1s` is exactly 100 ms.
fn multiply(number: &str, unit: u128) -> Result<u128, ParseError> {
    let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
    if number.contains(',') {
        return Err(ParseError::CommaInNumber);
    } else if matches!(number, "" | ".") || !whole.bytes().chain(decimals.bytes()).all(|byte| byte.is_ascii_digit()) {
        return Err(ParseError::Malformed);
    }
    let value = |digits: &str| {
        digits.bytes().fold(0_u128, |value, digit| value.saturating_mul(10).saturating_add((digit - b'0').into()))
    };
    let decimals = &decimals[..decimals.len().min(MOST_DECIMALS)];
    Ok(value(whole).saturating_mul(unit).saturating_add(value(decimals) * unit / 10_u128.pow(decimals.len() as u32)))
}
