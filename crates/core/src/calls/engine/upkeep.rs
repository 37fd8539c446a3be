//! A worker's poll and upkeep.

use std::time::{Duration, SystemTime};

use tokio_postgres::types::{ToSql, Type};

use super::{LockIdentity, QueueId, Session, WorkerId};
use crate::{Error, JobId};

/// One turn of upkeep.
#[derive(Debug)]
pub struct Tend<'a> {
    /// The caller's identity.
    pub worker: WorkerId,
    /// The names of its queues.
    pub queues: &'a [&'a str],
    /// Their ids.
    pub queue_ids: &'a [QueueId],
    /// Whether to take back the jobs of leases that have run out.
    pub rescue: bool,
}

/// What a turn of upkeep did and saw. Work is done in batches, so any count above 0 may have left more.
#[derive(Debug)]
pub struct Tended {
    /// Jobs taken back from lost leases.
    pub rescued: u32,
    /// Jobs that fell due, or that an errand has woken or changed.
    pub promoted: u32,
    /// Queues that hold a ready job of a kind that the caller serves.
    pub ready_queues: Vec<QueueId>,
    /// Queues where other workers serve kinds that the caller does not.
    pub mixed_queues: Vec<QueueId>,
    /// The caller's running jobs that should stop, each with its claim.
    pub cancelled: Vec<(JobId, i64)>,
    /// The time until a job falls due or a lease runs out.
    pub next_due: Option<Duration>,
    /// The time until the schedules need a worker.
    pub next_tick: Option<Duration>,
    /// This changes with a restart or a failover.
    pub server_started_at: SystemTime,
    /// The other workers on the caller's host.
    pub neighbours: Vec<(WorkerId, LockIdentity)>,
}

impl Session {
    /// Does a turn of upkeep, then polls.
    pub async fn tend(&mut self, tend: Tend<'_>) -> Result<Tended, Error> {
        let sql =
            "call evenkeel._run_upkeep($1, $2, $3, $4, null, null, null, null, null, null, null, null, null, null)";
        let params: [(&(dyn ToSql + Sync), Type); _] = [
            (&tend.worker, Type::INT8),
            (&tend.queues, Type::TEXT_ARRAY),
            (&tend.queue_ids, Type::INT4_ARRAY),
            (&tend.rescue, Type::BOOL),
        ];
        let reply = self.call(sql, &params).await?;
        let count = |name| reply.get(name).map(i32::unsigned_abs);
        let cancelled_ids: Vec<i64> = reply.get("cancelled_ids")?;
        let cancelled_claims: Vec<i64> = reply.get("cancelled_claims")?;
        let duration = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default();
        let wait = |name| reply.get(name).map(|seconds: Option<f64>| seconds.map(duration));
        Ok(Tended {
            rescued: count("rescued")?,
            promoted: count("promoted")?,
            ready_queues: reply.get("ready_queue_ids")?,
            mixed_queues: reply.get("mixed_queue_ids")?,
            cancelled: cancelled_ids.into_iter().map(JobId).zip(cancelled_claims).collect(),
            next_due: wait("next_due_seconds")?,
            next_tick: wait("next_tick_seconds")?,
            server_started_at: reply.get("server_started_at")?,
            // What cannot be read proves nothing.
            neighbours: serde_json::from_str(&reply.get::<String>("neighbours")?).unwrap_or_default(),
        })
    }

    /// Deletes a batch of old finished jobs, and returns whether there may be more.
    pub async fn purge(&mut self) -> Result<bool, Error> {
        Ok(self.client.clone().purge_batch(self).await?.1)
    }
}
