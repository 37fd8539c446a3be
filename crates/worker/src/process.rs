//! What a worker has once, whatever database its jobs come from.

use std::sync::{Arc, atomic::AtomicBool};

use evenkeel_core::Error;
use tokio_util::sync::CancellationToken;

use crate::{
    Queue,
    attempt::FailureLog,
    catalog::{Selection, ServedQueue},
    handler::SharedValues,
    hooks::Hooks,
    lease::LockFile,
    resource::Resources,
    settings::Settings,
    telemetry::{Recorders, WorkerMetrics},
};

pub(crate) struct Process {
    pub(crate) settings: Settings,
    /// Sorted by name. The worker's parts know a queue by its place here.
    pub(crate) queues: Vec<ServedQueue>,
    /// Declared, but left out by `only_queues`.
    pub(crate) unserved_queues: Vec<Queue>,
    pub(crate) resources: Resources,
    pub(crate) shared: Arc<SharedValues>,
    pub(crate) hooks: Hooks,
    /// For what belongs to no one installation.
    pub(crate) recorders: Recorders,
    pub(crate) metrics: WorkerMetrics,
    pub(crate) failure_log: FailureLog,
    /// Blocking work holds on to the process, so this stays locked until that has ended.
    pub(crate) lock_file: Option<LockFile>,
    /// The application's runtime has no thread free for handlers.
    pub(crate) is_starved: AtomicBool,
    /// Claiming has stopped for good.
    pub(crate) draining: CancellationToken,
    /// The wait for running jobs is over.
    pub(crate) out_of_patience: CancellationToken,
}

impl Process {
    pub(crate) fn new(
        settings: Settings,
        mut selection: Selection,
        shared: SharedValues,
        hooks: Hooks,
    ) -> Result<Self, Error> {
        settings.validate()?;
        let recorders = Recorders::new(settings.metrics_addr.is_some(), None)?;
        recorders.describe_enqueues();
        let resources = std::mem::take(&mut selection.resources);
        let (queues, unserved_queues) = selection.into_queues(&shared)?;
        Ok(Self {
            metrics: WorkerMetrics::new(&recorders, settings.slots),
            resources: Resources::new(resources, queues.iter().flat_map(ServedQueue::kinds))?,
            lock_file: LockFile::create(settings.lock_directory.as_deref()),
            settings,
            queues,
            unserved_queues,
            shared: Arc::new(shared),
            hooks,
            recorders,
            failure_log: FailureLog::default(),
            is_starved: AtomicBool::new(false),
            draining: CancellationToken::new(),
            out_of_patience: CancellationToken::new(),
        })
    }

    pub(crate) fn queue_index(&self, name: &str) -> Option<usize> {
        self.queues.binary_search_by_key(&name, |queue| queue.name).ok()
    }
}
