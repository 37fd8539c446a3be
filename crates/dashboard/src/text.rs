//! Numbers, times and JSON as people read them.

use std::time::{Duration, SystemTime};

use evenkeel_core::{
    LimitSource,
    display::{harmless_json, is_harmful},
};
use evenkeel_duration::rounded;

const LAST_SECOND_OF_9999: Duration = Duration::from_secs(253_402_300_799);
const DEEPEST_INDENT: usize = 16;

/// `12,345`
pub(crate) fn number(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", self::number(number / 1000), number % 1000),
    }
}

/// `1 job` or `12,345 jobs`
pub(crate) fn plural(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// Where a setting comes from.
pub(crate) fn source(source: LimitSource) -> &'static str {
    match source {
        LimitSource::Group => "set on the group",
        LimitSource::Tier => "set on its tier",
        LimitSource::DeclaredTier => "declared in code for its tier",
        LimitSource::Queue => "set on the queue",
        LimitSource::Key => "set on the key",
        LimitSource::Resource => "set on the resource",
        LimitSource::DeclaredQueue | LimitSource::DeclaredResource => "declared in code",
        _ => "by default",
    }
}

/// `42`, or `10,000+` for a lower bound.
pub(crate) fn count(count: u64, is_exact: bool) -> String {
    number(count) + if is_exact { "" } else { "+" }
}

/// `3m 20s ago` or `in 5s`
pub(crate) fn relative(time: SystemTime) -> String {
    match time.elapsed().map_err(|ahead| ahead.duration()) {
        Ok(gap) | Err(gap) if gap.as_secs() == 0 => "now".to_owned(),
        Ok(since) => format!("{} ago", rounded(since)),
        Err(until) => format!("in {}", rounded(until)),
    }
}

/// `2026-03-01 03:00:00 UTC`
pub(crate) fn absolute(time: SystemTime) -> String {
    let time = time.clamp(SystemTime::UNIX_EPOCH, SystemTime::UNIX_EPOCH + LAST_SECOND_OF_9999);
    humantime::format_rfc3339_seconds(time).to_string().replace('T', " ").replace('Z', " UTC")
}

/// An error's message, with a capital and a full stop.
pub(crate) fn sentence(message: &str) -> String {
    let message = with_quotation_marks(&visible(message));
    let mut chars = message.trim_end_matches('.').chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).chain(['.']).collect()
}

/// Messages mark names with backticks. What stands in double quotes is a user's text, and stays.
fn with_quotation_marks(message: &str) -> String {
    let (mut is_in_name, mut is_in_quote, mut is_escaped) = (false, false, false);
    let mark = |c| {
        is_in_quote ^= c == '"' && !is_escaped && !is_in_name;
        is_escaped = c == '\\' && !is_escaped;
        if c != '`' || is_in_quote {
            return c;
        }
        is_in_name = !is_in_name;
        if is_in_name { '“' } else { '”' }
    };
    message.chars().map(mark).collect()
}

/// Spells out the characters that are invisible or would reorder what stands beside them. Lines and tabs stay.
pub(crate) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_harmful(c) && !matches!(c, '\n' | '\t') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Some of `text`, with the first place in it that has `part` in any letter case. `None` if there is none.
pub(crate) fn excerpt(text: &str, part: &str, most_chars: usize) -> Option<String> {
    let fold = |text: &str| -> String { text.chars().map(|c| c.to_lowercase().next().unwrap_or(c)).collect() };
    let folded = fold(text);
    let start = folded[..folded.find(&fold(part))?].chars().count().saturating_sub(most_chars / 3);
    let rest: String = (start > 0).then_some('…').into_iter().chain(text.chars().skip(start)).collect();
    Some(shorten(&rest, most_chars))
}

pub(crate) fn shorten(text: &str, most_chars: usize) -> String {
    text.char_indices().nth(most_chars).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// Lays JSON out without parsing it, which would round long numbers and reorder fields.
pub(crate) fn indent_json(json: &str, most_chars: usize) -> String {
    let json = harmless_json(&shorten(json, most_chars));
    let line = |depth: usize| format!("\n{}", "  ".repeat(depth.min(DEEPEST_INDENT)));
    let (mut text, mut depth, mut is_in_string) = (String::new(), 0_usize, false);
    let mut chars = json.chars().peekable();
    while let Some(next) = chars.next() {
        match next {
            '\\' => text.extend([next].into_iter().chain(chars.next())),
            '"' => {
                is_in_string = !is_in_string;
                text.push(next);
            }
            _ if is_in_string => text.push(next),
            '{' | '[' if matches!(chars.peek(), Some('}' | ']')) => text.extend([next].into_iter().chain(chars.next())),
            '{' | '[' => {
                depth += 1;
                text += &format!("{next}{}", line(depth));
            }
            '}' | ']' => {
                depth = depth.saturating_sub(1);
                text += &format!("{}{next}", line(depth));
            }
            ',' => text += &format!(",{}", line(depth)),
            ':' => text += ": ",
            _ if next.is_whitespace() => {}
            _ => text.push(next),
        }
    }
    text
}
