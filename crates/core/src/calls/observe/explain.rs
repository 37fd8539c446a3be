use std::fmt;

use itertools::Itertools;
use serde_json::{Map, Value};

use super::Reason;
use crate::{Error, GroupHandle, JobHandle, JobId};

impl JobHandle {
    /// Why the job is not running, or that it is. `None` if there is no such job, or no longer.
    ///
    /// ```no_run
    /// # use evenkeel_core::Reason;
    /// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
    /// if let Some(why) = client.job(42).explain().await? {
    ///     // Its group is at its limit of 2 (declared for the tier "free"), with jobs 17 and 23 running.
    ///     println!("{why}");
    ///     if let [Reason::GroupAtLimit { holders, .. }, ..] = why.reasons() {
    ///         println!("waiting for one of {holders:?}");
    ///     }
    /// }
    /// # Ok(())
    /// # }
    /// ```
    pub async fn explain(&self) -> Result<Option<Explanation>, Error> {
        let sql = "select json_agg(json_build_array($1::bigint, e.reason, e.details))::text from evenkeel.explain($1::bigint) e";
        self.client.observe(sql, &[&self.id.to_string()]).await.map(Explanation::read)
    }
}

impl GroupHandle {
    /// Why the group's jobs do not run: whether they are failing, and the reasons of the one that is next. It is read in one
    /// snapshot, whatever other groups have waiting. `None` if the group has no job that waits.
    pub async fn explain(&self) -> Result<Option<Explanation>, Error> {
        let sql = "select json_agg(json_build_array(e.job_id, e.reason, e.details))::text from evenkeel.explain_group($1, $2) e";
        self.queue.observe(sql, &[self.key()?]).await.map(Explanation::read)
    }
}

type Row = (JobId, String, Option<Map<String, Value>>);

/// Why a job was not running when it was read. It is displayed as one sentence for each reason.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Explanation {
    job: JobId,
    reasons: Vec<Reason>,
}

impl Explanation {
    fn read(rows: Option<Vec<Row>>) -> Option<Self> {
        let rows = rows?;
        let job = rows.first()?.0;
        Some(Self { job, reasons: rows.into_iter().map(|(_, name, details)| Reason::read(name, details)).collect() })
    }

    /// The job that it is about. For a group, that is the one that is next.
    pub fn job(&self) -> JobId {
        self.job
    }

    /// Every reason that holds, the most decisive first. There is at least one.
    pub fn reasons(&self) -> &[Reason] {
        &self.reasons
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reasons.iter().format(" ").fmt(f)
    }
}
