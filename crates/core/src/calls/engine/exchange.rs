//! A worker's one round trip: reports go in, and jobs come out.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use tokio_postgres::types::{ToSql, Type};

use super::{Claimed, Ending, QueueId, Session, WorkerId};
use crate::{Error, JobId, JobState, types::claimed};

const EXCHANGE: &str =
    "call evenkeel._exchange($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17,
    null, null, null, null, null, null)";

/// How one attempt ended.
#[derive(Debug)]
pub struct Report {
    /// The job.
    pub id: JobId,
    /// The claim under which it ran.
    pub claim: i64,
    /// What happened.
    pub ending: Ending,
    /// How long the handler ran, which is zero if it never started.
    pub ran: Duration,
    /// How many jobs shared that time, which is 1 but for a batch.
    pub sharers: i32,
}

impl Report {
    /// Hands back a job whose handler never started.
    pub fn unstarted(id: JobId, claim: i64) -> Self {
        Self { id, claim, ending: Ending::Interrupted, ran: Duration::ZERO, sharers: 1 }
    }
}

/// One call.
#[derive(Debug)]
pub struct Exchange<'a> {
    /// The caller's identity.
    pub worker: WorkerId,
    /// A number that the caller has not used before.
    pub call: i64,
    /// What is recorded first.
    pub reports: Vec<&'a Report>,
    /// Queues whose other workers should hear of the slots that the reports free.
    pub announce: Vec<&'a str>,
    /// What is claimed next.
    pub claim: Option<Claim<'a>>,
}

/// The claim of an [`Exchange`].
#[derive(Debug, Clone, Copy)]
pub struct Claim<'a> {
    /// The queue.
    pub queue: QueueId,
    /// The kinds that the caller serves there, sorted.
    pub kinds: &'a [&'a str],
    /// The attempts that each kind allows.
    pub max_attempts: &'a [i32],
    /// The most jobs to take.
    pub want: i32,
    /// How many of them any group may have. The rest is headroom, for groups that have nothing running on this worker.
    pub spare: i32,
    /// The most jobs of one group that the caller may have.
    pub group_slots: Option<i32>,
    /// The kinds that it runs in batches, as JSON that `claim/form_batches.sql` describes. A batch counts as one job in the numbers above.
    pub batches: Option<&'a str>,
}

/// What became of a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClaimStatus {
    /// It took all that it could, which may be nothing.
    Done,
    /// Someone else held the queue or its jobs.
    Busy,
    /// The caller's lease has run out.
    Unleased,
}

/// The reply to an [`Exchange`].
#[derive(Debug)]
pub struct Exchanged {
    /// How many reports named a claim that still held.
    pub recorded: usize,
    /// What else the database says of the reports.
    pub remarks: Remarks,
    /// What became of the claim.
    pub status: ClaimStatus,
    /// How soon time alone may let another job start.
    pub next_due: Option<Duration>,
    /// What it took.
    pub jobs: Vec<Claimed>,
}

/// What the database says of reports, unless all were plain successes and it has recorded them.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Remarks {
    /// By claim, because one call can report a rescued job's old attempt beside its new one.
    final_states: BTreeMap<i64, BTreeMap<JobId, JobState>>,
    /// The jobs that someone has locked, whose reports must be sent again.
    pub postponed: Vec<JobId>,
    /// What was done about each report that cannot be stored.
    pub faults: Vec<String>,
}

impl Remarks {
    /// Dead or cancelled, if this report has left its job so.
    pub fn final_state(&self, report: &Report) -> Option<JobState> {
        self.final_states.get(&report.claim)?.get(&report.id).copied()
    }
}

impl Session {
    /// Records the reports and makes the claim. After an error either may have happened, or may yet.
    pub async fn exchange(&mut self, mut exchange: Exchange<'_>) -> Result<Exchanged, Error> {
        // `_finish_attempts` needs this order. It also keeps a repeated call from a deadlock with the first.
        exchange.reports.sort_unstable_by_key(|report| (report.id, report.claim));
        let Exchange { worker, call, reports, announce, claim } = &exchange;
        let ids: Vec<_> = reports.iter().map(|report| report.id.0).collect();
        let claims: Vec<_> = reports.iter().map(|report| report.claim).collect();
        let endings: Vec<_> = reports.iter().map(|report| report.ending.name()).collect();
        let details: Vec<_> = reports.iter().map(|report| report.ending.detail()).collect();
        let delays: Vec<_> = reports.iter().map(|report| report.ending.delay_seconds()).collect();
        let seconds: Vec<_> = reports.iter().map(|report| report.ran.as_secs_f64()).collect();
        let sharers: Vec<_> = reports.iter().map(|report| report.sharers).collect();
        let params: [(&(dyn ToSql + Sync), Type); _] = [
            (worker, Type::INT8),
            (call, Type::INT8),
            (&ids, Type::INT8_ARRAY),
            (&claims, Type::INT8_ARRAY),
            (&endings, Type::TEXT_ARRAY),
            (&details, Type::TEXT_ARRAY),
            (&delays, Type::FLOAT8_ARRAY),
            (&seconds, Type::FLOAT8_ARRAY),
            (&sharers, Type::INT4_ARRAY),
            (announce, Type::TEXT_ARRAY),
            (&claim.map(|claim| claim.queue), Type::INT4),
            (&claim.map(|claim| claim.kinds), Type::TEXT_ARRAY),
            (&claim.map(|claim| claim.max_attempts), Type::INT4_ARRAY),
            (&claim.map_or(0, |claim| claim.want), Type::INT4),
            (&claim.map_or(0, |claim| claim.spare), Type::INT4),
            (&claim.and_then(|claim| claim.group_slots), Type::INT4),
            (&claim.and_then(|claim| claim.batches), Type::TEXT),
        ];
        let reply = self.call(EXCHANGE, &params).await?;
        Ok(Exchanged {
            recorded: reply.get::<i32>("recorded")?.unsigned_abs() as usize,
            remarks: match reply.get("remarks")? {
                Some(json) => serde_json::from_str(json).map_err(Error::unreadable_reply)?,
                None => Remarks::default(),
            },
            status: match reply.get("status")? {
                Some("busy") => ClaimStatus::Busy,
                Some("unleased") => ClaimStatus::Unleased,
                _ => ClaimStatus::Done,
            },
            next_due: (reply.get::<Option<f64>>("due_seconds")?)
                .map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default()),
            jobs: match reply.get("jobs")? {
                Some(jobs) => claimed::read(reply.get("claim")?, jobs)?,
                None => Vec::new(),
            },
        })
    }
}
