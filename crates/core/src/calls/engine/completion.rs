//! Completing a job in its handler's transaction, and learning what became of that.

use std::time::Duration;

use serde::Deserialize;

use super::Session;
use crate::{
    Client, Error, JobId, Outcome, Param, Transaction,
    connection::transaction::execute,
    types::{claimed, validate},
};

/// Records the success in `transaction`, which may then be idle for `longest_idle`. No claim is a stale one.
pub async fn complete(
    client: &Client,
    mut transaction: impl Transaction,
    id: JobId,
    claim: Option<i64>,
    success: &Outcome,
    longest_idle: Duration,
) -> Result<(), Error> {
    success.require_storable(id)?;
    let sql = "select evenkeel._complete_in_transaction($1::bigint, $2::bigint, $3::json, make_interval(secs => $4::float8))::text";
    let (job, claim) = (id.to_string(), claim.map(|claim| claim.to_string()));
    let idle = validate::seconds(longest_idle).to_string();
    let params =
        [job.as_str().into(), Param::Text(claim.as_deref()), Param::Text(success.0.detail()), idle.as_str().into()];
    execute(&mut transaction, &client.sql(sql), &params).await.map_err(|error| claimed::unfinished(id, error))
}

/// A question about the transaction of a handler that has stopped.
#[derive(Debug, Clone, Copy)]
pub struct Inquiry {
    /// The job.
    pub id: JobId,
    /// The claim under which it ran.
    pub claim: i64,
    /// Whether to end the transaction's connection if it is still open.
    pub evict: bool,
}

/// The answer to an [`Inquiry`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Completion {
    /// The job is completed.
    Committed,
    /// It is not, and no longer can be under this claim.
    RolledBack,
    /// The transaction has not ended, and a report would have to wait for it.
    Open,
    /// The job has been rescued.
    Unknown,
}

impl Session {
    /// Answers the inquiries in order, without waiting for any transaction.
    pub async fn inquire(&mut self, inquiries: &[Inquiry]) -> Result<Vec<Completion>, Error> {
        let sql = "select json_agg(evenkeel._check_completion((i ->> 0)::bigint, (i ->> 1)::bigint, (i ->> 2)::boolean) order by n)::text
            from json_array_elements($1::json) with ordinality inquiry(i, n)";
        let rows = inquiries.iter().map(|inquiry| serde_json::json!([inquiry.id, inquiry.claim, inquiry.evict]));
        let rows = rows.collect::<serde_json::Value>().to_string();
        self.ask(sql, &[rows.as_str().into()]).await
    }
}
