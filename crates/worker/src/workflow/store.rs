//! Where steps and waits go: to the job's database, or to memory in a user's test.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use evenkeel_core::{
    Error, ErrorKind, NewJob, StepKind,
    engine::{self, NewStep, StoredStep, Written},
};

use crate::{
    attempt::{AnyTransaction, Attempt},
    installation::Installation,
    outage::backoff,
};

/// The first and the longest pause before a call is made again.
const PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));

#[async_trait]
pub(crate) trait StepStore: Send + Sync {
    /// `None` if they are too large.
    async fn read_steps(&self, attempt: &Attempt, name: Option<&str>) -> Result<Option<Vec<StoredStep>>, Error>;

    /// Returns whether there is something to read. A write that `may_block` shares no commit.
    async fn write_step(&self, attempt: &Attempt, step: NewStep, may_block: bool) -> Result<bool, Error>;

    async fn complete_step(&self, step: &NewStep, transaction: AnyTransaction<'_>) -> Result<(), Error>;

    /// Returns whether the wait for them is over.
    async fn add_children(&self, attempt: &Attempt, name: &str, jobs: &[NewJob]) -> Result<bool, Error>;
}

#[async_trait]
impl StepStore for Installation {
    async fn read_steps(&self, attempt: &Attempt, name: Option<&str>) -> Result<Option<Vec<StoredStep>>, Error> {
        persist(attempt, || engine::read_steps(&self.client, &attempt.job, name)).await
    }

    async fn write_step(&self, attempt: &Attempt, step: NewStep, may_block: bool) -> Result<bool, Error> {
        let step = &Arc::new(step);
        let write = || async move {
            let written = if may_block { self.steps.write_alone(step).await } else { self.steps.write(step).await };
            match written? {
                Written::Stored => Ok(false),
                Written::Found => Ok(true),
                Written::Busy => Err(Error::new(ErrorKind::Unavailable, format!("job {} is locked", step.id))),
                Written::Stale => Err(engine::stale_claim(step.id)),
            }
        };
        persist(attempt, write).await
    }

    async fn complete_step(&self, step: &NewStep, transaction: AnyTransaction<'_>) -> Result<(), Error> {
        engine::complete_step(&self.client, transaction, step, self.process.settings.lease).await
    }

    async fn add_children(&self, attempt: &Attempt, name: &str, jobs: &[NewJob]) -> Result<bool, Error> {
        let (job, lease) = (&attempt.job, self.process.settings.lease);
        if jobs.is_empty() {
            let (name, kind, time) = (Some(name.to_owned()), StepKind::Children, Duration::ZERO);
            let step = NewStep { id: job.id, claim: job.claim, name, kind, value: None, time };
            return self.write_step(attempt, step, false).await.map(|_| true);
        }
        persist(attempt, || engine::add_children(&self.client, job, name, jobs, lease)).await.map(|()| false)
    }
}

/// Waits out an outage for as long as the handler may run, since an error would have a step's work done again.
async fn persist<T, Call>(attempt: &Attempt, call: impl Fn() -> Call) -> Result<T, Error>
where
    Call: Future<Output = Result<T, Error>>,
{
    let mut tries = 0_u32;
    loop {
        match call().await {
            Err(error) if error.kind() == ErrorKind::Unavailable && attempt.call.stop_reason().is_none() => {
                tracing::debug!(%error, "a step's call to the database failed, and will be retried");
            }
            answer => return answer,
        }
        tries = tries.saturating_add(1);
        tokio::time::sleep(backoff(PAUSES.0, tries, PAUSES.1)).await;
    }
}
