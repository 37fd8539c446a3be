//! A worker's start, its lease and its end.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::Session;
use crate::{Error, Param, connection::migrate, types::validate};

/// The id of a queue's row.
pub type QueueId = i32;

/// One lease, and the identity of the worker that holds it.
pub type WorkerId = i64;

/// What tells the file that a worker's process holds locked from every other file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LockIdentity {
    /// The id of the host's boot.
    pub boot: String,
    /// The random part of the file's name.
    pub token: u64,
    /// The file's device.
    pub device: u64,
    /// Its inode, which no other file can get while the worker has it open.
    pub inode: u64,
}

impl Session {
    /// Fails unless a worker can run on the schema as it is.
    pub async fn require_schema(&mut self) -> Result<(), Error> {
        let client = self.client.clone();
        migrate::require_current(self, &client.0.schema).await
    }

    /// Fails if the schema has since become too new.
    pub async fn require_compatible_schema(&mut self) -> Result<(), Error> {
        let client = self.client.clone();
        migrate::recorded_version(self, &client.0.schema).await.map(drop)
    }

    /// Takes a new identity and its lease, for a worker that serves these kinds, and runs some at most once.
    pub async fn join(
        &mut self,
        name: &str,
        slots: usize,
        lease: Duration,
        kinds: &[(QueueId, &str)],
        at_most_once: &[&str],
        lock_file: Option<&LockIdentity>,
    ) -> Result<WorkerId, Error> {
        let queue_ids: Vec<_> = kinds.iter().map(|(queue_id, _)| queue_id.to_string()).collect();
        let queue_ids: Vec<_> = queue_ids.iter().map(|id| Some(id.as_str())).collect();
        let kinds: Vec<_> = kinds.iter().map(|&(_, kind)| Some(kind)).collect();
        let at_most_once: Vec<_> = at_most_once.iter().copied().map(Some).collect();
        let (slots, lease) = (slots.to_string(), validate::seconds(lease).to_string());
        let lock_file = lock_file.map(|file| serde_json::json!(file).to_string());
        let params = [
            name.into(),
            slots.as_str().into(),
            lease.as_str().into(),
            Param::TextArray(Some(&queue_ids)),
            Param::TextArray(Some(&kinds)),
            Param::TextArray(Some(&at_most_once)),
            Param::Text(lock_file.as_deref()),
        ];
        self.ask("select evenkeel._begin_lease($1, $2::int, $3::float8, $4::int[], $5, $6, $7::jsonb)::text", &params)
            .await
    }

    /// Extends the lease. `false` means that it is dead for good.
    pub async fn renew(&mut self, worker: WorkerId) -> Result<bool, Error> {
        self.call("call evenkeel._renew_lease($1, null)", &[(&worker, Type::INT8)]).await?.get("alive")
    }

    /// Ends the leases of workers that are proven dead, so that the next turn of upkeep takes their jobs back.
    pub async fn declare_dead(&mut self, workers: &[WorkerId]) -> Result<(), Error> {
        self.call("select evenkeel._declare_dead($1)::text", &[(&workers, Type::INT8_ARRAY)]).await.map(drop)
    }

    /// Shows operators that the worker is shutting down.
    pub async fn announce_drain(&mut self, worker: WorkerId) -> Result<(), Error> {
        let sql = "with told as (update evenkeel._worker set is_draining = true where id = $1::bigint) select 'null'";
        self.ask(sql, &[worker.to_string().as_str().into()]).await
    }

    /// Hands back what these calls claimed, and bars them from claiming later. `false` means ask again.
    pub async fn abandon(&mut self, worker: WorkerId, calls: &[i64]) -> Result<bool, Error> {
        let sql = "call evenkeel._abandon_calls($1, $2, null)";
        self.call(sql, &[(&worker, Type::INT8), (&calls, Type::INT8_ARRAY)]).await?.get("done")
    }

    /// Ends the lease and its declarations, and hands back what is still in its name. `false` means ask again.
    pub async fn leave(&mut self, worker: WorkerId) -> Result<bool, Error> {
        let has_left = self.call("call evenkeel._end_lease($1, null)", &[(&worker, Type::INT8)]).await?.get("done")?;
        if has_left {
            // If this fails, another worker's next poll does it.
            let _ = self.withdraw_declarations().await;
        }
        Ok(has_left)
    }
}

/// Checks the name under which a worker is known.
pub fn validate_worker_name(name: &str) -> Result<(), Error> {
    validate::name("worker", name)
}
