use std::fmt;

use itertools::Itertools;

use super::Reason;
use crate::{Error, JobHandle};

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
        let sql = "select json_agg(json_build_array(e.reason, e.details))::text from evenkeel.explain($1::bigint) e";
        let rows: Option<Vec<_>> = self.client.observe(sql, &[&self.id.to_string()]).await?;
        let read = |(name, details)| Reason::read(name, details);
        Ok(rows.map(|rows| Explanation { reasons: rows.into_iter().map(read).collect() }))
    }
}

/// Why a job was not running when it was read. It is displayed as one sentence for each reason.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Explanation {
    reasons: Vec<Reason>,
}

impl Explanation {
    /// Every reason that holds, in the order of [`Reason`]'s variants. There is at least one.
    pub fn reasons(&self) -> &[Reason] {
        &self.reasons
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reasons.iter().format(" ").fmt(f)
    }
}
