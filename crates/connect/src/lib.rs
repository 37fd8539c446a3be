//! From a connection string to a connection, with the meaning that libpq gives the string.
//!
//! Applications use it through the `evenkeel` crate.

mod backoff;
mod cancel;
mod credentials;
mod dial;
mod endpoint;
mod failure;
mod invalid;
mod logins;
mod parse;
mod race;
mod refusal;
mod session;
#[cfg(test)]
mod tests;
mod tls;
mod withheld;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use deadpool_postgres::{ClientWrapper, Connect, Manager, ManagerConfig, RecyclingMethod};
use futures::future::{self, BoxFuture};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use tokio::task::JoinHandle;
use tokio_postgres::{AsyncMessage, Client, Config, Error, Notification};

pub use self::cancel::{cancel_directly, is_direct};
pub use self::credentials::{Credentials, Login};
use self::dial::Dialer;
pub use self::invalid::InvalidTarget;
pub use self::logins::Logins;
use self::parse::{Environment, Settings};
pub use self::refusal::is_refusal;
pub use self::withheld::Withheld;

/// Drives a connection while it is polled, and ends when the connection closes.
pub type Notifications = BoxStream<'static, Result<Notification, Error>>;

/// A connection outside the pool.
#[derive(Debug)]
pub struct Opened {
    /// It closes when it is dropped.
    pub connection: ClientWrapper,
    /// The server has warned that it stopped waiting for a synchronous standby. A user's own pool drops warnings.
    pub was_wait_cut_short: Arc<AtomicBool>,
}

/// A database, and how to reach it. Neither `Debug` nor `Display` shows the password.
#[derive(Clone)]
pub struct Target(Arc<Dialer>, Arc<Logins>);

impl Target {
    /// Reads a URL or a `key=value` string, the `PG*` variables that fill its gaps, and the
    /// certificate files that they name.
    pub fn parse(text: &str) -> Result<Self, InvalidTarget> {
        Self::parse_in(text, &|name| match name {
            // A service often has no such variable, and libpq then asks the system too.
            "HOME" => std::env::home_dir()?.into_os_string().into_string().ok(),
            _ => std::env::var(name).ok(),
        })
    }

    fn parse_in(text: &str, environment: Environment<'_>) -> Result<Self, InvalidTarget> {
        let settings = Settings::read(text, environment)?;
        Ok(Self(Arc::new(Dialer::new(&settings)?), Arc::default()))
    }

    /// Its hosts and its database.
    pub fn place(&self) -> String {
        let database = self.0.session.get_dbname().or(self.0.session.get_user()).unwrap_or_default();
        format!("{}/{database}", self.0.endpoints.iter().format(","))
    }

    /// Logs in with the credentials of `logins`, and heeds its refusals.
    pub fn with_logins(self, logins: &Arc<Logins>) -> Self {
        Self(self.0, Arc::clone(logins))
    }

    /// What a pool opens its connections with.
    pub fn manager(&self) -> Manager {
        let recycling_method = RecyclingMethod::Fast;
        Manager::from_connect(Config::new(), self.clone(), ManagerConfig { recycling_method })
    }

    /// Opens a connection outside the pool, driven by the calling runtime.
    pub async fn open(&self) -> Result<Opened, Error> {
        let (client, messages) = self.connect_undriven().await?;
        let was_wait_cut_short = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&was_wait_cut_short);
        let driver = tokio::spawn(messages.for_each(move |message| {
            // The warning has no code of its own, and its words depend on the server's language.
            if matches!(&message, Ok(AsyncMessage::Notice(notice)) if notice.file() == Some("syncrep.c")) {
                flag.store(true, Ordering::Relaxed);
            }
            future::ready(())
        }));
        Ok(Opened { connection: ClientWrapper::new(client, driver), was_wait_cut_short })
    }

    /// Opens a connection to listen on. Its client works only while the stream is polled.
    pub async fn connect(&self) -> Result<(Client, Notifications), Error> {
        let (client, messages) = self.connect_undriven().await?;
        let notifications = messages.try_filter_map(|message| {
            future::ok(match message {
                AsyncMessage::Notification(notification) => Some(notification),
                _ => None,
            })
        });
        Ok((client, notifications.fuse().boxed()))
    }

    async fn connect_undriven(&self) -> Result<(Client, BoxStream<'static, Result<AsyncMessage, Error>>), Error> {
        let (client, mut connection) = self.0.dial(&self.1).await?;
        let mut failed = false;
        let messages = stream::poll_fn(move |context| {
            // A connection must not be polled again after its error.
            if failed {
                return None.into();
            }
            let message = std::task::ready!(connection.poll_message(context));
            failed = matches!(message, Some(Err(_)));
            message.into()
        });
        Ok((client, messages.boxed()))
    }
}

impl Connect for Target {
    fn connect(&self, _: &Config) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), Error>> {
        Box::pin(async {
            let (client, connection) = self.0.dial(&self.1).await?;
            let driver = tokio::spawn(async {
                // Whoever uses the connection gets an error of their own, so this stays quiet.
                if let Err(error) = connection.await {
                    tracing::debug!(?error, "a pooled connection ended");
                }
            });
            Ok((client, driver))
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(user) = self.0.session.get_user() {
            write!(f, "{user}@")?;
        }
        write!(f, "{}", self.0.endpoints.iter().format(","))?;
        match self.0.session.get_dbname() {
            Some(database) => write!(f, "/{database}"),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Target({self})")
    }
}
