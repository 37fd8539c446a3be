//! Passes notifications on to the loops that act on them.

use std::{sync::Arc, time::Duration};

use evenkeel_core::{
    Error,
    engine::{Hint, Listener},
};

use crate::{
    alarm::Alarm,
    dispatch::{Event, Events},
    installation::Installation,
    outage::{Outage, backoff},
};

const SHORTEST_PING: Duration = Duration::from_secs(1);
const LONGEST_PING: Duration = Duration::from_secs(10);

/// How soon a worker that gets no notifications tests that again, at first and at the latest.
const FIRST_RETEST: Duration = Duration::from_secs(60);
const LONGEST_RETEST: Duration = Duration::from_secs(60 * 60);

pub(crate) async fn run(installation: Arc<Installation>, events: Events, alarm: Arc<Alarm>) -> Error {
    let process = &installation.process;
    let ping = (process.settings.lease / 3).clamp(SHORTEST_PING, LONGEST_PING);
    let Some(listener) = Listener::new(&installation.client, ping).filter(|_| process.settings.listen) else {
        return std::future::pending().await;
    };
    let mut outage = installation.outage("listen");
    await_delivery(&listener, &mut outage).await;
    let hear = |hint: Hint<'_>| match hint {
        Hint::Ready { queue } => {
            if let Some(queue) = process.queue_index(queue) {
                let _ = events.send(Event::Announced { queue });
            }
        }
        Hint::Due { queue, after } if process.queue_index(queue).is_some() => alarm.ring_in(after),
        Hint::Due { .. } => {}
        Hint::Poll => alarm.ring_in(Duration::ZERO),
    };
    loop {
        let poll_for_what_was_missed = || {
            outage.succeeded();
            alarm.ring_in(Duration::ZERO);
        };
        let error = listener.listen(poll_for_what_was_missed, hear).await;
        tokio::time::sleep(outage.failed(&error)).await;
    }
}

async fn await_delivery(listener: &Listener, outage: &mut Outage) {
    let mut misses = 0_u32;
    loop {
        let pause = match listener.is_delivered().await {
            Ok(true) => return,
            Ok(false) => {
                outage.succeeded();
                if misses == 0 {
                    tracing::warn!(
                        "notifications do not arrive, as through a pooler in transaction mode, so the worker only \
                         polls. Give the client a direct `listen_url`, or the worker `.listen(false)`"
                    );
                }
                misses = misses.saturating_add(1);
                backoff(FIRST_RETEST, misses, LONGEST_RETEST)
            }
            Err(error) => outage.failed(&error),
        };
        tokio::time::sleep(pause).await;
    }
}
