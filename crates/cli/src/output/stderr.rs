//! Standard error, where a message must not repeat a password.

use std::{
    env,
    io::{self, Write},
    process::ExitCode,
};

use itertools::Itertools;

use super::text;
use crate::failure::{Exit, Failure};

const LONGEST_MESSAGE: usize = 2000;

pub(crate) fn report_failure(failure: &Failure, as_json: bool) -> ExitCode {
    to_stderr(&if as_json {
        text::harmless_json(&failure.to_json().to_string())
    } else {
        format!("error: {}", text::harmless(&without_passwords(&failure.message), LONGEST_MESSAGE))
    });
    ExitCode::from(failure.exit as u8)
}

pub(crate) fn report_misuse(misuse: &clap::Error) -> ExitCode {
    let message = without_passwords(&misuse.to_string());
    to_stderr(&message.lines().map(|line| text::harmless(line, LONGEST_MESSAGE)).join("\n"));
    ExitCode::from(Exit::Usage as u8)
}

/// A message may repeat an argument, and a connection string in the wrong place is such an argument.
pub(crate) fn without_passwords(message: &str) -> String {
    let mut message = message.to_owned();
    for argument in env::args_os() {
        let argument = argument.to_string_lossy();
        let value =
            argument.strip_prefix("--").and_then(|flag| flag.split_once('=')).map_or(&*argument, |(_, value)| value);
        if has_password(value) {
            let debugged = format!("{value:?}");
            for form in [value, &debugged[1..debugged.len() - 1]] {
                message = message.replace(form, "<connection string>");
            }
        }
    }
    message
}

fn has_password(text: &str) -> bool {
    let in_url =
        text.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')).is_some_and(|(user, _)| user.contains(':'));
    in_url || text.split_once("password").is_some_and(|(_, rest)| rest.trim_start().starts_with('='))
}

/// Unlike `eprintln!`, this does not panic when nobody reads.
pub(crate) fn to_stderr(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
