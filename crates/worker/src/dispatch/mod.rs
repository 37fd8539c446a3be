//! The loop that reports ended jobs, claims new ones for the free slots, and starts them.
//!
//! The [`Dispatcher`] has what belongs to the process: the [`Slots`], and the watch on the application's runtime. It has a
//! [`Claimer`] for each installation. The loop runs on the worker's own thread, and handlers on that runtime.

mod claimer;
mod enlist;
mod interest;
mod launch;
mod ledger;
mod pace;
mod presence;
mod reconcile;
mod round_trip;
mod settle;
mod slots;
mod starvation;

use std::{any::Any, future::poll_fn, sync::Arc, task::Poll, time::Instant};

use tokio::{
    runtime::Handle,
    sync::{Notify, mpsc},
    task::JoinHandle,
    time::MissedTickBehavior,
};

pub(crate) use self::enlist::Enlister;
use self::{claimer::Claimer, enlist::Recruit, slots::Slots};
use crate::{attempt::Reports, process::Process};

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
    /// The lease has changed, or the drain has begun.
    Changed,
    /// No handler of the installation runs any more, and whatever is not reported by now never will be.
    Dismissed,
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
    runtime: Handle,
    claim_ended: Arc<Notify>,
    recruits: mpsc::UnboundedReceiver<Recruit>,
    /// When it was sent to the application's runtime.
    probe: Option<(Instant, JoinHandle<()>)>,
    slots: Slots,
    claimers: Vec<Claimer>,
}

impl Dispatcher {
    /// Handlers will run on the runtime that calls this.
    pub(crate) fn new(process: &Arc<Process>) -> (Self, Enlister) {
        let (enlister, recruits) = Enlister::new();
        let most_by_queue = process.queues.iter().map(|queue| queue.share.slots);
        let dispatcher = Self {
            slots: Slots::new(process.settings.slots, process.settings.headroom(), most_by_queue),
            process: Arc::clone(process),
            runtime: Handle::current(),
            claim_ended: Arc::default(),
            recruits,
            probe: None,
            claimers: Vec::new(),
        };
        (dispatcher, enlister)
    }

    /// Runs until it is dropped.
    pub(crate) async fn run(mut self) {
        let mut probes = tokio::time::interval(starvation::PROBE_EVERY);
        probes.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut counted_until = Instant::now();
        loop {
            let wake_at = self.launch();
            let has_jobs = self.claimers.iter().any(|claimer| !claimer.ledger.is_empty());
            // Waking for each job's end costs more than the job, and a call that waits to fill up needs only the last.
            let is_lingering = self.claimers.iter().any(|claimer| claimer.lingering_since.is_some());
            let news = poll_fn(|cx| {
                // Every claimer is polled, since that is also what sends its calls.
                let ready = self.claimers.iter_mut().filter_map(|claimer| claimer.has_news(cx).then_some(()));
                if ready.count() > 0 { Poll::Ready(()) } else { Poll::Pending }
            });
            tokio::select! {
                biased;
                Some(recruit) = self.recruits.recv() => self.admit(recruit),
                sent_at = starvation::returned(&mut self.probe) => self.probe_returned(sent_at),
                () = news => {}
                () = self.claim_ended.notified(), if is_lingering => {}
                () = sleep_until(wake_at) => {}
                _ = probes.tick(), if has_jobs => self.probe_runtime(),
            }

            // The wait is counted as things stood during it.
            let since = std::mem::replace(&mut counted_until, Instant::now());
            self.slots.count_time(counted_until - since);
            self.take_news();
        }
    }

    /// Starts the calls that are due. Returns when to look again, if that is a matter of time.
    fn launch(&mut self) -> Option<Instant> {
        let (now, is_shared) = (Instant::now(), self.claimers.len() > 1);
        for claimer in &mut self.claimers {
            claimer.take_stand(&mut self.slots.seat(claimer.seat), is_shared, now);
        }
        let free = self.slots.free();
        let launch = |claimer: &mut Claimer| {
            let mut seat = self.slots.seat(claimer.seat);
            let due_at = claimer.launch(&mut seat, now);
            let changes_at = claimer.take_stand(&mut seat, is_shared, now);
            due_at.into_iter().chain(changes_at).min()
        };
        let wake_at = self.claimers.iter_mut().filter_map(launch).min();
        // A claimer may have let go of slots after another has had its look.
        if is_shared && self.slots.free() > free { self.launch() } else { wake_at }
    }

    fn take_news(&mut self) {
        self.claimers.retain_mut(|claimer| {
            let mut seat = self.slots.seat(claimer.seat);
            let stays = claimer.take_news(&mut seat);
            if !stays {
                seat.vacate();
            }
            stays
        });
    }
}

async fn sleep_until(time: Option<Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time.into()).await,
        None => std::future::pending().await,
    }
}
