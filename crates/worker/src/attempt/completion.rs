//! Learning whether a handler's transaction has completed its job.
//!
//! Only the database knows. The attempt waits here for that transaction to end, because its report would
//! otherwise wait there, and hold up the reports and the claim that share its call.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use evenkeel_core::{
    Outcome,
    engine::{Completion, Ending, Inquiry, Session},
};
use tokio::{sync::oneshot, time::sleep};

use super::Runner;
use crate::{
    lease::Timing,
    outage::{Outage, backoff, is_lasting},
};

const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

impl Runner {
    /// Returns whether the job is completed, and makes `ending` what is to be reported.
    pub(super) async fn await_completion(&self, ending: &mut Ending) -> bool {
        let job = &self.attempt.job;
        // The handler has stopped, so a shutdown need not wait for this as it does for handlers.
        self.installation.running.remove(job.id, job.claim);
        let mut inquiry = Inquiry { id: job.id, claim: job.claim, evict: false };
        let released = &self.installation.lease.released;
        let completion = released.run_until_cancelled(self.inquire_until_ended(&mut inquiry)).await;
        match (completion, &*ending) {
            (Some(Completion::Committed), _) => {
                // The completion overrules this, unless a crash of the database has undone it with the handler's writes.
                *ending = Outcome::fail("the database lost the transaction that completed the job").into();
                return true;
            }
            (Some(Completion::RolledBack), Ending::Succeeded { .. } | Ending::OutputOmitted { .. })
                if inquiry.evict =>
            {
                *ending = Outcome::fail("the handler left the transaction open in which it completed the job").into();
            }
            (Some(Completion::RolledBack), Ending::Succeeded { .. } | Ending::OutputOmitted { .. }) => {
                tracing::warn!(
                    "the handler succeeded, but did not commit the transaction in which it completed the job"
                );
            }
            _ => {}
        }
        false
    }

    async fn inquire_until_ended(&self, inquiry: &mut Inquiry) -> Completion {
        let (mut open_since, mut tries) = (None, 0_u32);
        loop {
            tries = tries.saturating_add(1);
            let pause = match self.installation.inquiries.ask(*inquiry).await {
                Ok(Completion::Open) => {
                    inquiry.evict = open_since.get_or_insert_with(Instant::now).elapsed() >= self.patience();
                    backoff(SHORTEST_PAUSE, tries, LONGEST_PAUSE)
                }
                Ok(ended) => return ended,
                Err(pause) => pause,
            };
            sleep(pause).await;
        }
    }

    /// How long a transaction may outlast its handler.
    fn patience(&self) -> Duration {
        let lease = self.installation.process.settings.lease;
        if self.installation.draining.is_cancelled() { Timing(lease).grace() } else { lease / 2 }
    }
}

/// The error is how long to wait before asking again.
type Answer = Result<Completion, Duration>;
type Waiting = Vec<(Inquiry, oneshot::Sender<Answer>)>;

/// Shares one connection among a worker's inquiries. The pool will not do: open transactions may hold all of it.
pub(crate) struct Inquiries {
    waiting: Mutex<Waiting>,
    connection: tokio::sync::Mutex<(Session, Outage)>,
}

impl Inquiries {
    pub(crate) fn new(session: Session, outage: Outage) -> Self {
        Self { waiting: Mutex::default(), connection: (session, outage).into() }
    }

    /// Whoever gets the connection asks for all who wait, so batches form by themselves under load.
    async fn ask(&self, inquiry: Inquiry) -> Answer {
        let (sender, mut answer) = oneshot::channel();
        self.waiting().push((inquiry, sender));
        let (session, outage) = &mut *self.connection.lock().await;
        if let Ok(answer) = answer.try_recv() {
            return answer;
        }

        let (inquiries, senders): (Vec<_>, Vec<_>) = std::mem::take(&mut *self.waiting()).into_iter().unzip();
        let answers = match session.inquire(&inquiries).await {
            Ok(answers) => {
                outage.succeeded();
                answers.into_iter().map(Ok).collect()
            }
            Err(error) if is_lasting(&error) => vec![Ok(Completion::Unknown); senders.len()],
            Err(error) => vec![Err(outage.failed(&error)); senders.len()],
        };
        for (sender, answer) in senders.into_iter().zip(answers) {
            let _ = sender.send(answer);
        }
        // There is none if whoever took this inquiry was dropped. The caller then asks again.
        answer.try_recv().unwrap_or(Ok(Completion::Open))
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
