//! Whether a notification arrives. A pooler in transaction mode accepts `LISTEN`, and then delivers nothing.

use std::time::Duration;

use futures::StreamExt;

use super::Finding;
use crate::{
    Client, Error, Transaction,
    connect::Target,
    database::{unanswered, unconnected, within},
};

const CONNECTING: Duration = Duration::from_secs(10);
const DELIVERY: Duration = Duration::from_secs(3);

pub(super) async fn check(client: &Client) -> Finding {
    let fault = match &client.0.listen_target {
        None => "The client has a pool of its own, and nowhere to listen.".to_owned(),
        Some(target) => match is_delivered(client, target).await {
            Ok(true) => return Finding::ok("listen", "A notification was sent, and arrived."),
            Ok(false) => format!("A notification did not arrive at {target} within {DELIVERY:?}."),
            Err(error) => format!("Listening failed: {error}."),
        },
    };
    let advice = "Workers that connect this way find new jobs only when they poll. Give them a `listen_url` that leads \
        straight to the same database, and not through a pooler in transaction mode.";
    Finding::warning("listen", fault, advice)
}

async fn is_delivered(client: &Client, target: &Target) -> Result<bool, Error> {
    let connected = tokio::time::timeout(CONNECTING, target.connect()).await.map_err(|_| unanswered(CONNECTING))?;
    let (connection, mut notifications) = connected.map_err(|error| unconnected(Some(target), &error))?;
    // A channel of its own, so that no worker wakes.
    let channel = format!("evenkeel_doctor_{}", fastrand::u64(..));
    let receive = async {
        while let Some(notification) = notifications.next().await {
            if notification.map_err(Error::from_postgres)?.channel() == channel {
                return Ok(true);
            }
        }
        Ok::<_, Error>(false)
    };
    let send = async {
        within(CONNECTING, connection.batch_execute(&format!("listen {channel}"))).await?;
        let notify = "select pg_notify($1, '')::text";
        client.database().query_text(notify, &[channel.as_str().into()]).await.map_err(Error::from_driver)?;
        tokio::time::sleep(DELIVERY).await;
        Ok::<_, Error>(false)
    };
    tokio::select! {
        biased;
        delivered = receive => delivered,
        given_up = send => given_up,
    }
}
