//! The loop that reports ended jobs, claims new ones for the free slots, and starts them.
//!
//! The [`Dispatcher`] has what belongs to the process: the [`Slots`], and the watch on the application's runtime. Its
//! [`Claimer`] has what belongs to a database. The loop runs on the worker's own thread, and handlers on that runtime.

mod claimer;
mod interest;
mod launch;
mod ledger;
mod pace;
mod reconcile;
mod round_trip;
mod settle;
mod slots;
mod starvation;

use std::{any::Any, sync::Arc, time::Instant};

use evenkeel_core::{Error, engine::QueueId};
use tokio::{
    runtime::Handle,
    sync::{Notify, mpsc},
    time::MissedTickBehavior,
};

use self::{claimer::Claimer, slots::Slots};
use crate::{attempt::Reports, installation::Installation, process::Process};

pub(crate) type Events = mpsc::UnboundedSender<Event>;

/// A queue is known by its place among the served queues.
pub(crate) enum Event {
    Ended(Reports),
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

/// The application's runtime, and the way back from it.
#[derive(Clone)]
struct Handlers {
    runtime: Handle,
    events: Events,
    /// Told when the last job of a claim has ended.
    claim_ended: Arc<Notify>,
}

pub(crate) struct Dispatcher {
    process: Arc<Process>,
    handlers: Handlers,
    probe_sent_at: Option<Instant>,
    slots: Slots,
    claimer: Claimer,
}

impl Dispatcher {
    /// Handlers will run on the runtime that calls this.
    pub(crate) fn new(installation: &Arc<Installation>, queue_ids: Arc<[QueueId]>, events: Events) -> Self {
        let process = Arc::clone(&installation.process);
        let handlers = Handlers { runtime: Handle::current(), events, claim_ended: Arc::default() };
        let most_by_queue = process.queues.iter().map(|queue| queue.share.slots);
        Self {
            slots: Slots::new(process.settings.slots, process.settings.headroom(), most_by_queue),
            claimer: Claimer::new(installation, queue_ids, handlers.clone()),
            process,
            handlers,
            probe_sent_at: None,
        }
    }

    /// Returns once the worker is draining and every job is reported. Leaving hands back the jobs of
    /// calls that are still abandoned then.
    pub(crate) async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Event>) -> Result<(), Error> {
        let draining = self.process.draining.clone();
        let mut lease_changes = self.claimer.installation.lease.changes();
        let mut probes = tokio::time::interval(starvation::PROBE_EVERY);
        probes.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut counted_until = Instant::now();
        loop {
            let (is_draining, has_jobs) = (draining.is_cancelled(), !self.claimer.ledger.is_empty());
            if is_draining && !has_jobs && self.slots.are_all_free() {
                return Ok(());
            }
            let wake_at = self.claimer.launch(&mut self.slots);
            // Waking for each job's end costs more than the job, and a call that waits to fill up needs only the last.
            let is_lingering = self.claimer.lingering_since.is_some();
            let (mut answer, mut event) = (None, None);
            tokio::select! {
                biased;
                Some(answered) = self.claimer.next_answer() => answer = Some(answered),
                Some(first) = inbox.recv(), if !is_lingering => event = Some(first),
                () = self.handlers.claim_ended.notified(), if is_lingering => {}
                _ = lease_changes.changed() => {}
                () = draining.cancelled(), if !is_draining => {}
                () = sleep_until(wake_at) => {}
                _ = probes.tick(), if has_jobs => self.probe_runtime(),
            }

            // The wait is counted as things stood during it.
            let since = std::mem::replace(&mut counted_until, Instant::now());
            self.slots.count_time(counted_until - since, |queue| self.claimer.interests[queue].wants_slots(since));
            if let Some(answer) = answer {
                self.claimer.settle(answer, &mut self.slots)?;
            }
            while let Some(event) = event.take().or_else(|| inbox.try_recv().ok()) {
                self.note(event);
            }
        }
    }

    fn note(&mut self, event: Event) {
        let Self { claimer, slots, .. } = self;
        match event {
            Event::Ended(reports) => claimer.note_end(reports, slots),
            Event::Announced { queue } => claimer.interests[queue].note_announcement(),
            Event::Polled { queue, has_ready_jobs, is_mixed } => {
                claimer.interests[queue].note_poll(has_ready_jobs, is_mixed);
            }
            Event::ServerChanged => claimer.reconcile_at = Some(Instant::now()),
            Event::Panicked(panic) => std::panic::resume_unwind(panic),
            Event::Probed => self.probe_returned(),
        }
    }
}

async fn sleep_until(time: Option<Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time.into()).await,
        None => std::future::pending().await,
    }
}
