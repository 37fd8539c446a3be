//! A worker's life from its first lease to its end. If any loop dies, the whole worker stops.

use std::{convert::Infallible, sync::Arc, time::Duration};

use evenkeel_core::Error;
use futures::future::OptionFuture;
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
    installation::Installation,
    listen,
    own_runtime::OwnRuntime,
    startup::{Joined, Startup},
    telemetry::Server,
    upkeep::Upkeep,
};

/// How long a worker whose handlers have all stopped has for its last calls, together.
const LAST_CALLS: Duration = Duration::from_secs(4);

pub(crate) async fn run(
    installation: Arc<Installation>,
    own: &OwnRuntime,
    startup: Startup,
    server: Option<&mut Server>,
) -> Result<(), Error> {
    let process = &installation.process;
    let Joined { queue_ids, keeper, scheduler } = tokio::select! {
        biased;
        joined = startup.finish() => joined?,
        () = process.draining.cancelled() => {
            installation.session().close().await;
            return Ok(());
        }
    };
    let queues: Vec<_> = process.queues.iter().map(|queue| queue.name).collect();
    tracing::info!(worker = process.settings.name, slots = process.settings.slots, ?queues, "the worker has started");

    let (events, inbox) = mpsc::unbounded_channel();
    let alarm = Arc::new(Alarm::default());
    let mut loops = JoinSet::new();
    loops.spawn(keeper.ended());
    loops.spawn_on(listen::run(Arc::clone(&installation), events.clone(), Arc::clone(&alarm)), &own.handle);
    let upkeep = Upkeep::new(&installation, &queue_ids, events.clone(), alarm, Arc::clone(&scheduler.alarm));
    loops.spawn_on(upkeep.run(), &own.handle);
    loops.spawn(scheduler.run());
    let mut dispatcher =
        AbortOnDropHandle::new(own.handle.spawn(Dispatcher::new(&installation, queue_ids, events).run(inbox)));

    let mut dispatched = None;
    let mut failure = None;
    tokio::select! {
        ended = &mut dispatcher => dispatched = Some(ended),
        Some(ended) = loops.join_next() => failure = Some(ended.unwrap_or_else(died)),
        Some(error) = OptionFuture::from(server.map(Server::ended)) => failure = Some(error),
        () = deadline(&installation) => {}
    }

    process.draining.cancel();
    installation.running.stop_all(StopReason::Shutdown);
    installation.running.none_left().await;
    let gone_by = Instant::now() + LAST_CALLS;
    if dispatched.is_none() {
        dispatched = timeout_at(gone_by, dispatcher).await.ok();
    }
    let reported = match dispatched {
        Some(Ok(Err(error))) => Err(error),
        Some(Ok(Ok(()))) => {
            leave(&installation, gone_by).await;
            Ok(())
        }
        Some(Err(error)) => Err(died(error)),
        None => Err(worker_error(
            "the worker stopped before it could tell the database of its last jobs. They will be rescued and run again",
        )),
    };
    loops.shutdown().await;
    installation.lease.released.cancel();
    installation.session().close().await;

    process.failure_log.sum_up();
    let result = failure.map_or(reported, Err);
    match &result {
        Ok(()) => tracing::info!(worker = process.settings.name, "the worker has stopped"),
        Err(error) => tracing::error!(worker = process.settings.name, %error, "the worker has stopped"),
    }
    result
}

async fn deadline(installation: &Installation) {
    let process = &installation.process;
    process.draining.cancelled().await;
    let patience = process.settings.shutdown_deadline;
    tracing::info!(worker = process.settings.name, deadline = ?patience, "shutting down once running jobs have finished");
    tokio::select! {
        () = sleep(patience) => {}
        () = process.out_of_patience.cancelled() => {}
        never = announce_drain(installation) => match never {},
    }
}

/// This is only for operators to see, so nothing waits for it, and a worker that is gone at once never sends it.
async fn announce_drain(installation: &Installation) -> Infallible {
    sleep(Duration::from_millis(200)).await;
    let worker = installation.lease.held().await.worker;
    let _ = installation.session().announce_drain(worker).await;
    std::future::pending().await
}

/// If this fails, the lease runs out by itself.
async fn leave(installation: &Installation, gone_by: Instant) {
    let Some(worker) = installation.lease.give_up() else { return };
    let (process, mut session) = (&installation.process, installation.session());
    let left = async {
        while !session.leave(worker).await? {
            sleep(Duration::from_millis(20)).await;
        }
        Ok::<(), Error>(())
    };
    if !matches!(timeout_at(gone_by, left).await, Ok(Ok(()))) {
        tracing::warn!(worker = process.settings.name, "cannot end the lease, which will run out by itself");
    } else if !matches!(timeout_at(gone_by, installation.rollups.report(&mut session)).await, Ok(Ok(()))) {
        tracing::warn!(
            worker = process.settings.name,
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
