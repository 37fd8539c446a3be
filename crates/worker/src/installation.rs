//! What a worker has for the database and schema that it serves. Ids of jobs, claims and queues mean nothing outside it.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use evenkeel_core::{
    Client, Error, Schedule,
    engine::{DeclaredSchedules, Session},
};
use tokio::sync::Notify;
use tokio_util::sync::DropGuard;

use crate::{
    attempt::Inquiries,
    call::Running,
    lease::Lease,
    process::Process,
    telemetry::{GroupGauges, Rollups},
    workflow::StepWriter,
};

pub(crate) struct Installation {
    pub(crate) process: Arc<Process>,
    pub(crate) client: Client,
    pub(crate) schedules: Option<DeclaredSchedules>,
    pub(crate) lease: Arc<Lease>,
    pub(crate) running: Arc<Running>,
    pub(crate) inquiries: Inquiries,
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
    pub(crate) fn new(process: Arc<Process>, client: Client, schedules: Vec<Schedule>) -> Result<Self, Error> {
        let Process { settings, queues, .. } = &*process;
        let lease = Arc::new(Lease::default());
        let for_inquiries = Session::new(client.clone(), settings.call_timeout());
        Ok(Self {
            group_gauges: GroupGauges::new(settings, queues)?,
            schedules: DeclaredSchedules::new(schedules)?,
            running: Arc::default(),
            inquiries: Inquiries::new(for_inquiries, process.outage("completion")),
            steps: StepWriter::new(client.clone()),
            rollups: Rollups::new(queues),
            claims_fail: AtomicBool::new(false),
            id_has_collided: Notify::new(),
            _renewing: lease.released.clone().drop_guard(),
            process,
            client,
            lease,
        })
    }

    pub(crate) fn session(&self) -> Session {
        Session::new(self.client.clone(), self.process.settings.call_timeout()).with_patience(Duration::from_secs(5))
    }

    /// Has upkeep repair the ids, if this error may come from two jobs with one.
    pub(crate) fn note_collision(&self, error: &Error) {
        const UNIQUE_VIOLATION: &str = "23505";
        if error.sqlstate() == Some(UNIQUE_VIOLATION) {
            self.id_has_collided.notify_one();
        }
    }
}
