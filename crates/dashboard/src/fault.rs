use axum::http::StatusCode;
use evenkeel_core::{Error, ErrorKind};

const INSUFFICIENT_PRIVILEGE: &str = "42501";

/// Why a request could not be met.
#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
    /// The row of a form that is at fault, if that is known.
    pub(crate) setting: Option<String>,
}

impl Fault {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), setting: None }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn unknown_action(action: &str) -> Self {
        Self::invalid(format!("this page has no such action as {action:?}"))
    }

    pub(crate) fn no_queue(name: &str) -> Self {
        Self::not_found(format!("the queue {name:?} has neither jobs nor settings"))
    }

    pub(crate) fn no_resource(name: &str) -> Self {
        Self::not_found(format!("the resource {name:?} has no settings, and no job waits for it"))
    }

    pub(crate) fn no_worker(id: i64) -> Self {
        Self::not_found(format!("there is no worker {id}. It may have shut down, or have been rescued already"))
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Invalid => Self::invalid(error.to_string()),
            _ if error.sqlstate() == Some(INSUFFICIENT_PRIVILEGE) => Self::new(
                StatusCode::FORBIDDEN,
                format!(
                    "the dashboard's database role lacks a right ({error}). \
                    It needs the grants of a `reader` to show pages, and those of a `worker` to make changes"
                ),
            ),
            _ => Self::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string()),
        }
    }
}

impl From<askama::Error> for Fault {
    fn from(error: askama::Error) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("cannot write the page: {error}"))
    }
}
