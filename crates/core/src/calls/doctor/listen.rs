//! Whether a notification arrives. A pooler in transaction mode accepts `LISTEN`, and then delivers nothing.

use std::time::Duration;

use super::Finding;
use crate::{Client, calls::engine::Listener};

const TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn check(client: &Client) -> Finding {
    let fault = match Listener::new(client, TIMEOUT) {
        None => "The client has a pool of its own, and nowhere to listen.".to_owned(),
        Some(listener) => match listener.is_delivered().await {
            Ok(true) => return Finding::ok("listen", "A notification was sent, and arrived."),
            Ok(false) => {
                format!("A notification did not arrive at {} within {:?}.", listener.target, Listener::DELIVERY)
            }
            Err(error) => format!("Listening failed: {error}."),
        },
    };
    let advice = "Workers that connect this way find new jobs only when they poll. Give them a `listen_url` that leads \
        straight to the same database, and not through a pooler in transaction mode.";
    Finding::warning("listen", fault, advice)
}
