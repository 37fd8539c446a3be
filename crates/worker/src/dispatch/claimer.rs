//! The dispatcher's dealings with one database. `launch`, `settle` and `reconcile` have the steps.

use std::{
    collections::VecDeque,
    sync::{Arc, atomic::Ordering},
    time::Instant,
};

use evenkeel_core::{
    Error,
    engine::{Exchanged, QueueId, Reconciled, Report, Session, WorkerId},
};
use futures::{StreamExt, future::BoxFuture, stream::FuturesUnordered};

use super::{Handlers, interest::Interest, ledger::Ledger, pace::Pace, round_trip::RoundTrip, slots::Slots};
use crate::{attempt::Reports, installation::Installation, outage::Outage};

/// Two, so that one call can record its reports while the other holds a queue's lock.
const SESSIONS: usize = 2;

pub(super) struct Claimer {
    pub(super) installation: Arc<Installation>,
    pub(super) queue_ids: Arc<[QueueId]>,
    pub(super) handlers: Handlers,
    pub(super) interests: Vec<Interest>,

    pub(super) ledger: Ledger,
    pub(super) reconcile_at: Option<Instant>,
    pub(super) newest: NewestClaim,

    pub(super) unreported: VecDeque<Ended>,
    /// Reports of jobs that someone has locked, which all wait until `resend_at`.
    pub(super) postponed: Vec<Report>,
    pub(super) resend_at: Instant,
    /// The resends in a row that have been postponed again.
    pub(super) resends: u32,

    pub(super) last_call: i64,
    /// Calls that are in flight, or have failed and are not yet undone.
    pub(super) open_calls: Vec<i64>,
    /// Calls that may have claimed jobs of which this worker never heard.
    pub(super) abandoned: Vec<(WorkerId, i64)>,
    pub(super) idle_sessions: Vec<Session>,
    pub(super) in_flight: FuturesUnordered<BoxFuture<'static, (Session, Answer)>>,
    pub(super) outage: Outage,
    pub(super) paused_until: Instant,
    pub(super) pace: Pace,
    /// Since when a call has been due, and has waited for more reports.
    pub(super) lingering_since: Option<Instant>,
}

pub(super) struct Ended {
    pub(super) reports: Reports,
    /// The queue whose slot the call holds. A report gives up its slot when it is postponed.
    pub(super) slot_of: Option<usize>,
}

impl Ended {
    pub(super) fn without_slot(report: Report) -> Self {
        Self { reports: report.into(), slot_of: None }
    }
}

/// The jobs of the latest claim that brought any.
pub(super) struct NewestClaim {
    pub(super) claim: i64,
    pub(super) started_at: Instant,
    pub(super) running: usize,
}

pub(super) enum Answer {
    Exchanged(RoundTrip, Result<Exchanged, Error>),
    Abandoned((WorkerId, i64), Result<bool, Error>),
    Reconciled(Result<Reconciled, Error>),
}

impl Claimer {
    pub(super) fn new(installation: &Arc<Installation>, queue_ids: Arc<[QueueId]>, handlers: Handlers) -> Self {
        let now = Instant::now();
        Self {
            installation: Arc::clone(installation),
            interests: queue_ids.iter().map(|_| Interest::new()).collect(),
            queue_ids,
            handlers,
            ledger: Ledger::default(),
            reconcile_at: None,
            newest: NewestClaim { claim: 0, started_at: now, running: 0 },
            unreported: VecDeque::new(),
            postponed: Vec::new(),
            resend_at: now,
            resends: 0,
            last_call: 0,
            open_calls: Vec::new(),
            abandoned: Vec::new(),
            idle_sessions: (0..SESSIONS).map(|_| installation.session()).collect(),
            in_flight: FuturesUnordered::new(),
            outage: installation.process.outage("claim"),
            paused_until: now,
            pace: Pace::new(),
            lingering_since: None,
        }
    }

    /// `None` if no call is in flight.
    pub(super) async fn next_answer(&mut self) -> Option<Answer> {
        let (session, answer) = self.in_flight.next().await?;
        self.idle_sessions.push(session);
        Some(answer)
    }

    pub(super) fn may_claim(&self) -> bool {
        let process = &self.installation.process;
        !process.draining.is_cancelled() && !process.is_starved.load(Ordering::Relaxed)
    }

    pub(super) fn note_end(&mut self, reports: Reports, slots: &mut Slots) {
        let report = &reports.leader;
        let Some(spawned) = self.ledger.take_spawned(report) else { return };
        self.interests[spawned.queue].note_end(report.ran);
        if report.claim == self.newest.claim {
            self.newest.running = self.newest.running.saturating_sub(1);
        }
        self.queue_reports(reports, spawned.queue, slots);
    }

    pub(super) fn queue_reports(&mut self, reports: Reports, queue: usize, slots: &mut Slots) {
        slots.note_end(queue);
        self.unreported.push_back(Ended { reports, slot_of: Some(queue) });
    }
}
