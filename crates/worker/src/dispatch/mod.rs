//! The loop that reports ended jobs, claims new ones for the free permits, and starts them.
//!
//! A permit is held from the call that claims a job until the call that reports it. So the worker never
//! has more running rows than slots, and never a claimed job that waits.

mod call;
mod interest;
mod launch;
mod settle;

use std::{any::Any, collections::VecDeque, sync::Arc, time::Instant};

use evenkeel_core::{
    Error,
    engine::{Exchanged, QueueId, Report, Session, WorkerId},
};
use futures::{StreamExt, future::BoxFuture, stream::FuturesUnordered};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use self::{call::Call, interest::Interest};
use crate::{attempt::Attempt, node::Node, outage::Outage};

/// Two, so that one call can record its reports while the other holds a queue's lock.
const SESSIONS: usize = 2;

pub(crate) type Events = mpsc::UnboundedSender<Event>;

/// A queue is known by its place among the node's queues.
pub(crate) enum Event {
    Ended(Arc<Attempt>, Ended),
    Announced {
        queue: usize,
        group_key: Option<String>,
    },
    Polled {
        queue: usize,
        has_ready_jobs: bool,
        is_mixed: bool,
    },
    /// A job will never be reported. The worker must stop, so that the job is rescued. The permit
    /// keeps a shutdown from ending before it has heard of this.
    Panicked(Box<dyn Any + Send>, OwnedSemaphorePermit),
}

pub(crate) struct Ended {
    queue: usize,
    report: Report,
    permit: OwnedSemaphorePermit,
}

enum Answer {
    Exchanged(Call, Result<Exchanged, Error>),
    Abandoned((WorkerId, i64), Result<bool, Error>),
}

pub(crate) struct Dispatcher {
    node: Arc<Node>,
    queue_ids: Arc<[QueueId]>,
    events: Events,
    semaphore: Arc<Semaphore>,
    interests: Vec<Interest>,
    /// For each queue, the jobs that run or are not yet known to be reported, and those that calls in flight ask for.
    held: Vec<usize>,
    /// The queue that is first in line for free permits.
    next_queue: usize,
    unreported: VecDeque<Ended>,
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
    pub(crate) fn new(node: &Arc<Node>, queue_ids: Arc<[QueueId]>, events: Events) -> Self {
        Self {
            node: Arc::clone(node),
            queue_ids,
            events,
            semaphore: Arc::new(Semaphore::new(node.settings.slots)),
            interests: node.queues.iter().map(|_| Interest::new()).collect(),
            held: vec![0; node.queues.len()],
            next_queue: 0,
            unreported: VecDeque::new(),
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
        loop {
            let is_draining = node.draining.is_cancelled();
            if is_draining && self.semaphore.available_permits() == node.settings.slots {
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
            }
            while let Ok(event) = inbox.try_recv() {
                self.note(event);
            }
        }
    }

    fn note(&mut self, event: Event) {
        match event {
            Event::Ended(attempt, ended) => {
                self.interests[ended.queue].free_slot(attempt.job.group.as_deref().unwrap_or_default());
                if ended.report.claim == self.newest.claim {
                    self.newest.running = self.newest.running.saturating_sub(1);
                }
                self.unreported.push_back(ended);
            }
            Event::Panicked(panic, _permit) => std::panic::resume_unwind(panic),
            Event::Announced { queue, group_key } => self.interests[queue].announce(group_key.as_deref()),
            Event::Polled { queue, has_ready_jobs, is_mixed } => {
                self.interests[queue].is_mixed = is_mixed;
                if has_ready_jobs {
                    self.interests[queue].announce(None);
                }
            }
        }
    }
}

async fn sleep_until(time: Option<Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time.into()).await,
        None => std::future::pending().await,
    }
}
