//! Notifications, which only ever make a worker look sooner than its next poll would.

use std::time::Duration;

use futures::StreamExt;

use crate::{
    Client, Error, ErrorKind,
    connect::Target,
    database::{unanswered, unconnected, within},
    schema::quoted,
    transaction::query_text,
};

/// How often a connection is asked to show that it is not hung, and how long it has for that.
const PING: Duration = Duration::from_secs(10);

/// A reason to look at the database.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hint<'a> {
    /// A job may be able to start.
    Ready {
        /// Its queue.
        queue: &'a str,
        /// The stored key of its group, if that is known.
        group_key: Option<&'a str>,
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
            "ready" => Some(Self::Ready { queue: words.next()?, group_key: words.next() }),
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
    target: Target,
}

impl Listener {
    /// `None` for a client on a user's own pool, whose connections drop notifications.
    pub fn new(client: &Client) -> Option<Self> {
        Some(Self { client: client.clone(), target: client.0.listen_target.clone()? })
    }

    /// Connects, says when it is `listening`, and passes on hints until the connection fails.
    pub async fn listen(&self, listening: impl FnOnce(), mut hear: impl FnMut(Hint<'_>)) -> Error {
        let (connection, mut notifications) = match tokio::time::timeout(PING, self.target.connect()).await {
            Ok(Ok(connected)) => connected,
            Ok(Err(error)) => return unconnected(Some(&self.target), &error),
            Err(_) => return unanswered(PING),
        };
        let receive = async {
            while let Some(notification) = notifications.next().await {
                let notification = notification.map_err(Error::from_postgres)?;
                Hint::parse(notification.payload()).map(&mut hear);
            }
            Err(Error::new(ErrorKind::Unavailable, "the database closed the connection"))
        };
        let subscribe = async {
            let channel = self.client.sql("select evenkeel._channel()");
            let channel = within(PING, query_text(&connection, &channel, &[])).await?;
            // Saying it again is harmless, and fails on a server that has become a standby.
            let listen = format!("listen {}", quoted(&channel.unwrap_or_default()));
            within(PING, connection.batch_execute(&listen)).await?;
            listening();
            loop {
                tokio::time::sleep(PING).await;
                within(PING, connection.batch_execute(&listen)).await?;
            }
        };
        let Err(error): Result<std::convert::Infallible, Error> = tokio::select! {
            ended = receive => ended,
            ended = subscribe => ended,
        };
        error
    }
}
