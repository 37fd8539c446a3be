use std::{ops::RangeInclusive, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};

use super::filter::Conditions;
use crate::{Client, Error, JobId, Param, connection::transaction::query_json};

/// How long a list or a count goes on reading, unless it is told otherwise.
pub(super) const TIME_LIMIT: Duration = Duration::from_millis(500);
pub(super) const MOST_JOBS_IN_A_STEP: usize = 100_000;

/// A walk through the jobs in the order of their ids, in steps that each read a bounded number of rows.
pub(super) struct Scan<'a> {
    client: &'a Client,
    filter: String,
    newest_first: bool,
    /// Empty at the end.
    unread: RangeInclusive<i64>,
    reached: Option<JobId>,
}

#[derive(Deserialize)]
struct Step<T> {
    found: T,
    reached: Option<JobId>,
}

impl<'a> Scan<'a> {
    pub(super) fn new(client: &'a Client, conditions: &Conditions, newest_first: bool) -> Result<Self, Error> {
        Ok(Self { client, filter: conditions.to_json()?, newest_first, unread: 0..=i64::MAX, reached: None })
    }

    /// Leaves out jobs that are enqueued from now on, so that the walk ends however fast they come.
    pub(super) async fn up_to_now(mut self) -> Result<Self, Error> {
        let sql = self.client.sql("select last_value::text from evenkeel._job_id");
        self.unread = *self.unread.start()..=query_json(&mut self.client.database(), &sql, &[]).await?;
        Ok(self)
    }

    pub(super) fn skip_past(&mut self, id: JobId) {
        let (low, high) = self.unread.clone().into_inner();
        self.unread = if self.newest_first { low..=id.0.saturating_sub(1) } else { id.0.saturating_add(1)..=high };
        self.reached = Some(id);
    }

    pub(super) fn is_done(&self) -> bool {
        self.unread.is_empty()
    }

    /// Where another scan would go on, if this one is not done.
    pub(super) fn cursor(&self) -> Option<JobId> {
        self.reached.filter(|_| !self.is_done())
    }

    /// Takes a step of up to `want` matches. `source` is a query with the columns `found` and `reached`, in which
    /// `{step}` stands for the arguments of `_find_jobs`.
    pub(super) async fn step<T: DeserializeOwned>(&mut self, source: &str, want: u64) -> Result<T, Error> {
        self.step_with(source, want, &[]).await
    }

    /// The same for a source that has `more` parameters, from `$6` on.
    pub(super) async fn step_with<T: DeserializeOwned>(
        &mut self,
        source: &str,
        want: u64,
        more: &[Param<'_>],
    ) -> Result<T, Error> {
        let arguments =
            "json_populate_record(null::evenkeel._filter, $1::json), $2::bigint, $3::bigint, $4::boolean, $5::int";
        let sql = self.client.sql(&format!("select to_json(s)::text from ({}) s", source.replace("{step}", arguments)));
        let (low, high) = (self.unread.start().to_string(), self.unread.end().to_string());
        let (newest_first, want) = (self.newest_first.to_string(), want.to_string());
        let params = [&self.filter, &low, &high, &newest_first, &want].map(|text| Param::from(text.as_str()));
        let params = [&params, more].concat();
        let step: Step<T> = query_json(&mut self.client.database(), &sql, &params).await?;
        match step.reached {
            Some(id) => self.skip_past(id),
            None => self.unread = RangeInclusive::new(1, 0),
        }
        Ok(step.found)
    }
}
