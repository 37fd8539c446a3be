//! Credentials that the application gives for each login.

use std::fmt;

use tokio_postgres::Config;

use super::endpoint::Endpoint;

/// What to log in with, as the answer of a `ClientBuilder::credentials` callback.
/// `Debug` does not show the password.
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct Credentials {
    user: Option<String>,
    password: String,
}

impl Credentials {
    /// A password or a token, for the user of the connection string.
    pub fn password(password: impl Into<String>) -> Self {
        Self { user: None, password: password.into() }
    }

    /// Logs in as this user, in place of that of the connection string.
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.user = Some(name.into());
        self
    }

    pub(super) fn apply_to(&self, config: &mut Config) {
        config.password(&self.password);
        if let Some(user) = &self.user {
            config.user(user);
        }
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").field("user", &self.user).finish_non_exhaustive()
    }
}

/// The server that a `ClientBuilder::credentials` callback is asked about. An IAM token is
/// valid for only one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Login {
    host: String,
    port: u16,
    user: Option<String>,
    database: Option<String>,
}

impl Login {
    /// Stands for wherever a pool of the user's own connects.
    pub(crate) const UNKNOWN: Self = Self { host: String::new(), port: 0, user: None, database: None };

    pub(super) fn new(endpoint: &Endpoint, session: &Config) -> Self {
        Self {
            host: endpoint.host.clone(),
            port: endpoint.port,
            user: session.get_user().map(str::to_owned),
            database: session.get_dbname().map(str::to_owned),
        }
    }

    /// The host, as the connection string names it.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Its port.
    pub fn port(&self) -> u16 {
        self.port
    }
}
