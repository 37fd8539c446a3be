//! One call of the dispatcher, while it is in flight.

use std::{sync::Arc, time::Instant};

use evenkeel_core::{
    Error,
    engine::{Claim, Exchange, Exchanged, QueueId, Report, Session},
};
use tokio::sync::OwnedSemaphorePermit;

use crate::{lease::Tenure, node::Node};

pub(super) struct Call {
    pub(super) number: i64,
    pub(super) tenure: Arc<Tenure>,
    /// Each with the queue of its slot, if it still has one.
    pub(super) reports: Vec<(Option<usize>, Report)>,
    pub(super) announce: Vec<&'static str>,
    pub(super) ask: Option<Ask>,
    /// At least one for each report with a slot, and at least one for each job that is asked for. The reports are
    /// recorded first, so a permit can serve both.
    pub(super) permits: OwnedSemaphorePermit,
    pub(super) sent_at: Instant,
}

pub(super) struct Ask {
    pub(super) queue: usize,
    pub(super) queue_id: QueueId,
    pub(super) want: usize,
    /// How many of those jobs would leave the headroom free.
    pub(super) spare: usize,
    pub(super) is_in_race: bool,
}

impl Call {
    pub(super) async fn send(&self, node: &Node, session: &mut Session) -> Result<Exchanged, Error> {
        let claim = self.ask.as_ref().map(|ask| Claim {
            queue: ask.queue_id,
            kinds: &node.queues[ask.queue].kind_names,
            max_attempts: &node.queues[ask.queue].max_attempts,
            want: i32::try_from(ask.want).unwrap_or(i32::MAX),
            spare: i32::try_from(ask.spare).unwrap_or(i32::MAX),
            group_slots: node.queues[ask.queue].share.group_slots.and_then(|slots| slots.try_into().ok()),
        });
        let exchange = Exchange {
            worker: self.tenure.worker,
            call: self.number,
            reports: self.reports.iter().map(|(_, report)| report).collect(),
            announce: self.announce.clone(),
            claim,
        };
        session.exchange(exchange).await
    }
}
