//! A worker's first contact with its database.

use std::{sync::Arc, time::Duration};

use evenkeel_core::{
    Error, ErrorKind,
    engine::{QueueId, Session},
};

use crate::{
    Queue,
    catalog::ServedQueue,
    lease::{Keeper, KeeperThread},
    node::Node,
    outage::{Outage, is_lasting},
    schedules::Scheduler,
};

/// A change of declared limits may wait 20 s for its queue's lock.
const TIMEOUT: Duration = Duration::from_secs(25);

pub(crate) struct Startup {
    node: Arc<Node>,
    outage: Outage,
    pause: Duration,
    joined: Option<Joined>,
}

/// A worker that holds its first lease.
pub(crate) struct Joined {
    /// In the order of the node's queues.
    pub(crate) queue_ids: Arc<[QueueId]>,
    pub(crate) keeper: KeeperThread,
    pub(crate) scheduler: Scheduler,
}

impl Startup {
    pub(crate) fn new(node: &Arc<Node>) -> Self {
        Self { node: Arc::clone(node), outage: node.outage("start"), pause: Duration::ZERO, joined: None }
    }

    /// Tries once. Only what waiting cannot cure is an error.
    pub(crate) async fn attempt(&mut self) -> Result<(), Error> {
        match join(&self.node).await {
            Ok(joined) => {
                self.outage.succeeded();
                self.joined = Some(joined);
            }
            Err(error) if may_pass(&error) => self.pause = self.outage.failed(&error),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub(crate) async fn finish(mut self) -> Result<Joined, Error> {
        loop {
            if let Some(joined) = self.joined.take() {
                return Ok(joined);
            }
            tokio::time::sleep(self.pause).await;
            self.attempt().await?;
        }
    }
}

pub(crate) async fn join(node: &Arc<Node>) -> Result<Joined, Error> {
    let mut session = Session::new(node.client.clone(), TIMEOUT);
    session.require_schema().await?;
    if let jobs @ 1.. = session.repair_ids(false).await? {
        tracing::warn!(jobs, "gave new ids to waiting jobs that had those of other jobs");
    }
    let mut queue_ids = Vec::new();
    for queue in &node.queues {
        queue_ids.push(session.open_queue(queue.name, queue.declaration.as_ref()).await?);
    }
    for Queue { name, declaration, .. } in &node.unserved_queues {
        session.open_queue(name, Some(declaration)).await?;
    }
    let kinds: Vec<_> = node.queues.iter().flat_map(ServedQueue::kinds).collect();
    session.declare_kinds(&kinds).await?;
    session.subscribe(&kinds).await?;
    let keeper = Keeper::start(node, &queue_ids, &mut session).await?;
    let mut scheduler = Scheduler::new(node);
    // Joining must not be repeated once the lease is taken. If this fails, the scheduler's loop tries again.
    let _ = scheduler.declare().await;
    Ok(Joined { queue_ids: queue_ids.into(), keeper, scheduler })
}

fn may_pass(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Database) && !is_lasting(error)
}
