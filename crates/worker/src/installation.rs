//! What a worker has for each database and schema that it serves. Ids of jobs, claims and queues mean nothing outside it.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use evenkeel_core::{
    Client, Error, Schedule,
    engine::{DeclaredSchedules, Session},
};
use tokio::sync::Notify;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::Span;

use crate::{
    attempt::{Inquiries, Undecided},
    call::Running,
    lease::Lease,
    outage::Outage,
    process::Process,
    telemetry::{GroupGauges, InstallationMetrics, Recorders, Rollups},
    workflow::StepWriter,
};

pub(crate) struct Installation {
    pub(crate) process: Arc<Process>,
    pub(crate) client: Client,
    /// What logs and metrics call it. A worker's only installation has none.
    pub(crate) name: Option<String>,
    pub(crate) span: Span,
    pub(crate) recorders: Recorders,
    pub(crate) metrics: InstallationMetrics,
    /// Claiming from it has stopped for good: the worker drains, or the installation is being removed, or has failed.
    pub(crate) draining: CancellationToken,
    pub(crate) failure: OnceLock<Error>,
    pub(crate) schedules: Option<DeclaredSchedules>,
    pub(crate) lease: Arc<Lease>,
    pub(crate) running: Arc<Running>,
    pub(crate) inquiries: Inquiries,
    pub(crate) undecided: Undecided,
    pub(crate) steps: Arc<StepWriter>,
    pub(crate) rollups: Rollups,
    pub(crate) group_gauges: GroupGauges,
    /// The latest call to claim or report failed.
    pub(crate) claims_fail: AtomicBool,
    pub(crate) id_has_collided: Notify,
    /// Blocking work holds on to the installation. So the lease lasts as long as that work, even if the
    /// application drops its runtime.
    _renewing: DropGuard,
}

impl Installation {
    pub(crate) fn new(
        process: Arc<Process>,
        client: Client,
        schedules: Vec<Schedule>,
        is_named: bool,
        leaving: &CancellationToken,
    ) -> Result<Self, Error> {
        let Process { settings, queues, .. } = &*process;
        let name = is_named.then(|| client.name().to_owned());
        let recorders = Recorders::new(settings.metrics_addr.is_some(), name.as_deref())?;
        let lease = Arc::new(Lease::default());
        let for_inquiries = Session::new(client.clone(), settings.call_timeout());
        Ok(Self {
            group_gauges: GroupGauges::new(settings, queues)?,
            schedules: DeclaredSchedules::new(schedules)?,
            running: Arc::default(),
            inquiries: Inquiries::new(for_inquiries, Outage::new("completion", &recorders, settings.lease)),
            undecided: Undecided::default(),
            steps: StepWriter::new(client.clone()),
            rollups: Rollups::new(queues),
            claims_fail: AtomicBool::new(false),
            id_has_collided: Notify::new(),
            _renewing: lease.released.clone().drop_guard(),
            // At the highest level, so that no filter keeps an event and drops its installation.
            span: name
                .as_ref()
                .map_or_else(Span::none, |name| tracing::error_span!(parent: None, "worker", installation = name)),
            metrics: InstallationMetrics::new(&recorders, queues),
            draining: leaving.child_token(),
            failure: OnceLock::new(),
            name,
            recorders,
            process,
            client,
            lease,
        })
    }

    pub(crate) fn session(&self) -> Session {
        Session::new(self.client.clone(), self.process.settings.call_timeout()).with_patience(Duration::from_secs(5))
    }

    pub(crate) fn outage(&self, task: &'static str) -> Outage {
        Outage::new(task, &self.recorders, self.process.settings.lease)
    }

    pub(crate) fn is_ready(&self) -> bool {
        !self.draining.is_cancelled() && self.lease.is_healthy() && !self.claims_fail.load(Ordering::Relaxed)
    }

    /// Has upkeep repair the ids, if this error may come from two jobs with one.
    pub(crate) fn note_collision(&self, error: &Error) {
        const UNIQUE_VIOLATION: &str = "23505";
        if error.sqlstate() == Some(UNIQUE_VIOLATION) {
            self.id_has_collided.notify_one();
        }
    }
}
