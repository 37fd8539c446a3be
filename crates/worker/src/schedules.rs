//! The loop that keeps this worker's declarations stored, withdraws those of departed workers, and turns the ticks of all
//! schedules into jobs.
//!
//! It has a connection of its own, so that no number of ticks holds up the poll or a rescue. It opens that only
//! when there is work: upkeep's poll tells it when that will be.

use std::{sync::Arc, time::Duration};

use evenkeel_core::{
    Error,
    engine::{Declarations, Session, WorkerId},
};
use tokio::time::{Instant, sleep};

use crate::{
    alarm::{Alarm, LONGEST_REST, SHORTEST_REST},
    installation::Installation,
    outage::{Outage, backoff, is_lasting},
};

pub(crate) struct Scheduler {
    installation: Arc<Installation>,
    declarations: Declarations,
    /// The identity under which they were last declared.
    declared_as: Option<WorkerId>,
    pub(crate) alarm: Arc<Alarm>,
    session: Session,
    outage: Outage,
    /// Turns in a row in which other workers were faster.
    lost_turns: u32,
}

impl Scheduler {
    pub(crate) fn new(installation: &Arc<Installation>, declarations: Declarations) -> Self {
        let alarm = Arc::new(Alarm::default());
        alarm.ring_in(Duration::MAX);
        Self {
            installation: Arc::clone(installation),
            declarations,
            declared_as: None,
            alarm,
            session: installation.session(),
            outage: installation.outage("schedules"),
            lost_turns: 0,
        }
    }

    pub(crate) async fn run(mut self) -> Error {
        let mut leases = self.installation.lease.changes();
        loop {
            let is_rung = self.undeclared_identity().is_none()
                && tokio::select! {
                    () = self.alarm.rung(Instant::now()) => true,
                    _ = leases.changed() => false,
                };
            let done = if is_rung { self.turn().await } else { self.declare_again().await };
            match done {
                Ok(()) => self.outage.succeeded(),
                Err(error) if is_lasting(&error) => return error,
                Err(error) => {
                    self.alarm.ring_in(Duration::ZERO);
                    sleep(self.outage.failed(&error)).await;
                }
            }
        }
    }

    /// Declares under the worker's latest identity, as part of its start.
    pub(crate) async fn declare(&mut self, session: &mut Session) -> Result<(), Error> {
        let latest = self.installation.lease.changes().borrow().as_ref().map(|tenure| tenure.worker);
        if let Some(worker) = latest {
            session.declare(worker, &mut self.declarations).await?;
            self.declared_as = Some(worker);
        }
        Ok(())
    }

    /// The identity that has yet to declare. A worker that was taken for dead comes back with a new one.
    fn undeclared_identity(&self) -> Option<WorkerId> {
        let worker = self.installation.lease.tenure()?.worker;
        (self.declared_as != Some(worker)).then_some(worker)
    }

    async fn declare_again(&mut self) -> Result<(), Error> {
        if let Some(worker) = self.undeclared_identity() {
            self.session.declare(worker, &mut self.declarations).await?;
            self.declared_as = Some(worker);
            self.alarm.ring_in(Duration::ZERO);
        }
        Ok(())
    }

    async fn turn(&mut self) -> Result<(), Error> {
        self.installation.lease.held().await;
        let plans = self.session.plan_ticks().await?;
        if plans.is_empty() {
            if plans.rest.is_none() {
                // Without schedules, the connection is not needed until another worker departs.
                self.session = self.installation.session();
            }
            self.lost_turns = 0;
            self.alarm.ring_in(plans.rest.unwrap_or(Duration::MAX));
            return Ok(());
        }

        let fired = self.session.fire(plans).await?;
        if let Some(first) = fired.failures.first() {
            tracing::warn!(
                schedules = fired.failures.len(),
                schedule = first.name,
                group = first.group,
                error = first.error,
                "a schedule's tick has no job, and will be tried again"
            );
        }
        self.lost_turns = if fired.moved == 0 { self.lost_turns.saturating_add(1) } else { 0 };
        if self.lost_turns > 0 {
            sleep(backoff(SHORTEST_REST, self.lost_turns, LONGEST_REST)).await;
        }
        self.alarm.ring_in(Duration::ZERO);
        Ok(())
    }
}
