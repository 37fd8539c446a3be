use std::{
    collections::HashMap,
    iter::once,
    sync::Arc,
    time::{Duration, Instant},
};

use evenkeel_core::{
    Error, JobId, Kind, Signalled,
    engine::{Claim, ClaimStatus, Ending, Exchange, Exchanged, QueueId, Report, Session, Tend},
};
use futures::{FutureExt, future::BoxFuture};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::{Drained, enqueued::look_up, or_panic};
use crate::{
    WorkerBuilder, attempt::Runner, builder::Built, catalog::ServedQueue, error::worker_error,
    installation::Installation, lease::Tenure, startup,
};

/// How long a job that has had all its runs waits at least, so that it is out of the way of the others.
const SET_ASIDE: Duration = Duration::from_secs(60 * 60);
const BUSY_PAUSE: Duration = Duration::from_millis(10);

/// Runs the jobs that `worker` serves, one at a time and in the calling task, until none is left.
///
/// Jobs are claimed and finished as by a started worker, with its limits, middleware and timeouts. Whenever nothing
/// is ready, the next scheduled job is made due, snoozes end and rates are refilled. So delayed jobs, retries and
/// follow-ups all run without a wait. So does a whole workflow: its children run, its sleeps end, and its waits for signals
/// time out, unless the drain is [given](Drain::signal) them. A batch takes the jobs that are ready, without gathering.
///
/// ```no_run
/// # use evenkeel_worker::{Worker, testing::drain};
/// # async fn test(client: evenkeel_core::Client) {
/// let drained = drain(Worker::builder(client)).max_runs(100).await;
/// assert_eq!((drained.succeeded(), drained.dead(), drained.waiting()), (2, 0, 0));
/// # }
/// ```
///
/// # Panics
/// If the worker could not start, the database fails, or a queue stays busy for half of the worker's lease.
pub fn drain(worker: WorkerBuilder) -> Drain {
    Drain {
        worker,
        signals: HashMap::new(),
        limits: Limits { scheduled: true, signal_timeouts: true, runs_per_job: 25, runs: 1000 },
    }
}

/// A [`drain`] that runs once it is awaited.
#[derive(Debug)]
#[must_use = "jobs run only when this is awaited"]
pub struct Drain {
    worker: WorkerBuilder,
    signals: Signals,
    limits: Limits,
}

type Signals = HashMap<String, Box<RawValue>>;

#[derive(Debug, Clone, Copy)]
struct Limits {
    scheduled: bool,
    signal_timeouts: bool,
    runs_per_job: usize,
    runs: usize,
}

impl Drain {
    /// Whether jobs run before they are due, as they do by default.
    pub fn scheduled(mut self, scheduled: bool) -> Self {
        self.limits.scheduled = scheduled;
        self
    }

    /// Sends this signal to each job that comes to wait for it.
    ///
    /// # Panics
    /// If `value` cannot be written as JSON.
    #[track_caller]
    pub fn signal<T: Serialize + ?Sized>(mut self, name: impl Into<String>, value: &T) -> Self {
        self.signals.insert(name.into(), or_panic("write the signal as JSON", to_raw_value(value)));
        self
    }

    /// Whether waits for other signals time out, as they do by default. Otherwise their jobs stay suspended, so that the test can
    /// look, send a signal itself, and drain again.
    pub fn signal_timeouts(mut self, signal_timeouts: bool) -> Self {
        self.limits.signal_timeouts = signal_timeouts;
        self
    }

    /// Leaves a job scheduled, for at least an hour, once it has run this often without being suspended. The default is 25.
    pub fn max_runs_per_job(mut self, runs: usize) -> Self {
        self.limits.runs_per_job = runs;
        self
    }

    /// Ends after this many runs in all, even if jobs keep enqueueing others. The default is 1,000.
    pub fn max_runs(mut self, runs: usize) -> Self {
        self.limits.runs = runs;
        self
    }

    async fn run(self) -> Result<Drained, Error> {
        let Built { process, clients, schedules } = self.worker.without_gathering().build()?;
        let [client] = <[_; 1]>::try_from(clients)
            .map_err(|_| worker_error("a drain serves one installation: leave `also` out, and drain each in turn"))?;
        let installation =
            Arc::new(Installation::new(Arc::clone(&process), client, schedules, false, &process.draining)?);
        let joined = startup::join(&installation).await?;
        let mut inline = InlineWorker {
            session: installation.session(),
            kinds: installation.process.queues.iter().flat_map(ServedQueue::kinds).collect(),
            installation,
            queue_ids: joined.queue_ids,
            limits: self.limits,
            signals: self.signals,
            last_call: 0,
            runs: 0,
            runs_of: HashMap::new(),
            started: Vec::new(),
            set_aside: Vec::new(),
        };
        // Both steps may end a job that is past its deadline, whose follow-up takes one more look to find.
        while inline.runs < self.limits.runs
            && (inline.take_turns().await? || inline.pass_time().await? || inline.take_turns().await?)
        {}
        inline.finish().await
    }
}

impl IntoFuture for Drain {
    type Output = Drained;
    type IntoFuture = BoxFuture<'static, Drained>;

    fn into_future(self) -> Self::IntoFuture {
        async { or_panic("drain", self.run().await) }.boxed()
    }
}

