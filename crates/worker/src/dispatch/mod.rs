//! The loop that reports ended jobs, claims new ones for the free permits, and starts them.
//!
//! A permit is held from the call that claims a job until the call that reports it. So the worker never
//! has a claimed job that waits. The loop runs on the worker's own thread, and handlers on the application's runtime.

mod call;
mod interest;
mod launch;
mod ledger;
mod reconcile;
mod settle;
mod starvation;

use std::{any::Any, collections::VecDeque, sync::Arc, time::Instant};

use evenkeel_core::{
    Error,
    engine::{Exchanged, QueueId, Reconciled, Report, Session, WorkerId},
};
use futures::{StreamExt, future::BoxFuture, stream::FuturesUnordered};
use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore, mpsc},
    time::MissedTickBehavior,
};

use self::{
    call::Call,
    interest::Interest,
    ledger::{Ledger, Spawned},
};
use crate::{node::Node, outage::Outage};

/// Two, so that one call can record its reports while the other holds a queue's lock.
const SESSIONS: usize = 2;

pub(crate) type Events = mpsc::UnboundedSender<Event>;

/// A queue is known by its place among the node's queues.
pub(crate) enum Event {
    Ended(Report),
    Announced {
        queue: usize,
    },
    Polled {
        queue: usize,
        has_ready_jobs: bool,
        is_mixed: bool,
    },
    /// A job will never be reported. The worker must stop, so that the job is rescued.
    Panicked(Box<dyn Any + Send>),
    /// The application's runtime has run a probe.
    Probed,
    /// The database has restarted, or is another.
    ServerChanged,
}

struct Ended {
    report: Report,
    /// A report gives up its slot when it is postponed.
    slot: Option<Slot>,
}

struct Slot {
    queue: usize,
    permit: OwnedSemaphorePermit,
}

enum Answer {
    Exchanged(Call, Result<Exchanged, Error>),
    Abandoned((WorkerId, i64), Result<bool, Error>),
    Reconciled(Result<Reconciled, Error>),
}

pub(crate) struct Dispatcher {
    node: Arc<Node>,
    queue_ids: Arc<[QueueId]>,
    events: Events,
    /// The application's runtime.
    handlers: Handle,
    probe_sent_at: Option<Instant>,
    ledger: Ledger,
    reconcile_at: Option<Instant>,
    semaphore: Arc<Semaphore>,
    interests: Vec<Interest>,
    /// For each queue, the jobs that run or are not yet known to be reported, and those that calls in flight ask for.
    held: Vec<usize>,
    /// The queue that is first in line for free permits.
    next_queue: usize,
    unreported: VecDeque<Ended>,
    /// Reports of jobs that someone has locked, which all wait until `resend_at`.
    postponed: Vec<Report>,
    resend_at: Instant,
    /// The resends in a row that have been postponed again.
    resends: u32,
    /// Calls that are in flight, or have failed and are not yet undone.
    open_calls: Vec<i64>,
    /// Calls that may have claimed jobs of which this worker never heard.
    abandoned: Vec<(WorkerId, i64)>,
    last_call: i64,
    idle_sessions: Vec<Session>,
    in_flight: FuturesUnordered<BoxFuture<'static, (Session, Answer)>>,
    outage: Outage,
    paused_until: Instant,
    /// Since when there has been work for a second call.
    lingering_since: Option<Instant>,
    newest: Batch,
}

/// The jobs of one claim.
struct Batch {
    claim: i64,
    started_at: Instant,
    running: usize,
}

impl Dispatcher {
    /// Handlers will run on the runtime that calls this.
    pub(crate) fn new(node: &Arc<Node>, queue_ids: Arc<[QueueId]>, events: Events) -> Self {
        Self {
            node: Arc::clone(node),
            queue_ids,
            events,
            handlers: Handle::current(),
            probe_sent_at: None,
            ledger: Ledger::default(),
            reconcile_at: None,
            semaphore: Arc::new(Semaphore::new(node.settings.slots)),
            interests: node.queues.iter().map(|_| Interest::new()).collect(),
            held: vec![0; node.queues.len()],
            next_queue: 0,
            unreported: VecDeque::new(),
            postponed: Vec::new(),
            resend_at: Instant::now(),
            resends: 0,
            open_calls: Vec::new(),
            abandoned: Vec::new(),
            last_call: 0,
            idle_sessions: (0..SESSIONS).map(|_| node.session()).collect(),
            in_flight: FuturesUnordered::new(),
            outage: node.outage("claim"),
            paused_until: Instant::now(),
            lingering_since: None,
            newest: Batch { claim: 0, started_at: Instant::now(), running: 0 },
        }
    }

    /// Returns once the worker is draining and every job is reported. Leaving hands back the jobs of
    /// calls that are still abandoned then.
    pub(crate) async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Event>) -> Result<(), Error> {
        let node = Arc::clone(&self.node);
        let mut lease_changes = node.lease.changes();
        let mut probes = tokio::time::interval(starvation::PROBE_EVERY);
        probes.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let is_draining = node.draining.is_cancelled();
            if is_draining && self.ledger.is_empty() && self.semaphore.available_permits() == node.settings.slots {
                return Ok(());
            }
            let wake_at = self.launch();
            tokio::select! {
                biased;
                Some((session, answer)) = self.in_flight.next() => {
                    self.idle_sessions.push(session);
                    self.settle(answer)?;
                }
                Some(event) = inbox.recv() => self.note(event),
                _ = lease_changes.changed() => {}
                () = node.draining.cancelled(), if !is_draining => {}
                () = sleep_until(wake_at) => {}
                _ = probes.tick(), if !self.ledger.is_empty() => self.probe_runtime(),
            }
            while let Ok(event) = inbox.try_recv() {
                self.note(event);
            }
        }
    }

    fn note(&mut self, event: Event) {
        match event {
            Event::Ended(report) => self.ended(report),
            Event::Panicked(panic) => std::panic::resume_unwind(panic),
            Event::Probed => self.probe_returned(),
            Event::ServerChanged => self.reconcile_at = Some(Instant::now()),
            Event::Announced { queue } => self.interests[queue].note_announcement(),
            Event::Polled { queue, has_ready_jobs, is_mixed } => {
                self.interests[queue].note_poll(has_ready_jobs, is_mixed);
            }
        }
    }

    fn ended(&mut self, report: Report) {
        let Some(Spawned { queue, permit, .. }) = self.ledger.take_spawned(&report) else { return };
        self.interests[queue].note_end();
        if report.claim == self.newest.claim {
            self.newest.running = self.newest.running.saturating_sub(1);
        }
        self.unreported.push_back(Ended { report, slot: Some(Slot { queue, permit }) });
    }
}

async fn sleep_until(time: Option<Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time.into()).await,
        None => std::future::pending().await,
    }
}
