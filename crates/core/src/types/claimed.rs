//! Jobs as a claim hands them out.

use std::{cmp::Reverse, collections::HashMap, time::Duration};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{json, options::Options};
use crate::{Error, ErrorKind, JobId, Use};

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
    /// When it was enqueued, in microseconds since 1970.
    pub created_at_us: i64,
    /// JSON.
    pub payload: String,
    /// The other jobs of the batch that this one leads.
    pub riders: Vec<Claimed>,
}

impl Claimed {
    /// The job's own timeout.
    pub fn timeout(&self) -> Option<Duration> {
        self.options.as_ref()?.timeout_ms.map(Duration::from_millis)
    }

    /// The resources that the job holds.
    pub fn uses(&self) -> &[Use] {
        self.options.as_ref().map_or(&[], |options| &options.uses)
    }

    /// The same as `_idempotency_key` gives.
    pub fn idempotency_key(&self) -> String {
        format!("{}-{}", self.id, self.created_at_us)
    }

    /// The payload as `T`, or an error that names the field that does not fit.
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        json::decode("payload", &self.payload)
    }
}

/// The message of `_raise_stale_claim` is all that every driver passes on.
pub(crate) fn is_stale(id: JobId, error: &Error) -> bool {
    error.to_string().contains(&format!("the claim on job {id} is stale"))
}

/// Explains the error of a statement that was to end a job inside the caller's transaction.
pub(crate) fn unfinished(id: JobId, error: Error) -> Error {
    if !is_stale(id, &error) {
        return error.while_trying(format_args!("complete job {id}"));
    }
    let message = format!(
        "cannot complete job {id}: it was rescued, it is already completed, or its handler has stopped. \
         The transaction has failed, and will commit nothing"
    );
    Error::new(ErrorKind::StaleClaim, message)
}

/// One job, as `_read_claimed_jobs` writes it.
#[derive(Deserialize)]
struct Row<'a> {
    id: JobId,
    kind: String,
    group_key: String,
    priority: i16,
    attempt: u32,
    max_attempts: u32,
    #[serde(borrow)]
    options: Option<&'a RawValue>,
    waited_seconds: f64,
    created_at_us: i64,
    payload: &'a RawValue,
    #[serde(default)]
    leader: Option<JobId>,
}

/// Reads what `_read_claimed_jobs` returns, and sorts it by priority and then by id.
pub(crate) fn read(claim: i64, json: &str) -> Result<Vec<Claimed>, Error> {
    let mut rows: Vec<Row<'_>> = serde_json::from_str(json).map_err(Error::unreadable_reply)?;
    rows.sort_by_key(|row| (Reverse(row.priority), row.id));
    let job_of = |row: Row<'_>| Claimed {
        id: row.id,
        claim,
        kind: row.kind,
        group: Some(row.group_key).filter(|key| !key.is_empty()),
        priority: row.priority,
        attempt: row.attempt,
        max_attempts: row.max_attempts,
        options: row.options.and_then(Options::read).map(Box::new),
        waited: Duration::try_from_secs_f64(row.waited_seconds).unwrap_or_default(),
        created_at_us: row.created_at_us,
        payload: row.payload.get().to_owned(),
        riders: Vec::new(),
    };
    let mut riders = HashMap::<_, Vec<_>>::new();
    for row in rows.extract_if(.., |row| row.leader.is_some()) {
        riders.entry(row.leader).or_default().push(job_of(row));
    }
    let jobs =
        rows.into_iter().map(|row| Claimed { riders: riders.remove(&Some(row.id)).unwrap_or_default(), ..job_of(row) });
    Ok(jobs.collect())
}
