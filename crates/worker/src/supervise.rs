//! A worker's life in one installation, from its first lease to its leaving. If any loop dies, all of them stop.

use std::{convert::Infallible, sync::Arc, time::Duration};

use evenkeel_core::Error;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, timeout_at},
};
use tracing::Instrument;

use crate::{
    StopReason,
    alarm::Alarm,
    dispatch::{Event, Events},
    error::{died, worker_error},
    fleet::Fleet,
    installation::Installation,
    listen,
    startup::{Joined, Startup},
    upkeep::Upkeep,
};

/// How long a worker whose handlers have all stopped has for its last calls, together.
const LAST_CALLS: Duration = Duration::from_secs(4);

pub(crate) async fn run(fleet: &Fleet, installation: &Arc<Installation>, startup: Startup) -> Result<(), Error> {
    let process = &installation.process;
    let Joined { queue_ids, keeper, scheduler } = tokio::select! {
        biased;
        () = installation.draining.cancelled(), if !startup.is_done() => {
            installation.lease.released.cancel();
            installation.session().close().await;
            return Ok(());
        }
        joined = startup.finish() => joined?,
    };
    let queues: Vec<_> = process.queues.iter().map(|queue| queue.name).collect();
    tracing::info!(worker = process.settings.name, slots = process.settings.slots, ?queues, "the worker has started");

    let mut seat = fleet.dispatcher.enlist(installation, Arc::clone(&queue_ids));
    let (events, alarm) = (seat.events.clone(), Arc::new(Alarm::default()));
    let upkeep =
        Upkeep::new(installation, &queue_ids, events.clone(), Arc::clone(&alarm), Arc::clone(&scheduler.alarm));
    let mut loops = JoinSet::new();
    loops.spawn(keeper.ended());
    loops.spawn_on(listen::run(Arc::clone(installation), events.clone(), alarm).in_current_span(), &fleet.own);
    loops.spawn_on(upkeep.run().in_current_span(), &fleet.own);
    loops.spawn_on(tell_of_changes(Arc::clone(installation), events), &fleet.own);
    loops.spawn(scheduler.run().in_current_span());

    let mut reported = None;
    let mut failure = None;
    tokio::select! {
        ended = seat.all_reported() => reported = Some(ended),
        Some(ended) = loops.join_next() => failure = Some(ended.unwrap_or_else(died)),
        () = deadline(installation) => {}
    }

    installation.draining.cancel();
    installation.running.stop_all(StopReason::Shutdown);
    installation.running.none_left().await;
    let gone_by = Instant::now() + LAST_CALLS;
    if reported.is_none() {
        reported = timeout_at(gone_by, seat.all_reported()).await.ok();
    }
    drop(seat);
    installation.record_unanswered();
    let reported = reported.unwrap_or_else(|| {
        Err(worker_error(
            "the worker stopped before it could tell the database of its last jobs. They will be rescued and run again",
        ))
    });
    if reported.is_ok() {
        leave(installation, gone_by).await;
    }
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

/// Wakes the dispatcher when the lease changes, and when the drain begins.
async fn tell_of_changes(installation: Arc<Installation>, events: Events) -> Error {
    let (mut leases, mut is_draining) = (installation.lease.changes(), false);
    loop {
        let _ = events.send(Event::Changed);
        tokio::select! {
            _ = leases.changed() => {}
            () = installation.draining.cancelled(), if !is_draining => is_draining = true,
        }
    }
}

async fn deadline(installation: &Installation) {
    let process = &installation.process;
    installation.draining.cancelled().await;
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
