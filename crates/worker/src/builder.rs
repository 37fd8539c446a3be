use std::{fmt, net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use evenkeel_core::{Client, Error, Outcome, Schedule};
use futures::FutureExt;

use crate::{
    Context, GroupMetrics, IntoHandler, Next, Queue, Resource, Worker, catalog::Selection, handler::SharedValues,
    hooks::Hooks, process::Process, settings::Settings, signals::Signals,
};

/// The settings of a [`Worker`].
///
/// ```no_run
/// # use std::time::*;
/// # use evenkeel_core::*;
/// # use evenkeel_worker::*;
/// # async fn example(client: Client, s3: (), tidy: impl Job) -> Result<(), BoxError> {
/// Worker::builder(client)
///     .name("exporter-1")
///     .slots(32)
///     .only_queues(["exports"])
///     .queue(Queue::new("exports").group_concurrency(2))
///     .schedule(Schedule::new("tidy", Timing::cron("@daily", "UTC")?, tidy))
///     .share(s3)
///     .metrics_addr("0.0.0.0:9464".parse()?)
///     .group_metrics(GroupMetrics::new("exports").longest_waiting(10))
///     .lease(Duration::from_secs(60))
///     .shutdown_deadline(Duration::from_secs(10))
///     .run()
///     .await?;
/// # Ok(()) }
/// ```
#[must_use = "the worker starts only with `run` or `start`"]
pub struct WorkerBuilder {
    pub(crate) clients: Vec<Client>,
    pub(crate) settings: Settings,
    pub(crate) selection: Selection,
    pub(crate) shared: SharedValues,
    pub(crate) schedules: Vec<Schedule>,
    pub(crate) hooks: Hooks,
}

/// A builder whose settings and handlers have been checked.
pub(crate) struct Built {
    pub(crate) process: Arc<Process>,
    pub(crate) clients: Vec<Client>,
    pub(crate) schedules: Vec<Schedule>,
}

impl WorkerBuilder {
    /// Serves this installation too: another database, or another schema. All share the worker's slots by time, and each gets
    /// its handlers and all that it declares. One that is down, slow or does not fit holds up no other.
    pub fn also(mut self, client: Client) -> Self {
        self.clients.push(client);
        self
    }

    /// How many handlers this worker runs at once, for all its queues together. The default is 16.
    pub fn slots(mut self, slots: usize) -> Self {
        self.settings.slots = slots;
        self
    }

    /// How many of the slots go only to a group that has nothing running on this worker, so that a quiet group's job
    /// starts at once beside a flood of long ones. Jobs without a group may take every slot.
    ///
    /// The default is one slot in 16, rounded up, and none for a worker with fewer than 8 slots.
    pub fn headroom(mut self, slots: usize) -> Self {
        self.settings.headroom = Some(slots);
        self
    }

    /// Declares a queue's limits and retention. This does not keep the worker from serving other queues.
    pub fn queue(mut self, queue: Queue) -> Self {
        self.selection.declared.push(queue);
        self
    }

    /// Declares a resource's limits. A worker does not start if a kind of its uses one that nobody has declared or set.
    pub fn resource(mut self, resource: Resource) -> Self {
        self.selection.resources.push(resource.0);
        self
    }

    /// Declares a schedule, which ticks only while a live worker declares it. Any worker may run its jobs.
    ///
    /// Where workers declare one name differently, as in a rolling deploy, the live one that started last wins.
    pub fn schedule(mut self, schedule: Schedule) -> Self {
        self.schedules.push(schedule);
        self
    }

    /// Serves only the handlers of these queues, and of those that an earlier call named.
    pub fn only_queues(mut self, queues: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.selection.only_queues.get_or_insert_default().extend(queues.into_iter().map(Into::into));
        self
    }

    /// Serves this handler: an async function, a closure, a [`Handler`](crate::Handler), or a function that is [`Batched`](crate::Batched).
    ///
    /// A worker that is given any handler this way serves only those, and not the registered ones.
    ///
    /// ```
    /// # use evenkeel_core::Job;
    /// # use evenkeel_worker::{Context, WorkerBuilder};
    /// # fn add<Export: Job>(worker: WorkerBuilder) -> WorkerBuilder {
    /// worker.handler(|_: Export, ctx: Context| async move { println!("exporting for {:?}", ctx.group()) })
    /// # }
    /// ```
    pub fn handler<Marker>(mut self, handler: impl IntoHandler<Marker>) -> Self {
        self.selection.by_hand.push(handler.into_registration());
        self
    }

    #[cfg(feature = "testing")]
    pub(crate) fn without_gathering(mut self) -> Self {
        self.selection.never_gathers = true;
        self
    }

    /// Gives `value` to the handlers that take a [`Shared<T>`](crate::Shared). There is one for each type.
    pub fn share<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.shared.insert(value);
        self
    }

    /// Runs every handler inside this async function. The first that is added is the outermost.
    ///
    /// It may change the outcome, or return one without calling [`Next::run`]. It counts as part of the handler: it
    /// holds the slot, is dropped at a timeout or any other stop, and fails the attempt if it panics.
    ///
    /// ```
    /// # use evenkeel_worker::WorkerBuilder;
    /// # fn add(worker: WorkerBuilder) -> WorkerBuilder {
    /// worker.middleware(|ctx, next| async move {
    ///     let outcome = next.run().await;
    ///     if let Some(error) = outcome.error() {
    ///         eprintln!("job {} failed: {error}", ctx.id());
    ///     }
    ///     outcome
    /// })
    /// # }
    /// ```
    pub fn middleware<F, Run>(mut self, middleware: F) -> Self
    where
        F: Fn(Context, Next) -> Run + Send + Sync + 'static,
        Run: Future<Output = Outcome> + Send + 'static,
    {
        self.hooks.middleware.push(Box::new(move |ctx, next| middleware(ctx, next).boxed()));
        self
    }

    /// Chooses the wait before a retry, after an error, a timeout or a panic. It returns a `Duration`, or an
    /// `Option` of one.
    ///
    /// Of several, the first that returns a wait decides. The default backoff applies if none does or one panics, and
    /// to a job that is rescued. [`Outcome::retry_after`] wins over all.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use evenkeel_worker::WorkerBuilder;
    /// # fn add(worker: WorkerBuilder) -> WorkerBuilder {
    /// worker.backoff(|ctx| (ctx.kind() == "webhook").then(|| Duration::from_secs(30) * ctx.attempt()))
    /// # }
    /// ```
    pub fn backoff<Wait: Into<Option<Duration>>>(
        mut self,
        backoff: impl Fn(&Context) -> Wait + Send + Sync + 'static,
    ) -> Self {
        let earlier = self.hooks.backoff.take();
        let wait = move |ctx: &Context| earlier.as_ref().and_then(|wait| wait(ctx)).or_else(|| backoff(ctx).into());
        self.hooks.backoff = Some(Box::new(wait));
        self
    }

    /// Serves `/metrics`, `/healthz` and `/readyz` at this address.
    pub fn metrics_addr(mut self, addr: SocketAddr) -> Self {
        self.settings.metrics_addr = Some(addr);
        self
    }

    /// Adds gauges for some groups of one queue. Every worker would report the same figures, so one or two are enough.
    pub fn group_metrics(mut self, groups: GroupMetrics) -> Self {
        self.settings.group_metrics.push(groups);
        self
    }

    /// The name by which logs and errors know this worker. The default is the host's name and the process id.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.settings.name = name.into();
        self
    }

    /// How long this worker may be silent before others rescue its jobs: from 1 second to 1 hour, and
    /// 30 seconds by default.
    ///
    /// It does not limit how long a job runs. A worker that cannot renew its lease stops its own
    /// handlers before the lease runs out, so a longer one rides out longer outages of the database.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.settings.lease = lease;
        self
    }

    /// Where the worker holds the lock file by which others on its host prove its death, and look for theirs. The default is
    /// `/dev/shm`, or else the temporary directory. Containers can share a local volume for it.
    ///
    /// Where there is no place for the file, and on any system but Linux, only the lease tells of a crash.
    pub fn lock_directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.settings.lock_directory = Some(directory.into());
        self
    }

    /// How often the worker looks for jobs that no notification told it of. The default is 1 second.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.settings.poll_interval = interval;
        self
    }

    /// Whether the worker listens for notifications, as it does by default. Turn this off behind
    /// PgBouncer in transaction mode, unless the client has a `listen_url`.
    pub fn listen(mut self, listen: bool) -> Self {
        self.settings.listen = listen;
        self
    }

    /// How long running jobs have to finish at shutdown. The default is 20 seconds, with which a whole shutdown takes
    /// 25 at most, and so fits the 30 that Kubernetes allows.
    ///
    /// The rest are then stopped and made ready again, without using an attempt.
    pub fn shutdown_deadline(mut self, deadline: Duration) -> Self {
        self.settings.shutdown_deadline = deadline;
        self
    }

    /// Ends the whole process, with exit code 1, if the lease is about to run out and a handler has not
    /// stopped. This keeps limits strict for blocking work, which nothing else can stop. Off by default.
    pub fn exit_when_cut_off(mut self, exit: bool) -> Self {
        self.settings.exit_when_cut_off = exit;
        self
    }

    /// Starts the worker in the background, and leaves signals to you.
    ///
    /// If the database cannot be reached, this returns all the same, and the worker waits for it.
    ///
    /// # Errors
    /// For a mistake in the settings or the handlers, such as two handlers for a kind or a missing shared value. Also if the
    /// database refuses the connection, the schema is missing or does not fit, or the metrics' address cannot be bound.
    /// With [several installations](Self::also), that is an error only if it is so for all. The others are logged and tried again.
    pub async fn start(self) -> Result<Worker, Error> {
        Worker::start(self).await
    }

    /// Runs the worker until SIGTERM or Ctrl-C, then shuts it down. A second signal ends the wait for
    /// running jobs. Once no worker is run in this way, those signals end the process again, unless the
    /// application has handlers of its own.
    ///
    /// # Errors
    /// Those of [`start`](Self::start), and any that ends the worker later.
    pub async fn run(self) -> Result<(), Error> {
        let mut signals = Signals::new()?;
        let worker = tokio::select! {
            started = self.start() => started?,
            () = signals.next() => return Ok(()),
        };
        tokio::select! {
            result = worker.stopped() => return result,
            () = signals.next() => {}
        }
        tokio::select! {
            result = worker.shutdown() => result,
            () = signals.next() => worker.shutdown_now().await,
        }
    }

    pub(crate) fn build(self) -> Result<Built, Error> {
        let process = Process::new(self.settings, self.selection, self.shared, self.hooks)?;
        Ok(Built { process: Arc::new(process), clients: self.clients, schedules: self.schedules })
    }
}

impl fmt::Debug for WorkerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorkerBuilder").field("settings", &self.settings).finish_non_exhaustive()
    }
}
