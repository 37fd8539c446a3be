//! Jobs as a claim hands them out.

use std::{cmp::Reverse, time::Duration};

use serde::Deserialize;

use crate::{Error, JobId, json, options::Options};

/// One attempt at a job, which its claimer now owns.
#[derive(Debug)]
pub struct Claimed {
    /// The job.
    pub id: JobId,
    /// The claim's token, which every report must name.
    pub claim: i64,
    /// The kind as it is stored, which may be an alias.
    pub kind: String,
    /// The group's key.
    pub group: Option<String>,
    /// The priority within the group.
    pub priority: i16,
    /// This attempt's number, from 1.
    pub attempt: u32,
    /// The number of the last attempt.
    pub max_attempts: u32,
    /// Boxed, because few jobs have any.
    pub options: Option<Box<Options>>,
    /// The time from when the job could have started until this claim.
    pub waited: Duration,
    /// JSON.
    pub payload: String,
}

impl Claimed {
    /// The job's own timeout.
    pub fn timeout(&self) -> Option<Duration> {
        self.options.as_ref()?.timeout_ms.map(Duration::from_millis)
    }

    /// The payload as `T`, or an error that names the field that does not fit.
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        json::decode("payload", &self.payload)
    }
}

/// What `_claimed` returns: one array for each field.
#[derive(Deserialize)]
pub(crate) struct Columns {
    pub(crate) ids: Vec<i64>,
    pub(crate) kinds: Vec<String>,
    pub(crate) group_keys: Vec<String>,
    pub(crate) priorities: Vec<i16>,
    pub(crate) attempts: Vec<i32>,
    pub(crate) attempts_allowed: Vec<i32>,
    pub(crate) options: Vec<Option<String>>,
    pub(crate) waits: Vec<f64>,
    pub(crate) payloads: Vec<String>,
}

impl Columns {
    /// The jobs, by priority and then by id.
    pub(crate) fn into_jobs(self, claim: i64) -> Vec<Claimed> {
        let rows = itertools::izip!(
            self.ids,
            self.kinds,
            self.group_keys,
            self.priorities,
            self.attempts,
            self.attempts_allowed,
            self.options,
            self.waits,
            self.payloads
        );
        let mut jobs: Vec<_> = rows
            .map(|(id, kind, group_key, priority, attempt, allowed, options, wait, payload)| Claimed {
                id: JobId(id),
                claim,
                kind,
                group: Some(group_key).filter(|key| !key.is_empty()),
                priority,
                attempt: attempt.unsigned_abs(),
                max_attempts: allowed.unsigned_abs(),
                options: options.and_then(|options| serde_json::from_str(&options).ok()),
                waited: Duration::try_from_secs_f64(wait).unwrap_or_default(),
                payload,
            })
            .collect();
        jobs.sort_by_key(|job| (Reverse(job.priority), job.id));
        jobs
    }
}
