use std::time::{Duration, Instant};

use futures::{FutureExt, future::BoxFuture};
use serde::Deserialize;

use super::scan::{Scan, TIME_LIMIT};
use crate::{Error, JobFilter, JobId, JobInfo, Page, types::page};

/// A row of `_job_page`.
#[derive(Deserialize)]
struct Added {
    jobs: Vec<JobInfo>,
    bytes: u64,
    last_id: Option<JobId>,
}

impl JobFilter {
    /// A page of the matching jobs, newest first.
    ///
    /// ```no_run
    /// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
    /// let page = client.jobs().group("acme").list().oldest_first().limit(20).await?;
    /// for job in page.items() {
    ///     println!("{} is {}", job.id(), job.state());
    /// }
    /// # Ok(()) }
    /// ```
    pub fn list(&self) -> ListJobs {
        ListJobs {
            filter: self.clone(),
            limit: page::DEFAULT_ITEMS,
            after: None,
            newest_first: true,
            time_limit: TIME_LIMIT,
        }
    }
}

/// A [`Page`] of jobs that is read once this is awaited.
#[derive(Debug, Clone)]
#[must_use = "jobs are listed only when this is awaited"]
pub struct ListJobs {
    filter: JobFilter,
    limit: usize,
    after: Option<JobId>,
    newest_first: bool,
    time_limit: Duration,
}

impl ListJobs {
    /// The most jobs on the page, from 1 to 1,000. The default is 100. A page also ends once it holds 4 MiB.
    pub fn limit(mut self, jobs: usize) -> Self {
        self.limit = jobs;
        self
    }

    /// Goes on from a page's [`cursor`](Page::cursor), or from any id. `None` starts at the beginning.
    pub fn after(mut self, cursor: impl Into<Option<JobId>>) -> Self {
        self.after = cursor.into();
        self
    }

    /// Lists by rising ids.
    pub fn oldest_first(mut self) -> Self {
        self.newest_first = false;
        self
    }

    /// How long to search before the page comes back short, with a cursor. The default is half a second.
    /// The step that is under way then is finished, so every page gets further.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    async fn read(self) -> Result<Page<JobInfo, JobId>, Error> {
        let Self { filter, limit, after, newest_first, time_limit } = self;
        page::validate_limit("jobs", limit)?;
        let mut scan = Scan::new(&filter.client, &filter.conditions()?, newest_first)?;
        if let Some(id) = after {
            scan.skip_past(id);
        }

        let began_at = Instant::now();
        let (mut jobs, mut bytes) = (Vec::new(), 0);
        loop {
            let source = format!(
                "select p as found, coalesce(p.last_id, f.reached) as reached
                from evenkeel._find_jobs({{step}}) f, evenkeel._job_page(f.ids, {bytes}) p"
            );
            let added: Added = scan.step(&source, (limit + 1 - jobs.len()) as u64).await?;
            jobs.extend(added.jobs);
            bytes = added.bytes;
            if jobs.len() > limit {
                return Ok(Page::cut(jobs, limit, JobInfo::id));
            }
            if scan.is_done() || added.last_id.is_some() || began_at.elapsed() >= time_limit {
                return Ok(Page { items: jobs, cursor: scan.cursor() });
            }
        }
    }
}

impl IntoFuture for ListJobs {
    type Output = Result<Page<JobInfo, JobId>, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.read().boxed()
    }
}
