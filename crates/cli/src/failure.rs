//! How the command ends when it has not done what it was asked.

use evenkeel_core::{Error, ErrorKind, JobId};
use serde::Serialize;
use serde_json::{Value, json};

use crate::output::without_passwords;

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

    pub(crate) fn no_job(id: JobId) -> Self {
        Self::not_found(format!("there is no job {id}: it never existed, was deleted, or was purged after it finished"))
    }

    pub(crate) fn on_line(self, line: u64) -> Self {
        Self::new(self.exit, format!("line {line}: {}", self.message))
    }

    pub(crate) fn to_json(&self) -> Value {
        json!({ "error": self.exit, "message": without_passwords(&self.message) })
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