struct InlineWorker {
    installation: Arc<Installation>,
    session: Session,
    kinds: Vec<Kind>,
    queue_ids: Arc<[QueueId]>,
    limits: Limits,
    signals: Signals,
    last_call: i64,
    runs: usize,
    runs_of: HashMap<JobId, usize>,
    /// In the order of their first runs.
    started: Vec<JobId>,
    set_aside: Vec<JobId>,
}

impl InlineWorker {
    /// Runs or puts back one job or batch of each queue, and returns whether there was any.
    async fn take_turns(&mut self) -> Result<bool, Error> {
        let mut has_claimed = false;
        for queue in 0..self.queue_ids.len() {
            if self.runs < self.limits.runs
                && let Some(runner) = self.claim(queue).await?
            {
                let mut reports = runner.run().await.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                has_claimed = true;
                for report in once(&mut reports.leader).chain(&mut reports.riders) {
                    if !matches!(report.ending, Ending::PutBack { .. }) {
                        self.count(report);
                    }
                }
                let reply = self.exchange(reports.iter().collect(), None).await?;
                reports.iter().for_each(|report| self.installation.record_decision(report, &reply.remarks));
            }
        }
        Ok(has_claimed)
    }

    async fn claim(&mut self, queue: usize) -> Result<Option<Runner>, Error> {
        let (installation, tenure) = (Arc::clone(&self.installation), self.tenure()?);
        let served = &installation.process.queues[queue];
        let claim = served.claim(self.queue_ids[queue], 1, 1);
        let give_up_at = Instant::now() + installation.process.settings.call_timeout();
        while Instant::now() < give_up_at {
            let mut reply = self.exchange(Vec::new(), Some(claim)).await?;
            // A claim that has only set flows aside or opened lines may have more to do at once.
            if reply.status == ClaimStatus::Done && (!reply.jobs.is_empty() || reply.next_due != Some(Duration::ZERO)) {
                let job = reply.jobs.pop();
                return Ok(job.and_then(|job| Runner::new(&installation, queue, job, &tenure)));
            }
            tokio::time::sleep(BUSY_PAUSE).await;
        }
        Err(worker_error(format!(
            "the queue {:?} stays busy: end the transaction that holds it or its jobs",
            served.name
        )))
    }

    fn count(&mut self, report: &mut Report) {
        self.runs += 1;
        let runs = self.runs_of.entry(report.id).or_insert_with(|| {
            self.started.push(report.id);
            0
        });
        *runs = if matches!(report.ending, Ending::Suspended { .. }) { 0 } else { *runs + 1 };
        if *runs >= self.limits.runs_per_job {
            self.set_aside.push(report.id);
            match &mut report.ending {
                Ending::Failed { delay, .. } => *delay = (*delay).max(Some(SET_ASIDE)),
                &mut (Ending::Snoozed { delay }
                | Ending::SnoozedGroup { delay }
                | Ending::SnoozedResource { delay, .. }) => {
                    report.ending = Ending::Snoozed { delay: delay.max(SET_ASIDE) };
                }
                _ => {}
            }
        }
    }

    /// Returns whether that may have let a job start.
    async fn pass_time(&mut self) -> Result<bool, Error> {
        // All that needs no time comes first, so that no wait times out before its signal or beside unfinished business.
        if self.send_signals().await? || self.tend().await? {
            return Ok(true);
        }
        let Limits { scheduled, signal_timeouts, .. } = self.limits;
        let has_woken = scheduled && self.session.fast_forward(&self.kinds, &self.set_aside, signal_timeouts).await?;
        Ok(self.tend().await? || has_woken)
    }

    async fn send_signals(&mut self) -> Result<bool, Error> {
        let names: Vec<_> = self.signals.keys().map(String::as_str).collect();
        let mut has_sent = false;
        for (id, name) in self.session.awaiting_signals(&self.kinds, &names).await? {
            let signal = self.installation.client.job(id).signal(&name, &self.signals.get(&name));
            has_sent |= signal.await? == Signalled::Delivered;
        }
        Ok(has_sent)
    }

    async fn tend(&mut self) -> Result<bool, Error> {
        let queues: Vec<_> = self.installation.process.queues.iter().map(|queue| queue.name).collect();
        let tend = Tend { worker: self.tenure()?.worker, queues: &queues, queue_ids: &self.queue_ids, rescue: true };
        let tended = self.session.tend(tend).await?;
        Ok(tended.promoted + tended.rescued > 0)
    }

    async fn finish(mut self) -> Result<Drained, Error> {
        if let Some(worker) = self.installation.lease.give_up() {
            self.session.leave(worker).await?;
        }
        Ok(Drained {
            jobs: look_up(&self.installation.client, &self.started).await?,
            runs: self.runs,
            waiting: self.session.waiting_ids(&self.kinds).await?.len(),
        })
    }

    async fn exchange(&mut self, reports: Vec<&Report>, claim: Option<Claim<'_>>) -> Result<Exchanged, Error> {
        self.last_call += 1;
        let worker = self.tenure()?.worker;
        self.session.exchange(Exchange { worker, call: self.last_call, reports, announce: Vec::new(), claim }).await
    }

    fn tenure(&self) -> Result<Arc<Tenure>, Error> {
        self.installation.lease.tenure().ok_or_else(|| worker_error("the worker could not renew its lease"))
    }
}
