//! Looking at stored jobs, and changing what becomes of them.

mod info;

use serde::{Deserialize, de::DeserializeOwned};

pub use info::{Failure, JobInfo, JobState};

use crate::{Client, Error, JobId, Transaction, transaction::query_json};

pub(crate) const PURGE_BATCH: u64 = 2000;

impl Client {
    /// The job with this id, whether or not there is one.
    pub fn job(&self, id: impl Into<JobId>) -> JobHandle {
        JobHandle { client: self.clone(), id: id.into() }
    }

    /// Deletes the finished jobs that are past their queue's retention, and returns how many.
    ///
    /// Workers do this by themselves. While another connection holds the advisory lock
    /// [`purge_lock_key`](Self::purge_lock_key), this returns at once and deletes nothing.
    pub async fn purge(&self) -> Result<u64, Error> {
        let mut purged = 0;
        loop {
            match self.purge_batch(&mut self.database()).await? {
                (0, 0) => return Ok(purged),
                (jobs, _) => purged += jobs,
            }
        }
    }

    /// Returns how many jobs it deleted, and how many unique keys it checked.
    pub(crate) async fn purge_batch(&self, transaction: &mut impl Transaction) -> Result<(u64, u64), Error> {
        let sql = format!(
            "select json_build_array(evenkeel._purge({PURGE_BATCH}), evenkeel._purge_keys({PURGE_BATCH}))::text"
        );
        query_json(transaction, &self.sql(&sql), &[]).await
    }

    /// The two arguments of `pg_advisory_lock` with which you can keep every node from purging.
    pub async fn purge_lock_key(&self) -> Result<(i32, i32), Error> {
        let sql = self.sql("select json_build_array(evenkeel.lock_class(), -1)::text");
        query_json(&mut self.database(), &sql, &[]).await
    }
}

/// One job, by its id.
#[derive(Debug, Clone)]
#[must_use]
pub struct JobHandle {
    client: Client,
    id: JobId,
}

/// What [`JobHandle::cancel`] did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cancellation {
    /// The job was waiting, and is now cancelled.
    Cancelled,
    /// The job is running, and its handler is being stopped. It keeps its slot until then, and ends
    /// as cancelled unless it succeeds first.
    Stopping,
    /// The job had already succeeded, died or been cancelled.
    AlreadyFinished,
    /// There is no such job, or no longer.
    NotFound,
}

impl JobHandle {
    /// The job as it is now, or `None` if there is no such job, or no longer.
    pub async fn get(&self) -> Result<Option<JobInfo>, Error> {
        self.ask(include_str!("../../sql/queries/job_info.sql")).await
    }

    /// Makes sure that the job does not start again, and stops its handler on whichever node it runs.
    pub async fn cancel(&self) -> Result<Cancellation, Error> {
        self.ask("select to_json(evenkeel._cancel($1::bigint))::text").await
    }

    /// Makes a dead or cancelled job ready again, with all its attempts. Returns `false`, and changes
    /// nothing, for any other job.
    pub async fn retry(&self) -> Result<bool, Error> {
        self.ask("select evenkeel._retry($1::bigint)::text").await
    }

    async fn ask<T: DeserializeOwned>(&self, sql: &str) -> Result<T, Error> {
        let id = self.id.to_string();
        query_json(&mut self.client.database(), &self.client.sql(sql), &[id.as_str().into()]).await
    }
}
