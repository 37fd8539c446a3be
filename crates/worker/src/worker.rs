use std::{fmt, net::SocketAddr, sync::Arc};

use evenkeel_core::{Client, Error};
use futures::{
    FutureExt,
    future::{BoxFuture, OptionFuture, Shared},
};

use crate::{
    WorkerBuilder, error::worker_error, own_runtime::OwnRuntime, process::Process, startup::Startup, supervise,
    telemetry,
};

/// A worker that runs in the background. Dropping this begins its shutdown.
///
/// It uses up to five connections of its own, which the client's pool does not count: one for its lease, one to listen,
/// one for upkeep, and one or two for claims. Schedules and changes of declarations add one, and so does completing jobs
/// in transactions.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # use evenkeel_worker::*;
/// # async fn example(client: Client, time_to_stop: impl Future<Output = ()>) -> Result<(), BoxError> {
/// let worker = Worker::builder(client).start().await?;
/// tokio::select! {
///     ended = worker.stopped() => ended?,
///     () = time_to_stop => worker.shutdown().await?,
/// }
/// # Ok(()) }
/// ```
#[must_use = "dropping a worker shuts it down"]
pub struct Worker {
    process: Arc<Process>,
    metrics_addr: Option<SocketAddr>,
    result: Shared<BoxFuture<'static, Result<(), Error>>>,
}

impl Worker {
    /// A worker that serves every registered handler, unless it is told otherwise.
    pub fn builder(client: Client) -> WorkerBuilder {
        WorkerBuilder {
            client,
            settings: Default::default(),
            selection: Default::default(),
            shared: Default::default(),
            schedules: Vec::new(),
            hooks: Default::default(),
        }
    }

    pub(crate) async fn start(builder: WorkerBuilder) -> Result<Self, Error> {
        let installation = builder.build()?;
        let process = Arc::clone(&installation.process);
        let own = OwnRuntime::start().await?;
        let mut server = match process.settings.metrics_addr {
            Some(addr) => Some(telemetry::Server::start(&installation, addr, &own.handle)?),
            None => None,
        };
        let metrics_addr = server.as_ref().map(telemetry::Server::addr);

        let mut startup = Startup::new(&installation);
        if let Err(error) = startup.attempt().await {
            OptionFuture::from(server.map(telemetry::Server::stop)).await;
            return Err(error);
        }
        let supervisor = tokio::spawn(async move {
            let result = supervise::run(installation, &own, startup, server.as_mut()).await;
            OptionFuture::from(server.map(telemetry::Server::stop)).await;
            result
        });
        let result =
            supervisor.map(|joined| joined.map_err(|error| worker_error(format!("the worker died: {error}")))?);
        Ok(Self { process, metrics_addr, result: result.boxed().shared() })
    }

    /// Where the metrics are served. This tells the port when the builder was given port 0.
    pub fn metrics_addr(&self) -> Option<SocketAddr> {
        self.metrics_addr
    }

    /// Waits until the worker has stopped: after a shutdown, or with the error that ended it.
    pub async fn stopped(&self) -> Result<(), Error> {
        self.result.clone().await
    }

    /// Stops claiming, lets running jobs finish until the shutdown deadline, and waits until the worker
    /// has stopped.
    pub async fn shutdown(&self) -> Result<(), Error> {
        self.process.draining.cancel();
        self.stopped().await
    }

    /// As [`shutdown`](Self::shutdown), but the deadline is now.
    pub async fn shutdown_now(&self) -> Result<(), Error> {
        self.process.out_of_patience.cancel();
        self.shutdown().await
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.process.draining.cancel();
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").field("settings", &self.process.settings).finish_non_exhaustive()
    }
}
