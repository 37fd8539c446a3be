//! Mending what a failover or a copy of the database has left at odds.

use itertools::Itertools;
use serde::Deserialize;

use super::{Session, WorkerId};
use crate::{Error, JobId, Param};

/// What a worker knows of its own jobs.
#[derive(Debug)]
pub struct Holdings {
    /// The caller's identity.
    pub worker: WorkerId,
    /// Each job that it has claimed and is not known to have reported, with its claim.
    pub claims: Vec<(JobId, i64)>,
    /// The number of its latest call.
    pub last_call: i64,
    /// Its calls that may have claimed jobs of which it has not heard.
    pub open_calls: Vec<i64>,
}

/// How the database differed from [`Holdings`].
#[derive(Debug, Deserialize)]
pub struct Reconciled {
    /// How many other jobs it had as running on the caller.
    pub forgotten: u32,
    /// How many of those were given back. The rest were locked.
    pub given_back: u32,
    /// The claims that it does not know.
    pub lost: Vec<(JobId, i64)>,
}

impl Session {
    /// Gives back the jobs that the database thinks the caller runs and it does not, and finds those of the reverse.
    pub async fn reconcile(&mut self, holdings: &Holdings) -> Result<Reconciled, Error> {
        let values = [
            holdings.worker.to_string(),
            format!("{{{}}}", holdings.claims.iter().map(|(id, _)| id).format(",")),
            format!("{{{}}}", holdings.claims.iter().map(|(_, claim)| claim).format(",")),
            holdings.last_call.to_string(),
            format!("{{{}}}", holdings.open_calls.iter().format(",")),
        ];
        let sql = "select to_json(r)::text
            from evenkeel._reconcile_claims($1::bigint, $2::bigint[], $3::bigint[], $4::bigint, $5::bigint[]) r";
        self.ask(sql, &values.each_ref().map(|value| Param::Text(Some(value)))).await
    }

    /// Moves sequences that are behind the stored ids. If they were, or an id `has_collided`, it gives a new id to each
    /// waiting job that shares its own, and returns their number.
    pub async fn repair_ids(&mut self, has_collided: bool) -> Result<u32, Error> {
        self.ask("select evenkeel._repair_ids($1::boolean)::text", &[has_collided.to_string().as_str().into()]).await
    }
}
