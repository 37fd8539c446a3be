//! The installations that a worker serves. Each has a task of its own, so that none waits for another.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak},
    time::Duration,
};

use evenkeel_core::{Client, Error, Schedule};
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use tokio::{runtime::Handle, sync::oneshot};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use crate::{
    dispatch::Enlister,
    error::{died, invalid, worker_error},
    installation::Installation,
    process::Process,
    startup::Startup,
    supervise,
};

/// How soon an installation that has failed is tried again, while others keep the worker going.
const RETRY_AFTER: Duration = Duration::from_secs(10);

pub(crate) type Ending = Shared<BoxFuture<'static, Result<(), Error>>>;

pub(crate) struct Fleet {
    pub(crate) process: Arc<Process>,
    pub(crate) dispatcher: Enlister,
    /// The worker's own runtime.
    pub(crate) own: Handle,
    /// The application's.
    runtime: Handle,
    schedules: Vec<Schedule>,
    members: Mutex<Vec<Member>>,
    tasks: TaskTracker,
    /// The first error that ends the worker, or that spoils its shutdown.
    failure: OnceLock<Error>,
}

struct Member {
    name: String,
    /// Its task holds it, so that the lease is no longer renewed if the application drops its runtime.
    installation: Weak<Installation>,
    leaving: CancellationToken,
    ending: Ending,
}

/// How an installation comes to the worker.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrival {
    Alone,
    WithOthers,
    /// Whoever adds it hears if its start fails, and it is then not kept.
    Later,
}

impl Fleet {
    pub(crate) fn new(process: Arc<Process>, schedules: Vec<Schedule>, dispatcher: Enlister, own: Handle) -> Self {
        let (members, tasks, failure) = Default::default();
        Self { process, dispatcher, own, runtime: Handle::current(), schedules, members, tasks, failure }
    }

    pub(crate) fn installations(&self) -> Vec<Arc<Installation>> {
        self.members().iter().filter_map(|member| member.installation.upgrade()).collect()
    }

    /// Begins to serve these, or none of them. For each, gives the result of its first try to start.
    pub(crate) fn add(
        self: &Arc<Self>,
        clients: Vec<Client>,
        arrival: Arrival,
    ) -> Result<Vec<BoxFuture<'static, Result<(), Error>>>, Error> {
        let mut members = self.members();
        if self.process.draining.is_cancelled() {
            return Err(worker_error("the worker is shutting down, or has stopped"));
        }
        let mut names: Vec<_> =
            members.iter().map(|member| member.name.as_str()).chain(clients.iter().map(Client::name)).collect();
        names.sort_unstable();
        if let Some(twins) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(invalid(format!(
                "the worker has two installations named {:?}: leave one out, or tell them apart with `ClientBuilder::name`",
                twins[0]
            )));
        }

        let prepare = |client| {
            let leaving = self.process.draining.child_token();
            Ok((self.install(client, arrival, &leaving)?, leaving))
        };
        let prepared: Vec<_> = clients.into_iter().map(prepare).collect::<Result<_, Error>>()?;
        let launch = |(installation, leaving): (Arc<Installation>, CancellationToken)| {
            let (name, weak) = (installation.client.name().to_owned(), Arc::downgrade(&installation));
            let (tried, first_try) = oneshot::channel();
            let span = installation.span.clone();
            let serve = Arc::clone(self).serve(installation, arrival, leaving.clone(), tried);
            let task = self.tasks.spawn_on(serve.instrument(span), &self.runtime);
            let ending = task.map(|joined| joined.map_err(died)?).boxed().shared();
            members.push(Member { name, installation: weak, leaving, ending: ending.clone() });
            async move {
                match first_try.await {
                    Ok(result) => result,
                    Err(_) => ending.await,
                }
            }
            .boxed()
        };
        Ok(prepared.into_iter().map(launch).collect())
    }

    pub(crate) fn remove(&self, name: &str) -> Result<Ending, Error> {
        let members = self.members();
        let member = members.iter().find(|member| member.name == name);
        let member = member.ok_or_else(|| invalid(format!("the worker serves no installation named {name:?}")))?;
        member.leaving.cancel();
        Ok(member.ending.clone())
    }

    /// Waits until the worker drains, and has left every installation.
    pub(crate) async fn ended(&self) -> Result<(), Error> {
        self.process.draining.cancelled().await;
        // An addition that began before the drain has spawned its tasks once it lets go.
        drop(self.members());
        self.tasks.close();
        self.tasks.wait().await;
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Ends the worker without waiting for its jobs.
    pub(crate) fn fail(&self, error: Error) {
        let _ = self.failure.set(error);
        self.process.out_of_patience.cancel();
        self.process.draining.cancel();
    }

    fn install(
        &self,
        client: Client,
        arrival: Arrival,
        leaving: &CancellationToken,
    ) -> Result<Arc<Installation>, Error> {
        let (process, schedules) = (Arc::clone(&self.process), self.schedules.clone());
        Installation::new(process, client, schedules, arrival != Arrival::Alone, leaving).map(Arc::new)
    }

    async fn serve(
        self: Arc<Self>,
        installation: Arc<Installation>,
        arrival: Arrival,
        leaving: CancellationToken,
        tried: oneshot::Sender<Result<(), Error>>,
    ) -> Result<(), Error> {
        let name = installation.client.name().to_owned();
        let served = AssertUnwindSafe(self.keep_serving(installation, arrival, &leaving, tried)).catch_unwind().await;
        let result = served.unwrap_or_else(|_| {
            let error = died("one of its tasks panicked");
            self.fail(error.clone());
            Err(error)
        });
        if let Err(error) = &result
            && self.process.draining.is_cancelled()
        {
            let _ = self.failure.set(error.clone());
        }
        self.members().retain(|member| member.name != name);
        result
    }

    async fn keep_serving(
        &self,
        mut installation: Arc<Installation>,
        arrival: Arrival,
        leaving: &CancellationToken,
        tried: oneshot::Sender<Result<(), Error>>,
    ) -> Result<(), Error> {
        let mut tried = Some(tried);
        loop {
            let mut startup = Startup::new(&installation);
            let first_try = leaving.run_until_cancelled(startup.attempt()).await.unwrap_or(Ok(()));
            if let Some(tried) = tried.take() {
                if arrival == Arrival::Later {
                    first_try.clone()?;
                }
                let _ = tried.send(first_try.clone());
            }
            let result = match first_try {
                Ok(()) => supervise::run(self, &installation, startup).await,
                Err(error) => Err(error),
            };
            let error = match result {
                Err(error) if !leaving.is_cancelled() => error,
                ended => return ended,
            };

            let _ = installation.failure.set(error.clone());
            if self.installations().iter().all(|installation| installation.failure.get().is_some()) {
                self.fail(error.clone());
                return Err(error);
            }
            tracing::error!(%error, "the worker cannot serve this installation, and will try again");
            if leaving.run_until_cancelled(tokio::time::sleep(RETRY_AFTER)).await.is_none() {
                return Ok(());
            }
            installation = self.install(installation.client.clone(), arrival, leaving)?;
            for member in self.members().iter_mut().filter(|member| member.name == installation.client.name()) {
                member.installation = Arc::downgrade(&installation);
            }
        }
    }

    fn members(&self) -> MutexGuard<'_, Vec<Member>> {
        self.members.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
