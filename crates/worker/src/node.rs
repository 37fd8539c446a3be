//! What all the parts of one worker share.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use evenkeel_core::{
    Client, Error,
    engine::{DeclaredSchedules, Session},
};
use tokio::sync::Notify;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    Queue, WorkerBuilder,
    attempt::{FailureLog, Inquiries, Running},
    catalog::ServedQueue,
    handler::SharedValues,
    hooks::Hooks,
    lease::Lease,
    outage::Outage,
    settings::Settings,
    telemetry::{GroupGauges, Recorders, WorkerMetrics},
};

pub(crate) struct Node {
    pub(crate) client: Client,
    pub(crate) settings: Settings,
    /// Sorted by name. The worker's parts know a queue by its place here.
    pub(crate) queues: Vec<ServedQueue>,
    /// Declared, but left out by `only_queues`.
    pub(crate) unserved_queues: Vec<Queue>,
    pub(crate) schedules: Option<DeclaredSchedules>,
    pub(crate) shared: SharedValues,
    pub(crate) hooks: Hooks,
    pub(crate) inquiries: Inquiries,
    pub(crate) recorders: Recorders,
    pub(crate) metrics: WorkerMetrics,
    pub(crate) group_gauges: GroupGauges,
    pub(crate) lease: Arc<Lease>,
    pub(crate) running: Arc<Running>,
    /// The latest call to claim or report failed.
    pub(crate) claims_fail: AtomicBool,
    /// The application's runtime has no thread free for handlers.
    pub(crate) is_starved: AtomicBool,
    pub(crate) id_has_collided: Notify,
    pub(crate) failure_log: FailureLog,
    /// Claiming has stopped for good.
    pub(crate) draining: CancellationToken,
    /// The wait for running jobs is over.
    pub(crate) out_of_patience: CancellationToken,
    /// Blocking work holds on to the node. So the lease lasts as long as that work, even if the
    /// application drops its runtime.
    _renewing: DropGuard,
}

impl Node {
    pub(crate) fn new(builder: WorkerBuilder) -> Result<Self, Error> {
        let WorkerBuilder { client, settings, selection, shared, schedules, hooks } = builder;
        settings.validate()?;
        let recorders = Recorders::new(settings.metrics_addr.is_some())?;
        let lease = Arc::new(Lease::default());
        let (queues, unserved_queues) = selection.into_queues(&shared, &recorders)?;
        Ok(Self {
            group_gauges: GroupGauges::new(&settings, &queues)?,
            queues,
            unserved_queues,
            schedules: DeclaredSchedules::new(schedules)?,
            claims_fail: AtomicBool::new(false),
            is_starved: AtomicBool::new(false),
            id_has_collided: Notify::new(),
            failure_log: FailureLog::default(),
            metrics: WorkerMetrics::new(&recorders, settings.slots),
            _renewing: lease.released.clone().drop_guard(),
            running: Arc::default(),
            draining: CancellationToken::new(),
            out_of_patience: CancellationToken::new(),
            inquiries: Inquiries::new(
                Session::new(client.clone(), settings.call_timeout()),
                Outage::new("completion", &recorders, settings.lease),
            ),
            client,
            settings,
            shared,
            hooks,
            recorders,
            lease,
        })
    }

    pub(crate) fn queue_index(&self, name: &str) -> Option<usize> {
        self.queues.binary_search_by_key(&name, |queue| queue.name).ok()
    }

    pub(crate) fn session(&self) -> Session {
        Session::new(self.client.clone(), self.settings.call_timeout()).with_patience(Duration::from_secs(5))
    }

    /// Has upkeep repair the ids, if this error may come from two jobs with one.
    pub(crate) fn note_collision(&self, error: &Error) {
        const UNIQUE_VIOLATION: &str = "23505";
        if error.sqlstate() == Some(UNIQUE_VIOLATION) {
            self.id_has_collided.notify_one();
        }
    }

    pub(crate) fn outage(&self, task: &'static str) -> Outage {
        Outage::new(task, &self.recorders, self.settings.lease)
    }
}
