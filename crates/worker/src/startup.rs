//! A worker's first contact with its database.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use evenkeel_core::{
    Error, ErrorKind,
    engine::{Declaration, Declarations, QueueId, ResourceDeclaration, Session},
};

use crate::{
    catalog::ServedQueue,
    installation::Installation,
    lease::{Keeper, KeeperThread},
    outage::{Outage, is_lasting},
    process::Process,
    schedules::Scheduler,
};

/// A change of declared limits may wait 20 s for its queue's lock.
const TIMEOUT: Duration = Duration::from_secs(25);

pub(crate) struct Startup {
    installation: Arc<Installation>,
    outage: Outage,
    pause: Duration,
    /// Joining is not repeated, whatever fails after it.
    joined: Option<Joined>,
    has_declared: bool,
}

/// A worker that holds its first lease.
pub(crate) struct Joined {
    /// In the order of the served queues.
    pub(crate) queue_ids: Arc<[QueueId]>,
    pub(crate) keeper: KeeperThread,
    pub(crate) scheduler: Scheduler,
}

impl Startup {
    pub(crate) fn new(installation: &Arc<Installation>) -> Self {
        Self {
            installation: Arc::clone(installation),
            outage: installation.outage("start"),
            pause: Duration::ZERO,
            joined: None,
            has_declared: false,
        }
    }

    /// Tries once. Only what waiting cannot cure is an error.
    pub(crate) async fn attempt(&mut self) -> Result<(), Error> {
        match self.join_and_declare().await {
            Ok(()) => self.outage.succeeded(),
            Err(error) if may_pass(&error) => self.pause = self.outage.failed(&error),
            Err(error) => {
                if let Some(worker) = self.installation.lease.give_up() {
                    // If this fails, the lease runs out by itself.
                    let _ = self.installation.session().leave(worker).await;
                }
                return Err(error);
            }
        }
        Ok(())
    }

    pub(crate) fn is_done(&self) -> bool {
        self.has_declared
    }

    pub(crate) async fn finish(mut self) -> Result<Joined, Error> {
        loop {
            if let Some(joined) = self.joined.take_if(|_| self.has_declared) {
                return Ok(joined);
            }
            tokio::time::sleep(self.pause).await;
            self.attempt().await?;
        }
    }

    /// The worker neither claims nor purges until this is done, and so never against its own declarations.
    async fn join_and_declare(&mut self) -> Result<(), Error> {
        let installation = &self.installation;
        installation.claims_fail.store(true, Ordering::Relaxed);
        let mut session = Session::new(installation.client.clone(), TIMEOUT);
        let joined = match &mut self.joined {
            Some(joined) => joined,
            unjoined => unjoined.insert(take_lease(installation, &mut session).await?),
        };
        joined.scheduler.declare(&mut session).await?;
        session.await_declared_limits(&row_names(&installation.process)?).await?;
        installation.claims_fail.store(false, Ordering::Relaxed);
        self.has_declared = true;
        Ok(())
    }
}

/// A start that is tried only once.
#[cfg(feature = "testing")]
pub(crate) async fn join(installation: &Arc<Installation>) -> Result<Joined, Error> {
    let mut startup = Startup::new(installation);
    startup.join_and_declare().await?;
    startup.finish().await
}

async fn take_lease(installation: &Arc<Installation>, session: &mut Session) -> Result<Joined, Error> {
    let process = &*installation.process;
    session.require_schema().await?;
    process.resources.require_defined(session).await?;
    if let jobs @ 1.. = session.repair_ids(false).await? {
        tracing::warn!(jobs, "gave new ids to waiting jobs that had those of other jobs");
    }
    let mut queue_ids = session.open_queues(&row_names(process)?).await?;
    queue_ids.truncate(process.queues.len());
    let kinds: Vec<_> = process.queues.iter().flat_map(ServedQueue::kinds).collect();
    let mut declarations = Declarations::new(&declared_queues(process), &kinds, installation.schedules.as_ref())?;
    for resource in &process.resources.declared {
        declarations.add_resource(resource)?;
    }
    session.subscribe(&kinds).await?;
    let keeper = Keeper::start(installation, &queue_ids, session).await?;
    Ok(Joined { queue_ids: queue_ids.into(), keeper, scheduler: Scheduler::new(installation, declarations) })
}

/// The served queues in their order, and then the queues and resources that are only declared.
fn row_names(process: &Process) -> Result<Vec<String>, Error> {
    let served = process.queues.iter().map(|queue| queue.name.to_owned());
    let queues = served.chain(process.unserved_queues.iter().map(|queue| queue.name.clone()));
    queues.map(Ok).chain(process.resources.declared.iter().map(ResourceDeclaration::row_name)).collect()
}

fn declared_queues(process: &Process) -> Vec<(&str, &Declaration)> {
    let served = process.queues.iter().filter_map(|queue| Some((queue.name, queue.declaration.as_ref()?)));
    served.chain(process.unserved_queues.iter().map(|queue| (queue.name.as_str(), &queue.declaration))).collect()
}

fn may_pass(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Database) && !is_lasting(error)
}
