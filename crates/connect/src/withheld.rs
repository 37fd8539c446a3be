//! A login that was not even tried.

use std::io;

use tokio_postgres::Error;

use super::failure;

/// Why a login was not tried. It travels inside the driver's error, which is all that a pool passes on.
#[derive(Debug, thiserror::Error)]
pub enum Withheld {
    /// The last one was refused, and the next is not due yet.
    #[error(
        "{0}. That was the answer to the last login, and the next waits so that this address is not banned. \
         Check the user, password and database"
    )]
    AfterRefusal(String),
    /// The application gave no credentials.
    #[error("the client's `credentials` callback {0}")]
    NoCredentials(String),
}

impl Withheld {
    /// The reason inside this error, if it is that of a withheld login.
    pub fn behind(error: &Error) -> Option<&Self> {
        failure::io_cause(error)?.get_ref()?.downcast_ref()
    }

    pub(super) async fn into_driver_error(self) -> Error {
        failure::from_io(io::Error::other(self)).await
    }
}
