//! The loop that polls, makes due jobs ready, rescues, purges and refreshes the gauges.

use std::{sync::Arc, time::Duration};

use evenkeel_core::{
    Error,
    engine::{QueueId, Session, Tend, Tended},
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout_at},
};

use crate::{
    dispatch::{Event, Events},
    lease::Tenure,
    node::Node,
    outage::{Outage, backoff},
};

const PURGE_EVERY: Duration = Duration::from_secs(5);
const CENSUS_EVERY: Duration = Duration::from_secs(10);
const SHORTEST_REST: Duration = Duration::from_millis(20);
const LONGEST_REST: Duration = Duration::from_millis(250);

/// When the next turn of upkeep is due. Anyone may bring that forward.
#[derive(Default)]
pub(crate) struct Alarm(watch::Sender<Option<Instant>>);

impl Alarm {
    pub(crate) fn ring_in(&self, wait: Duration) {
        let at = Instant::now() + wait;
        self.0.send_if_modified(|due| {
            let is_sooner = due.is_none_or(|due| at < due);
            if is_sooner {
                *due = Some(at);
            }
            is_sooner
        });
    }

    async fn rung(&self) {
        let mut changes = self.0.subscribe();
        loop {
            let Some(due) = *changes.borrow_and_update() else { return };
            if timeout_at(due, changes.changed()).await.is_err() {
                self.0.send_replace(None);
                return;
            }
        }
    }
}

pub(crate) struct Upkeep {
    node: Arc<Node>,
    queue_names: Vec<&'static str>,
    queue_ids: Arc<[QueueId]>,
    events: Events,
    alarm: Arc<Alarm>,
    session: Session,
    outage: Outage,
    next_purge: Instant,
    next_census: Instant,
    /// Turns in a row that found nothing to do.
    idle_turns: u32,
}

impl Upkeep {
    pub(crate) fn new(node: &Arc<Node>, queue_ids: &Arc<[QueueId]>, events: Events, alarm: Arc<Alarm>) -> Self {
        Self {
            node: Arc::clone(node),
            queue_names: node.queues.iter().map(|queue| queue.name).collect(),
            queue_ids: Arc::clone(queue_ids),
            events,
            alarm,
            session: node.session(),
            outage: node.outage("upkeep"),
            next_purge: Instant::now(),
            next_census: Instant::now(),
            idle_turns: 0,
        }
    }

    pub(crate) async fn run(mut self) -> Error {
        loop {
            let tenure = self.node.lease.held().await;
            match self.turn(&tenure).await {
                Ok(()) => {
                    self.outage.succeeded();
                    // Of many workers that wake for the same jobs, those that come too late wake less often.
                    if self.idle_turns > 0 {
                        sleep(backoff(SHORTEST_REST, self.idle_turns, LONGEST_REST)).await;
                    }
                    self.alarm.rung().await;
                }
                Err(error) => sleep(self.outage.failed(&error)).await,
            }
        }
    }

    async fn turn(&mut self, tenure: &Tenure) -> Result<(), Error> {
        let now = Instant::now();
        let tend = Tend {
            worker: tenure.worker,
            queues: &self.queue_names,
            queue_ids: &self.queue_ids,
            rescue: tenure.may_rescue(),
            purge: now >= self.next_purge,
        };
        let has_purged = tend.purge;
        let tended = self.session.tend(tend).await?;
        if has_purged && !tended.more_to_purge {
            self.next_purge = now + PURGE_EVERY;
        }
        self.act_on(&tended);

        if now >= self.next_census {
            self.next_census = now + CENSUS_EVERY;
            for census in self.session.census(&self.queue_names).await? {
                if let Some(queue) = self.node.queue_index(&census.queue) {
                    self.node.queues[queue].metrics.record_census(&census);
                }
            }
        }
        Ok(())
    }

    fn act_on(&mut self, tended: &Tended) {
        if tended.rescued > 0 {
            self.node.metrics.rescued.increment(tended.rescued.into());
            tracing::warn!(jobs = tended.rescued, "rescued jobs whose lease ran out");
        }
        for &(id, claim) in &tended.cancelled {
            self.node.running.cancel(id, claim);
        }
        for (queue, id) in self.queue_ids.iter().enumerate() {
            let _ = self.events.send(Event::Polled {
                queue,
                has_ready_jobs: tended.ready_queues.contains(id),
                is_mixed: tended.mixed_queues.contains(id),
            });
        }

        let has_worked = tended.rescued + tended.promoted > 0 || tended.more_to_purge;
        self.idle_turns = if has_worked { 0 } else { self.idle_turns.saturating_add(1) };
        let poll_interval = self.node.settings.poll_interval;
        self.alarm.ring_in(match tended.next_due {
            _ if tended.more_to_purge => Duration::ZERO,
            Some(due) if due.is_zero() => Duration::ZERO,
            Some(due) => due.max(SHORTEST_REST).min(poll_interval),
            None => poll_interval,
        });
    }
}
