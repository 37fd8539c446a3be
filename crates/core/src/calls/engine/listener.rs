//! Notifications, which only ever make a worker look sooner than its next poll would.

use std::{convert::Infallible, time::Duration};

use evenkeel_connect::{Notifications, Target};
use futures::StreamExt;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};
use tokio_postgres::{Notification, SimpleQueryMessage};

use super::Session;
use crate::{
    Client, Error, ErrorKind,
    connection::{
        database::{unanswered, unconnected, within},
        schema::quoted,
        transaction::{execute, query_text},
    },
};

/// A reason to look at the database.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hint<'a> {
    /// A job may be able to start.
    Ready {
        /// Its queue.
        queue: &'a str,
    },
    /// A job falls due soon.
    Due {
        /// Its queue.
        queue: &'a str,
        /// How soon.
        after: Duration,
    },
    /// A poll would show something new, such as a cancelled job.
    Poll,
}

impl<'a> Hint<'a> {
    fn parse(payload: &'a str) -> Option<Self> {
        let mut words = payload.splitn(3, '\t');
        match words.next()? {
            "ready" => Some(Self::Ready { queue: words.next()? }),
            "due" => Some(Self::Due {
                queue: words.next()?,
                after: Duration::from_millis(words.next()?.parse::<u32>().ok()?.into()),
            }),
            "poll" => Some(Self::Poll),
            _ => None,
        }
    }
}

/// Where to listen.
#[derive(Debug)]
pub struct Listener {
    client: Client,
    pub(crate) target: Target,
    /// How often the connection is asked to show that it is not hung, and how long it has for that.
    ping: Duration,
}

impl Listener {
    /// How long a test notification has to arrive.
    pub(crate) const DELIVERY: Duration = Duration::from_secs(3);

    /// `None` for a client on a user's own pool, whose connections drop notifications.
    pub fn new(client: &Client, ping: Duration) -> Option<Self> {
        Some(Self { client: client.clone(), target: client.0.listen_target.clone()?, ping })
    }

    /// Whether a notification from another connection arrives.
    ///
    /// A pooler in transaction mode accepts `LISTEN`, and then passes the notifications to whichever client has that
    /// server connection. So this uses a channel of its own, on which nothing is said.
    pub async fn is_delivered(&self) -> Result<bool, Error> {
        let (connection, notifications) = self.connect().await?;
        let channel = format!("evenkeel_test_{}", fastrand::u64(..));
        let arrived = Notify::new();
        let hear = |notification: Notification| {
            if notification.channel() == channel {
                arrived.notify_one();
            }
        };
        let test = async {
            within(self.ping, connection.batch_execute(&format!("listen {channel}"))).await?;
            let notify = "select pg_notify($1, '')::text";
            execute(&mut Session::new(self.client.clone(), self.ping), notify, &[channel.as_str().into()]).await?;
            let has_arrived = timeout(Self::DELIVERY, arrived.notified()).await.is_ok();
            // A channel that is left over is harmless.
            let _ = within(self.ping, unlisten(&connection, &channel)).await;
            Ok(has_arrived)
        };
        receive_during(notifications, hear, test).await
    }

    /// Connects, says when it is `listening`, and passes on hints until the connection fails. It changes the
    /// session, so call it only where a notification [`is_delivered`](Self::is_delivered).
    pub async fn listen(&self, listening: impl FnOnce(), mut hear: impl FnMut(Hint<'_>)) -> Error {
        let (connection, notifications) = match self.connect().await {
            Ok(connected) => connected,
            Err(error) => return error,
        };
        let subscribe = async {
            // If this process freezes, the backend would hold back vacuum and fill the queue of notifications.
            // The first timeout ends it while it is idle, and the second once it is blocked in a write.
            let silence = (self.ping * 3).as_millis();
            let limit_silence = format!("set idle_session_timeout = {silence}; set tcp_user_timeout = {silence}");
            within(self.ping, connection.batch_execute(&limit_silence)).await?;
            let channel = self.client.sql("select evenkeel._channel()");
            let channel = within(self.ping, query_text(&connection, &channel, &[])).await?;
            // Saying it again is harmless, and fails on a server that has become a standby.
            let listen = format!("listen {}", quoted(&channel.unwrap_or_default()));
            within(self.ping, connection.batch_execute(&listen)).await?;
            listening();
            loop {
                sleep(self.ping).await;
                within(self.ping, connection.batch_execute(&listen)).await?;
            }
        };
        let hear = |notification: Notification| {
            if let Some(hint) = Hint::parse(notification.payload()) {
                hear(hint);
            }
        };
        let Err(error): Result<Infallible, Error> = receive_during(notifications, hear, subscribe).await;
        error
    }

    async fn connect(&self) -> Result<(tokio_postgres::Client, Notifications), Error> {
        let connected = timeout(self.ping, self.target.connect()).await.map_err(|_| unanswered(self.ping))?;
        connected.map_err(|error| unconnected(Some(&self.target), &error))
    }
}

/// Drives the connection that `work` uses.
async fn receive_during<T>(
    mut notifications: Notifications,
    mut hear: impl FnMut(Notification),
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let receive = async {
        while let Some(notification) = notifications.next().await {
            hear(notification.map_err(Error::from_postgres)?);
        }
        Err(Error::new(ErrorKind::Unavailable, "the database closed the connection"))
    };
    tokio::select! {
        biased;
        ended = receive => ended,
        ended = work => ended,
    }
}

/// Behind a pooler it may take several tries to reach the server connection that listens.
async fn unlisten(connection: &tokio_postgres::Client, channel: &str) -> Result<(), tokio_postgres::Error> {
    const MOST_TRIES: usize = 100;
    let sql = format!("select from pg_listening_channels() c where c = '{channel}'; unlisten {channel}");
    for _ in 0..MOST_TRIES {
        if connection.simple_query(&sql).await?.iter().any(|message| matches!(message, SimpleQueryMessage::Row(_))) {
            break;
        }
    }
    Ok(())
}
