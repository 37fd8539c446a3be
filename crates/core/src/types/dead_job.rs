use std::panic::{catch_unwind, resume_unwind};

use serde::{Deserialize, Serialize};

use super::claimed::Claimed;
use crate::{Error, ErrorKind, Job, JobId};

/// What a follow-up knows of the job that died. See [`Kind::with_on_dead`](crate::Kind::with_on_dead).
///
/// It is stored with the follow-up, and so outlasts a retry or a purge of that job.
///
/// ```
/// # fn example(dead: &evenkeel_core::DeadJob) {
/// println!("job {} died of: {}", dead.id(), dead.error());
/// # }
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeadJob {
    id: JobId,
    error: String,
}

impl DeadJob {
    #[doc(hidden)]
    pub fn new(id: JobId, error: String) -> Self {
        Self { id, error }
    }

    /// The id of the job that died.
    pub fn id(&self) -> JobId {
        self.id
    }

    /// The error of its last failure.
    pub fn error(&self) -> &str {
        &self.error
    }
}

impl Claimed {
    /// The job as its handler takes it. A follow-up has the payload of a job that may have died of it, and so is read
    /// from `null` if that does not fit.
    pub fn decode_job<J: Job>(&self) -> Result<J, Error> {
        let Some(dead) = self.options.as_ref().and_then(|options| options.dead_job.as_ref()) else {
            return self.decode();
        };
        let unfit = match catch_unwind(|| self.decode()) {
            Ok(Ok(job)) => return Ok(job),
            Ok(Err(fault)) => Ok(fault),
            Err(panic) => Err(panic),
        };
        serde_json::from_str("null").map_err(|_| {
            let (id, fault) = (dead.id, unfit.unwrap_or_else(|panic| resume_unwind(panic)));
            let advice = "To be told of such a death, have the follow-up wrap an `Option` of the job, and retry it";
            Error::new(ErrorKind::Decode, format!("job {id} died, and {fault}. {advice}"))
        })
    }
}
