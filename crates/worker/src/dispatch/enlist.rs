//! How an installation comes to the dispatcher, and leaves it.

use std::sync::Arc;

use evenkeel_core::{Error, engine::QueueId};
use tokio::sync::{mpsc, oneshot};

use super::{Dispatcher, Event, Events, Handlers, claimer::Claimer};
use crate::{error::worker_error, installation::Installation};

pub(crate) struct Enlister(mpsc::UnboundedSender<Recruit>);

pub(super) struct Recruit {
    pub(super) installation: Arc<Installation>,
    pub(super) queue_ids: Arc<[QueueId]>,
    pub(super) inbox: mpsc::UnboundedReceiver<Event>,
    pub(super) all_reported: oneshot::Sender<Result<(), Error>>,
    events: Events,
}

/// An installation's place with the dispatcher. Drop it only once its handlers have stopped, since that frees their slots.
pub(crate) struct Enlistment {
    pub(crate) events: Events,
    all_reported: oneshot::Receiver<Result<(), Error>>,
}

impl Enlister {
    pub(super) fn new() -> (Self, mpsc::UnboundedReceiver<Recruit>) {
        let (sender, recruits) = mpsc::unbounded_channel();
        (Self(sender), recruits)
    }

    pub(crate) fn enlist(&self, installation: &Arc<Installation>, queue_ids: Arc<[QueueId]>) -> Enlistment {
        let ((events, inbox), (all_reported, receiver)) = (mpsc::unbounded_channel(), oneshot::channel());
        let installation = Arc::clone(installation);
        let _ = self.0.send(Recruit { installation, queue_ids, inbox, all_reported, events: events.clone() });
        Enlistment { events, all_reported: receiver }
    }
}

impl Enlistment {
    /// Returns once the installation drains and every job is reported, or with an error that only a person can cure.
    /// Leaving hands back the jobs of calls that are still abandoned then.
    pub(crate) async fn all_reported(&mut self) -> Result<(), Error> {
        (&mut self.all_reported).await.unwrap_or_else(|_| Err(worker_error("one of the worker's loops died")))
    }
}

impl Drop for Enlistment {
    fn drop(&mut self) {
        let _ = self.events.send(Event::Dismissed);
    }
}

impl Dispatcher {
    pub(super) fn admit(&mut self, recruit: Recruit) {
        let (runtime, claim_ended) = (self.runtime.clone(), Arc::clone(&self.claim_ended));
        let handlers = Handlers { runtime, events: recruit.events.clone(), claim_ended };
        self.claimers.push(Claimer::new(recruit, self.slots.add_seat(), handlers));
    }
}
