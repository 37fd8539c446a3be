use std::{fmt, net::SocketAddr, sync::Arc};

use evenkeel_core::{Client, Error};
use futures::{
    FutureExt,
    future::{OptionFuture, select_ok},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    WorkerBuilder,
    builder::Built,
    dispatch::Dispatcher,
    error::died,
    fleet::{Arrival, Ending, Fleet},
    own_runtime::OwnRuntime,
    telemetry::Server,
};

/// A worker that runs in the background. Dropping this begins its shutdown.
///
/// In each installation it uses up to five connections of its own, which the client's pool does not count: one for its lease, one to listen,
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
    fleet: Arc<Fleet>,
    metrics_addr: Option<SocketAddr>,
    result: Ending,
}

impl Worker {
    /// A worker that serves every registered handler, unless it is told otherwise.
    pub fn builder(client: Client) -> WorkerBuilder {
        WorkerBuilder {
            clients: vec![client],
            settings: Default::default(),
            selection: Default::default(),
            shared: Default::default(),
            schedules: Vec::new(),
            hooks: Default::default(),
        }
    }

    pub(crate) async fn start(builder: WorkerBuilder) -> Result<Self, Error> {
        let Built { process, clients, schedules } = builder.build()?;
        let own = OwnRuntime::start().await?;
        let (dispatcher, enlister) = Dispatcher::new(&process);
        let fleet = Arc::new(Fleet::new(Arc::clone(&process), schedules, enlister, own.handle.clone()));
        let server = process.settings.metrics_addr.map(|addr| Server::start(&fleet, addr, &own.handle)).transpose()?;
        let metrics_addr = server.as_ref().map(Server::addr);
        let supervisor = tokio::spawn(supervise(Arc::clone(&fleet), own, dispatcher, server));
        let result = supervisor.map(|joined| joined.map_err(died)?);
        let worker = Self { fleet, metrics_addr, result: result.boxed().shared() };

        let arrival = if clients.len() == 1 { Arrival::Alone } else { Arrival::WithOthers };
        let started = async { select_ok(worker.fleet.add(clients, arrival)?).await.map(drop) };
        if let Err(error) = started.await {
            let _ = worker.shutdown().await;
            return Err(error);
        }
        Ok(worker)
    }

    /// Begins to serve one more installation, as [`WorkerBuilder::also`] does before the start.
    ///
    /// If its database cannot be reached, this returns all the same, and the worker waits for it.
    ///
    /// # Errors
    /// If the worker already has an installation of that [name](Client::name), the database refuses the connection, or the
    /// schema is missing or does not fit. The worker then goes on without it.
    pub async fn also(&self, client: Client) -> Result<(), Error> {
        select_ok(self.fleet.add(vec![client], Arrival::Later)?).await.map(drop)
    }

    /// Stops serving the installation of this [name](Client::name), and waits until it has left it. Its running jobs have
    /// until the shutdown deadline, and the other installations go on.
    pub async fn remove(&self, name: &str) -> Result<(), Error> {
        self.fleet.remove(name)?.await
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
        self.fleet.process.draining.cancel();
        self.stopped().await
    }

    /// As [`shutdown`](Self::shutdown), but the deadline is now.
    pub async fn shutdown_now(&self) -> Result<(), Error> {
        self.fleet.process.out_of_patience.cancel();
        self.shutdown().await
    }
}

/// Watches over what all installations share, until the last has been left.
async fn supervise(
    fleet: Arc<Fleet>,
    own: OwnRuntime,
    dispatcher: Dispatcher,
    mut server: Option<Server>,
) -> Result<(), Error> {
    let mut dispatcher = AbortOnDropHandle::new(own.handle.spawn(dispatcher.run()));
    let failure = tokio::select! {
        biased;
        Err(error) = &mut dispatcher => Some(died(error)),
        Some(error) = OptionFuture::from(server.as_mut().map(Server::ended)) => Some(error),
        _ = fleet.ended() => None,
    };
    failure.iter().for_each(|error| fleet.fail(error.clone()));
    let result = fleet.ended().await;
    OptionFuture::from(server.map(Server::stop)).await;
    failure.map_or(result, Err)
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.fleet.process.draining.cancel();
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").field("settings", &self.fleet.process.settings).finish_non_exhaustive()
    }
}
