//! Comparing the worker's claims with the database's, which differ after a failover that loses commits.
//!
//! A worker does so at once when it meets another server, and every third of a lease while it has had jobs.

use std::time::Instant;

use evenkeel_core::{
    Error,
    engine::{Holdings, Reconciled, Session, WorkerId},
};

use super::claimer::{Answer, Claimer};

impl Claimer {
    pub(super) fn reconcile_later(&mut self, now: Instant) {
        self.reconcile_at.get_or_insert(now + self.installation.process.settings.lease / 3);
    }

    pub(super) fn reconcile(&mut self, mut session: Session, worker: WorkerId) {
        self.reconcile_at = None;
        let holdings = Holdings {
            worker,
            claims: self.ledger.claims(),
            last_call: self.last_call,
            open_calls: self.open_calls.clone(),
        };
        let call = async move {
            let reply = session.reconcile(&holdings).await;
            (session, Answer::Reconciled(reply))
        };
        self.call(call);
    }

    pub(super) fn reconciled(&mut self, reply: Result<Reconciled, Error>) {
        let now = Instant::now();
        let Reconciled { forgotten, given_back, lost } = match reply {
            Ok(reconciled) => reconciled,
            Err(error) => {
                self.reconcile_at = Some(now + self.outage.failed(&error));
                return;
            }
        };
        if given_back < forgotten || !self.ledger.is_empty() {
            self.reconcile_later(now);
        }
        let stopped =
            lost.into_iter().filter_map(|claim| self.ledger.attempt(claim)).filter(|it| it.call.lose_claim()).count();
        if given_back > 0 || stopped > 0 {
            tracing::warn!(given_back, stopped, "the database has lost results or claims, as a failover can");
        }
    }
}
