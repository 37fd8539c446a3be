use serde::Serialize;

use crate::{
    Client, Error, ErrorKind, JobId, Param,
    connection::transaction::query_json,
    types::{claimed::Claimed, json},
};

const MOST_BYTES: usize = 64 * 1024;

/// A job's progress, as JSON that can be stored.
#[derive(Debug)]
pub struct Progress(String);

impl Progress {
    /// Fails if `progress` is too large, or is not JSON.
    pub fn new<T: Serialize + ?Sized>(progress: &T) -> Result<Self, Error> {
        let encoded = json::encode_within(MOST_BYTES, progress);
        encoded.map(Self).map_err(|fault| Error::invalid(format!("the progress {fault}")))
    }
}

impl Claimed {
    /// Replaces the job's progress, if this claim still holds.
    pub async fn set_progress(&self, client: &Client, Progress(progress): Progress) -> Result<(), Error> {
        self.write_if_held(client, "select evenkeel._store_progress($1::bigint, $2::bigint, $3)::text", &[&progress])
            .await
    }

    /// Runs a statement that is safe to repeat. It takes the job's id, its claim and `values`, and returns whether the claim held.
    pub(crate) async fn write_if_held(&self, client: &Client, sql: &str, values: &[&str]) -> Result<(), Error> {
        let (sql, id, claim) = (client.sql(sql), self.id.to_string(), self.claim.to_string());
        let params: Vec<Param<'_>> =
            [id.as_str(), claim.as_str()].iter().chain(values).map(|&text| text.into()).collect();
        let mut database = client.database();
        let is_held: bool = match query_json(&mut database, &sql, &params).await {
            // An error would fail a job that a failover leaves running.
            Err(error) if error.kind() == ErrorKind::Unavailable => query_json(&mut database, &sql, &params).await?,
            answer => answer?,
        };
        if is_held { Ok(()) } else { Err(stale_claim(self.id)) }
    }
}

/// The error for a write whose claim no longer holds.
pub fn stale_claim(id: JobId) -> Error {
    let message =
        format!("job {id} is no longer yours: it is already finished, or its lease ran out and it was rescued");
    Error::new(ErrorKind::StaleClaim, message)
}
