//! The error for a connection string that cannot be used.

/// What is wrong with a connection string, and what to do about it.
///
/// In a malformed string any part may be a piece of the password, so a message names keys and
/// files but never repeats another value.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidTarget(String);

impl InvalidTarget {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}
