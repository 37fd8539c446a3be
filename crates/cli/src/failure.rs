//! How the command ends when it has not done what it was asked.

use std::{env, process::ExitCode};

use evenkeel_core::{Error, ErrorKind};
use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use crate::output::{self, text};

const LONGEST_MESSAGE: usize = 2000;

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

/// The exit codes, and their names in JSON. Scripts depend on both.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Exit {
    Failed = 1,
    Usage = 2,
    NotFound = 3,
    Unavailable = 4,
    Schema = 5,
    Unconfirmed = 6,
    Incomplete = 7,
    Unhealthy = 8,
    OverQuota = 9,
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    pub(crate) message: String,
}

impl Failure {
    pub(crate) fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: message.into() }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(Exit::Usage, message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(Exit::NotFound, message)
    }

    pub(crate) fn on_line(self, line: u64) -> Self {
        Self::new(self.exit, format!("line {line}: {}", self.message))
    }

    pub(crate) fn report(self, as_json: bool) -> ExitCode {
        let message = without_passwords(&self.message);
        output::to_stderr(&if as_json {
            text::harmless_json(&json!({ "error": self.exit, "message": message }).to_string())
        } else {
            format!("error: {}", text::harmless(&message, LONGEST_MESSAGE))
        });
        ExitCode::from(self.exit as u8)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let exit = match error.kind() {
            ErrorKind::Invalid => Exit::Usage,
            ErrorKind::Unavailable | ErrorKind::Refused => Exit::Unavailable,
            ErrorKind::Schema => Exit::Schema,
            ErrorKind::OverQuota => Exit::OverQuota,
            _ => Exit::Failed,
        };
        Self::new(exit, in_our_terms(&error.to_string()))
    }
}

/// The library advises those who write Rust.
pub(crate) fn in_our_terms(message: &str) -> String {
    message.replace("`client.migrate()`", "`evenkeel migrate`").replace("the `evenkeel` crate", "`evenkeel-cli`")
}

pub(crate) fn report_misuse(misuse: &clap::Error) -> ExitCode {
    let message = without_passwords(&misuse.to_string());
    output::to_stderr(&message.lines().map(|line| text::harmless(line, LONGEST_MESSAGE)).join("\n"));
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
