use std::error::Error as StdError;

use tokio_postgres::error::SqlState;

/// Any error that a handler may return.
pub type BoxError = Box<dyn StdError + Send + Sync>;

/// What went wrong in a call to Evenkeel. Its message includes the cause.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client, export: impl Job) -> Result<(), BoxError> {
/// match client.enqueue(&export).await {
///     Ok(id) => println!("job {id}"),
///     Err(error) if error.kind() == ErrorKind::Unavailable => println!("try again later: {error}"),
///     Err(error) => return Err(error.into()),
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    sqlstate: Option<String>,
}

/// The sorts of [`Error`] that a program may want to tell apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument or a setting was refused. Nothing was changed.
    Invalid,
    /// The database could not be reached, or did not answer in time. A write may still have happened.
    Unavailable,
    /// The database turned the connection down, as for a wrong password. That fails a worker's start. A worker that is
    /// already running keeps trying, in case the refusal is undone.
    Refused,
    /// The schema is missing, too old or too new.
    Schema,
    /// The database answered with an error.
    Database,
    /// A payload or an output does not fit the type that was asked for.
    Decode,
    /// The job succeeded, but its output could not be stored, as when it is over the limit of 1 MiB.
    OutputOmitted,
    /// The job's claim no longer holds, so nothing was recorded.
    StaleClaim,
    /// A worker could not start, or could not go on.
    Worker,
    /// A child of the job died, or was cancelled or deleted.
    ChildFailed,
    /// A group would have more waiting jobs than its `max_waiting` allows, so nothing was enqueued. The SQLSTATE is `EK001`.
    OverQuota,
}

impl Error {
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), sqlstate: None }
    }

    /// What sort of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// PostgreSQL's five-character code, if the error came from there.
    pub fn sqlstate(&self) -> Option<&str> {
        self.sqlstate.as_deref()
    }

    /// Whether a statement that was its own transaction surely committed nothing. The server can also fail after the
    /// commit, for lack of resources, by an error of the system or by one of its own, and a pooler reports under such codes.
    pub(crate) fn has_rolled_back(&self) -> bool {
        let is_in_doubt = |code: &str| ["40003", "53", "58", "XX"].iter().any(|start| code.starts_with(start));
        self.kind != ErrorKind::Unavailable && self.sqlstate().is_some_and(|code| !is_in_doubt(code))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// `reason` begins with "the output".
    pub(crate) fn output_omitted(reason: &str) -> Self {
        Self::new(ErrorKind::OutputOmitted, format!("the job succeeded, but has no stored output, because {reason}"))
    }

    /// Puts what was being done in front of the message.
    pub(crate) fn while_trying(mut self, to: impl std::fmt::Display) -> Self {
        self.message = format!("cannot {to}: {}", self.message);
        self
    }

    pub(crate) fn from_postgres(error: tokio_postgres::Error) -> Self {
        match error.as_db_error() {
            Some(reported) => Self::reported(reported.code(), reported.message()),
            None => Self::disconnected(&error),
        }
    }

    /// For a driver's error that did not come from the server.
    pub(crate) fn disconnected(error: &(dyn StdError + 'static)) -> Self {
        Self::new(ErrorKind::Unavailable, connection_failed(&with_causes(error)))
    }

    /// For an error that the server reported, through whichever driver.
    pub(crate) fn reported(code: &SqlState, cause: &str) -> Self {
        let (kind, message) = match *code {
            SqlState::INVALID_SCHEMA_NAME | SqlState::UNDEFINED_FUNCTION | SqlState::UNDEFINED_TABLE => (
                ErrorKind::Schema,
                format!(
                    "Evenkeel's schema is missing or of another version ({cause}): run `client.migrate()`, which upgrades it or says that this program is too old"
                ),
            ),
            _ if ends_the_connection(code) || is_supavisor_outage(code, cause) => {
                (ErrorKind::Unavailable, connection_failed(cause))
            }
            _ if code.code() == "EK001" => (ErrorKind::OverQuota, cause.to_owned()),
            SqlState::INVALID_PARAMETER_VALUE => (ErrorKind::Invalid, cause.to_owned()),
            _ => (ErrorKind::Database, format!("the database reported: {cause}")),
        };
        Self { kind, message, sqlstate: Some(code.code().to_owned()) }
    }

    /// For what a [`Transaction`](crate::Transaction) returns, whichever driver is behind it.
    pub(crate) fn from_driver(error: BoxError) -> Self {
        match error.downcast::<Self>() {
            Ok(ours) => *ours,
            Err(other) => match other.downcast::<tokio_postgres::Error>() {
                Ok(postgres) => Self::from_postgres(*postgres),
                Err(other) => Self::new(ErrorKind::Database, with_causes(&*other)),
            },
        }
    }

    pub(crate) fn unreadable_reply(cause: impl std::fmt::Display) -> Self {
        let message = format!("the database's reply is not what this version of Evenkeel expects: {cause}");
        Self::new(ErrorKind::Schema, message)
    }
}

/// Class 08 holds all that PgBouncer reports, and 57P the server's shutdowns and `idle_session_timeout`. The others are
/// `idle_in_transaction_session_timeout`, `transaction_timeout`, and a full server behind a pooler.
fn ends_the_connection(code: &SqlState) -> bool {
    ["08", "57P", "25P03", "25P04", "53300"].iter().any(|start| code.code().starts_with(start))
}

/// Supavisor reports everything as an internal error, and begins the message with a code of its own.
fn is_supavisor_outage(code: &SqlState, cause: &str) -> bool {
    *code == SqlState::INTERNAL_ERROR && ["EDBHANDLEREXITED", "ECHECKOUTTIMEOUT"].iter().any(|own| cause.contains(own))
}

fn connection_failed(cause: &str) -> String {
    format!(
        "the database connection failed: {cause}. Check that the database is running. A write may or may not have happened"
    )
}

/// An error's message, followed by those of its sources that it does not already include.
pub(crate) fn with_causes(error: &(dyn StdError + 'static)) -> String {
    const MOST_CAUSES: usize = 32;
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()).take(MOST_CAUSES) {
        let cause = cause.to_string();
        if !text.ends_with(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
