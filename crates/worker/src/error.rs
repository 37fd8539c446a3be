//! The errors that a worker makes itself.

use std::fmt::Display;

use evenkeel_core::{Error, ErrorKind};

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, message)
}

pub(crate) fn worker_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Worker, message)
}

/// One of the worker's own tasks has panicked, or was dropped with its runtime.
pub(crate) fn died(cause: impl Display) -> Error {
    worker_error(format!("the worker died: {cause}"))
}
