//! An operator's word that a worker is dead.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Client, Error, Param, connection::transaction::query_json};

const LOOK_EVERY: Duration = Duration::from_millis(100);

/// What came of [`Client::rescue_worker`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[must_use = "the worker may be alive"]
pub enum Rescue {
    /// Its lease has ended, and any live worker takes its jobs back at once.
    Rescued,
    /// It has renewed its lease meanwhile, so nothing was changed.
    Alive,
    /// There is no such worker. It may have shut down, or have been rescued already.
    NotFound,
}

impl Client {
    /// Ends the lease of the worker with this [id](crate::WorkerInfo::id), **whose process you know to be dead**. If it is
    /// only frozen or cut off, its handlers may run beside those that take their places, and so exceed a limit.
    ///
    /// This first waits until the worker has missed a renewal, which takes up to a fifth of its lease: 6 seconds by default.
    pub async fn rescue_worker(&self, id: i64) -> Result<Rescue, Error> {
        let sql = self.sql(
            "select json_build_array(nullif(look.status, 'silent'), look.seen)::text
            from evenkeel._try_rescue_worker($1::bigint, $2::timestamptz) look",
        );
        let (id, mut seen) = (id.to_string(), None::<String>);
        loop {
            let outcome;
            (outcome, seen) =
                query_json(&mut self.database(), &sql, &[id.as_str().into(), Param::Text(seen.as_deref())]).await?;
            match outcome {
                Some(outcome) => return Ok(outcome),
                None => tokio::time::sleep(LOOK_EVERY).await,
            }
        }
    }
}
