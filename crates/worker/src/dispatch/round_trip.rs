//! One exchange with the database, while it is in flight.

use std::{sync::Arc, time::Instant};

use evenkeel_core::{
    Error,
    engine::{Exchange, Exchanged, QueueId, Session},
};

use super::{claimer::Ended, slots::Reservation};
use crate::{lease::Tenure, process::Process};

pub(super) struct RoundTrip {
    pub(super) number: i64,
    pub(super) tenure: Arc<Tenure>,
    pub(super) reports: Vec<Ended>,
    pub(super) announce: Vec<&'static str>,
    pub(super) ask: Option<Ask>,
    /// The queue from which the worker claims in another call, while this one reports.
    pub(super) claims_beside: Option<usize>,
    pub(super) sent_at: Instant,
}

pub(super) struct Ask {
    pub(super) slots: Reservation,
    pub(super) queue_id: QueueId,
    /// Other workers have the same reason to claim.
    pub(super) is_in_race: bool,
}

impl RoundTrip {
    pub(super) async fn send(&self, process: &Process, session: &mut Session) -> Result<Exchanged, Error> {
        let exchange = Exchange {
            worker: self.tenure.worker,
            call: self.number,
            reports: self.reports.iter().flat_map(|ended| ended.reports.iter()).collect(),
            announce: self.announce.clone(),
            claim: (self.ask.as_ref()).map(|Ask { slots, queue_id, .. }| {
                process.queues[slots.queue].claim(*queue_id, slots.want, slots.spare)
            }),
        };
        session.exchange(exchange).await
    }
}
