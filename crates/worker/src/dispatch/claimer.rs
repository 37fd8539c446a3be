//! The dispatcher's dealings with one database. `launch`, `settle` and `reconcile` have the steps.

use std::{
    collections::VecDeque,
    sync::{Arc, atomic::Ordering},
    task::{Context, Poll},
    time::Instant,
};

use evenkeel_core::{
    Error,
    engine::{Exchanged, QueueId, Reconciled, Report, Session, WorkerId},
};
use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use tokio::sync::{mpsc, oneshot};

use super::{
    Event, Handlers, enlist::Recruit, interest::Interest, ledger::Ledger, pace::Pace, presence::Responsiveness,
    round_trip::RoundTrip, slots::Seat,
};
use crate::{attempt::Reports, installation::Installation, outage::Outage};

/// Two, so that one call can record its reports while the other holds a queue's lock.
const SESSIONS: usize = 2;

pub(super) struct Claimer {
    pub(super) installation: Arc<Installation>,
    pub(super) queue_ids: Arc<[QueueId]>,
    pub(super) handlers: Handlers,
    pub(super) interests: Vec<Interest>,
    /// Its place among those that share the slots.
    pub(super) seat: usize,
    inbox: mpsc::UnboundedReceiver<Event>,
    /// What has woken the dispatcher, and is yet to be acted on.
    answer: Option<Answer>,
    event: Option<Event>,
    /// `None` once it is told, after which no call is made.
    pub(super) all_reported: Option<oneshot::Sender<Result<(), Error>>>,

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
    pub(super) in_flight: FuturesUnordered<BoxFuture<'static, (Instant, (Session, Answer))>>,
    pub(super) responsiveness: Responsiveness,
    /// Set if its latest claim was for borrowed slots.
    pub(super) turn_ends_at: Option<Instant>,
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

impl Answer {
    fn has_failed(&self) -> bool {
        matches!(self, Self::Exchanged(_, Err(_)) | Self::Abandoned(_, Err(_)) | Self::Reconciled(Err(_)))
    }
}

impl Claimer {
    pub(super) fn new(recruit: Recruit, seat: usize, handlers: Handlers) -> Self {
        let (Recruit { installation, queue_ids, inbox, all_reported, .. }, now) = (recruit, Instant::now());
        Self {
            seat,
            inbox,
            answer: None,
            event: None,
            turn_ends_at: None,
            all_reported: Some(all_reported),
            responsiveness: Responsiveness::default(),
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
            outage: installation.outage("claim"),
            paused_until: now,
            pace: Pace::new(),
            lingering_since: None,
            installation,
        }
    }

    pub(super) fn call(&mut self, call: impl Future<Output = (Session, Answer)> + Send + 'static) {
        let sent_at = Instant::now();
        self.responsiveness.note_call(sent_at);
        self.in_flight.push(call.map(move |answered| (sent_at, answered)).boxed());
    }

    /// Whether there is something for [`take_news`](Self::take_news). While a call lingers, events wait.
    pub(super) fn has_news(&mut self, cx: &mut Context<'_>) -> bool {
        if !self.in_flight.is_empty()
            && let Poll::Ready(Some((sent_at, (session, answer)))) = self.in_flight.poll_next_unpin(cx)
        {
            self.responsiveness.note_answer(sent_at, answer.has_failed());
            self.idle_sessions.push(session);
            self.answer = Some(answer);
        } else if self.lingering_since.is_none()
            && let Poll::Ready(event) = self.inbox.poll_recv(cx)
        {
            self.event = event;
        }
        self.answer.is_some() || self.event.is_some()
    }

    /// Returns `false` once it is dismissed.
    pub(super) fn take_news(&mut self, seat: &mut Seat<'_>) -> bool {
        if let Some(answer) = self.answer.take()
            && let Err(error) = self.installation.span.clone().in_scope(|| self.settle(answer, seat))
        {
            self.end(Err(error));
        }
        while let Some(event) = self.event.take().or_else(|| self.inbox.try_recv().ok()) {
            match event {
                Event::Ended(reports) => self.note_end(reports, seat),
                Event::Announced { queue } => self.interests[queue].note_announcement(),
                Event::Polled { queue, has_ready_jobs, is_mixed } => {
                    self.interests[queue].note_poll(has_ready_jobs, is_mixed)
                }
                Event::ServerChanged => self.reconcile_at = Some(Instant::now()),
                Event::Panicked(panic) => std::panic::resume_unwind(panic),
                Event::Changed => {}
                Event::Dismissed => return false,
            }
        }
        if self.ledger.is_empty() && seat.holds_nothing() && self.installation.draining.is_cancelled() {
            self.end(Ok(()));
        }
        true
    }

    fn end(&mut self, result: Result<(), Error>) {
        self.in_flight.clear();
        if let Some(all_reported) = self.all_reported.take() {
            let _ = all_reported.send(result);
        }
    }

    pub(super) fn may_claim(&self) -> bool {
        !self.installation.draining.is_cancelled() && !self.installation.process.is_starved.load(Ordering::Relaxed)
    }

    pub(super) fn note_end(&mut self, reports: Reports, seat: &mut Seat<'_>) {
        let report = &reports.leader;
        let Some(spawned) = self.ledger.take_spawned(report) else { return };
        self.interests[spawned.queue].note_end(report.ran);
        if report.claim == self.newest.claim {
            self.newest.running = self.newest.running.saturating_sub(1);
        }
        self.queue_reports(reports, spawned.queue, seat);
    }

    pub(super) fn queue_reports(&mut self, reports: Reports, queue: usize, seat: &mut Seat<'_>) {
        seat.note_end(queue);
        self.unreported.push_back(Ended { reports, slot_of: Some(queue) });
    }
}
