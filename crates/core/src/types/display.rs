//! Showing jobs and users' text, in the command and on the dashboard.

use std::time::{Duration, SystemTime};

use crate::{JobId, Use};

/// One thing that is told of a job. Each view knows how to show these sorts of value, and not which facts there are.
#[derive(Debug, Clone, Copy)]
pub enum Fact<'a> {
    Text(&'a str),
    Number(i64),
    Count(u64),
    Duration(Duration),
    Time(SystemTime),
    Job(JobId),
    Uses(&'a [Use]),
    /// Those used, which people see as `JobInfo::attempts` writes them.
    Attempts(u32),
}

impl Fact<'_> {
    /// Such a fact is in a job's JSON, but people are not shown it.
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Count(0) | Self::Uses([]))
    }
}

/// The same JSON on one line, with what is harmful escaped.
pub fn harmless_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            // JSON allows these only between its tokens, and all other harmful characters only in strings.
            '\n' | '\r' | '\t' => shown.push(' '),
            c if is_harmful(c) => shown.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
            c => shown.push(c),
        }
    }
    shown
}

/// A name as a label: `max_waiting` becomes `Max waiting`.
pub fn label(name: &str) -> String {
    let mut letters = name.chars().map(|c| if c == '_' { ' ' } else { c });
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Control characters, and those that are invisible, break a line or set the direction of text.
pub fn is_harmful(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{e0000}'..='\u{e007f}')
}
