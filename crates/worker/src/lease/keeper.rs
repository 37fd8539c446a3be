//! Renews the lease, on a thread and a connection that no handler can starve.

use std::{
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use evenkeel_core::{
    Error, Kind,
    engine::{LockIdentity, QueueId, Session, WorkerId},
};
use metrics::Counter;
use tokio::{
    sync::oneshot,
    time::{sleep, sleep_until},
};

use super::{Lease, Tenure, Timing};
use crate::{
    call::Running,
    catalog::ServedQueue,
    error::worker_error,
    installation::Installation,
    outage::{Outage, is_lasting},
    settings::Settings,
    telemetry::Metric,
};

pub(crate) struct Keeper {
    settings: Settings,
    timing: Timing,
    kinds: Vec<(QueueId, &'static str)>,
    at_most_once: Vec<&'static str>,
    lock_file: Option<LockIdentity>,
    lease: Arc<Lease>,
    running: Arc<Running>,
    lapses: Metric<Counter>,
}

pub(crate) struct KeeperThread {
    lease: Arc<Lease>,
    failure: oneshot::Receiver<Error>,
}

impl KeeperThread {
    /// Returns if a renewal fails for good, or the thread ends before it was told to.
    pub(crate) async fn ended(self) -> Error {
        if let Ok(error) = self.failure.await {
            return error;
        }
        if self.lease.released.is_cancelled() {
            std::future::pending().await
        }
        worker_error("the thread that renews the worker's lease died")
    }
}

impl Keeper {
    /// Takes the first lease through `session`, and keeps it from then on.
    pub(crate) async fn start(
        installation: &Installation,
        queue_ids: &[QueueId],
        session: &mut Session,
    ) -> Result<KeeperThread, Error> {
        let process = &installation.process;
        let kinds = (process.queues.iter().zip(queue_ids))
            .flat_map(|(queue, &id)| queue.kind_names.iter().map(move |&kind| (id, kind)));
        let at_most_once = process.queues.iter().flat_map(ServedQueue::kinds).filter(Kind::is_at_most_once);
        let keeper = Self {
            settings: process.settings.clone(),
            timing: Timing(process.settings.lease),
            kinds: kinds.collect(),
            at_most_once: at_most_once.flat_map(|kind| kind.names()).collect(),
            lock_file: process.lock_file.as_ref().map(|file| file.identity.clone()),
            lease: Arc::clone(&installation.lease),
            running: Arc::clone(&installation.running),
            lapses: installation.metrics.lease_lapses.clone(),
        };
        let sent_at = Instant::now();
        let worker = keeper.join(session).await?;
        let tenure = keeper.begin(worker, sent_at, Duration::ZERO);

        let mut session = Session::new(installation.client.clone(), keeper.timing.renewal_timeout());
        let (outage, span) = (installation.outage("lease"), installation.span.clone());
        let (failed, failure) = oneshot::channel();
        let thread = std::thread::Builder::new().name("evenkeel-lease".to_owned()).spawn(move || {
            let _entered = span.enter();
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(async {
                tokio::select! {
                    biased;
                    () = keeper.lease.released.cancelled() => {}
                    () = keeper.watch() => {}
                    () = keeper.renew(tenure, sent_at, &mut session, outage, failed) => {}
                }
                session.close().await;
            });
            std::io::Result::Ok(())
        });
        thread.map_err(|error| worker_error(format!("cannot start the thread that renews the lease: {error}")))?;
        Ok(KeeperThread { lease: Arc::clone(&installation.lease), failure })
    }

    async fn renew(
        &self,
        mut tenure: Arc<Tenure>,
        mut sent_at: Instant,
        session: &mut Session,
        mut outage: Outage,
        failed: oneshot::Sender<Error>,
    ) {
        let (mut is_dead, mut failed) = (false, Some(failed));
        sleep_until((sent_at + self.timing.renew_after()).into()).await;
        loop {
            sent_at = Instant::now();
            let renewed = if is_dead {
                self.join(session).await.map(Some)
            } else {
                session.renew(tenure.worker).await.map(|alive| alive.then_some(tenure.worker))
            };
            self.lease.is_failing.store(renewed.is_err(), Ordering::Relaxed);
            match renewed {
                Ok(Some(worker)) => {
                    outage.succeeded();
                    if std::mem::take(&mut is_dead) || !tenure.move_end(sent_at + self.timing.lapse_after()) {
                        tracing::info!(worker = self.settings.name, "the worker holds a lease again");
                        tenure = self.begin(worker, sent_at, self.timing.renew_after());
                    }
                    sleep_until((sent_at + self.timing.renew_after()).into()).await;
                }
                Ok(None) => {
                    is_dead = true;
                    tenure.move_end(Instant::now());
                    self.lease.latest.send_modify(|_| {});
                }
                Err(error) => {
                    let pause = outage.failed(&error);
                    // No other loop calls the database without a lease. This one goes on, for the handlers that still run.
                    if let Some(failed) = failed.take_if(|_| is_lasting(&error)) {
                        let _ = failed.send(error);
                    }
                    sleep(pause).await;
                }
            }
        }
    }

    /// Stops the handlers of each tenure as it lapses, whatever renewal is waiting for.
    async fn watch(&self) {
        loop {
            let mut changes = self.lease.changes();
            let Some(tenure) = changes.borrow_and_update().clone() else { return };
            while !tenure.has_lapsed() {
                let _ = tokio::time::timeout_at(tenure.lapses_at().into(), changes.changed()).await;
            }
            self.running.stop_lapsed();
            self.lapses.increment(1);
            tracing::warn!(
                worker = self.settings.name,
                "the lease was not renewed in time: stopping the running handlers"
            );
            if self.settings.exit_when_cut_off {
                let at = tenure.lapses_at() + self.timing.exit_after_lapse();
                tokio::spawn(exit_unless_stopped(Arc::clone(&self.running), at));
            }
            let is_replaced = |latest: &Option<_>| latest.as_ref().is_some_and(|latest| !Arc::ptr_eq(latest, &tenure));
            let _ = changes.wait_for(is_replaced).await;
        }
    }

    async fn join(&self, session: &mut Session) -> Result<WorkerId, Error> {
        let Settings { name, slots, lease, .. } = &self.settings;
        session.join(name, *slots, *lease, &self.kinds, &self.at_most_once, self.lock_file.as_ref()).await
    }

    fn begin(&self, worker: WorkerId, sent_at: Instant, before_rescue: Duration) -> Arc<Tenure> {
        let tenure = Arc::new(Tenure {
            worker,
            lapses_at: (sent_at + self.timing.lapse_after()).into(),
            rescues_from: Instant::now() + before_rescue,
        });
        self.lease.latest.send_replace(Some(Arc::clone(&tenure)));
        tenure
    }
}

async fn exit_unless_stopped(running: Arc<Running>, at: Instant) {
    sleep_until(at.into()).await;
    if running.any_lapsed() {
        tracing::error!("a handler has not stopped, and its lease is about to run out: ending the process");
        std::process::exit(1);
    }
}
