//! A worker's life from its first lease to its end. If any loop dies, the whole worker stops.

use std::{sync::Arc, time::Duration};

use evenkeel_core::Error;
use tokio::{
    sync::mpsc,
    task::{JoinError, JoinSet},
    time::{Instant, sleep, timeout_at},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    StopReason,
    alarm::Alarm,
    dispatch::Dispatcher,
    error::worker_error,
    listen,
    node::Node,
    own_runtime::OwnRuntime,
    startup::{Joined, Startup},
    telemetry::{Server, report_rollups},
    upkeep::Upkeep,
};

/// How long a worker whose handlers have all stopped has for its last calls, together.
const LAST_CALLS: Duration = Duration::from_secs(4);

pub(crate) async fn run(
    node: Arc<Node>,
    own: OwnRuntime,
    startup: Startup,
    server: Option<Server>,
) -> Result<(), Error> {
    let Joined { queue_ids, keeper, scheduler } = tokio::select! {
        biased;
        joined = startup.finish() => joined?,
        () = node.draining.cancelled() => {
            node.session().close().await;
            return Ok(());
        }
    };
    let queues: Vec<_> = node.queues.iter().map(|queue| queue.name).collect();
    tracing::info!(worker = node.settings.name, slots = node.settings.slots, ?queues, "the worker has started");

    let (events, inbox) = mpsc::unbounded_channel();
    let alarm = Arc::new(Alarm::default());
    let mut loops = JoinSet::new();
    loops.spawn(keeper.ended());
    loops.spawn_on(listen::run(Arc::clone(&node), events.clone(), Arc::clone(&alarm)), &own.handle);
    let upkeep = Upkeep::new(&node, &queue_ids, events.clone(), alarm, Arc::clone(&scheduler.alarm));
    loops.spawn_on(upkeep.run(), &own.handle);
    loops.spawn(scheduler.run());
    if let Some(server) = server {
        loops.spawn(server.ended());
    }
    let mut dispatcher = AbortOnDropHandle::new(own.handle.spawn(Dispatcher::new(&node, queue_ids, events).run(inbox)));

    let mut dispatched = None;
    let mut failure = None;
    tokio::select! {
        ended = &mut dispatcher => dispatched = Some(ended),
        Some(ended) = loops.join_next() => failure = Some(ended.unwrap_or_else(died)),
        () = deadline(&node) => {}
    }

    node.draining.cancel();
    node.running.stop_all(StopReason::Shutdown);
    node.running.none_left().await;
    let gone_by = Instant::now() + LAST_CALLS;
    if dispatched.is_none() {
        dispatched = timeout_at(gone_by, dispatcher).await.ok();
    }
    let reported = match dispatched {
        Some(Ok(Err(error))) => Err(error),
        Some(Ok(Ok(()))) => {
            leave(&node, gone_by).await;
            Ok(())
        }
        Some(Err(error)) => Err(died(error)),
        None => Err(worker_error(
            "the worker stopped before it could tell the database of its last jobs. They will be rescued and run again",
        )),
    };
    loops.shutdown().await;
    node.lease.released.cancel();
    node.session().close().await;

    node.failure_log.sum_up();
    let result = failure.map_or(reported, Err);
    match &result {
        Ok(()) => tracing::info!(worker = node.settings.name, "the worker has stopped"),
        Err(error) => tracing::error!(worker = node.settings.name, %error, "the worker has stopped"),
    }
    result
}

async fn deadline(node: &Node) {
    node.draining.cancelled().await;
    let patience = node.settings.shutdown_deadline;
    tracing::info!(worker = node.settings.name, deadline = ?patience, "shutting down once running jobs have finished");
    tokio::select! {
        () = sleep(patience) => {}
        () = node.out_of_patience.cancelled() => {}
    }
}

/// If this fails, the lease runs out by itself.
async fn leave(node: &Node, gone_by: Instant) {
    let Some(worker) = node.lease.give_up() else { return };
    let mut session = node.session();
    let left = async {
        while !session.leave(worker).await? {
            sleep(Duration::from_millis(20)).await;
        }
        Ok::<(), Error>(())
    };
    if !matches!(timeout_at(gone_by, left).await, Ok(Ok(()))) {
        tracing::warn!(worker = node.settings.name, "cannot end the lease, which will run out by itself");
    } else if !matches!(timeout_at(gone_by, report_rollups(node, &mut session)).await, Ok(Ok(()))) {
        tracing::warn!(
            worker = node.settings.name,
            "cannot add the last jobs to the rollups, so charts will lack them"
        );
    }
}

fn died(error: JoinError) -> Error {
    worker_error(format!("one of the worker's loops died: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{lease::Timing, settings::Settings};

    #[test]
    fn the_longest_shutdown_leaves_five_of_the_thirty_seconds_that_kubernetes_allows() {
        let Settings { shutdown_deadline, lease, .. } = Settings::default();
        assert!(shutdown_deadline + Timing(lease).grace() + LAST_CALLS <= Duration::from_secs(25));
    }
}
