use std::time::{Duration, Instant};

use futures::{FutureExt, future::BoxFuture};

use super::scan::{Scan, TIME_LIMIT};
use crate::{Error, JobFilter, JobId, JobInfo};

const MOST_JOBS: usize = 1000;
/// A job may have megabytes, and one reply holds a whole step.
const MOST_JOBS_IN_A_STEP: usize = 101;

impl JobFilter {
    /// A page of the matching jobs, newest first.
    ///
    /// ```no_run
    /// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
    /// let mut cursor = None;
    /// loop {
    ///     let page = client.jobs().group("acme").list().after(cursor).await?;
    ///     page.jobs().iter().for_each(|job| println!("{} is {}", job.id(), job.state()));
    ///     cursor = page.cursor();
    ///     if cursor.is_none() {
    ///         break;
    ///     }
    /// }
    /// # Ok(()) }
    /// ```
    pub fn list(&self) -> List {
        List { filter: self.clone(), limit: 100, after: None, newest_first: true, time_limit: TIME_LIMIT }
    }
}

/// A [`Page`] that is read once this is awaited.
#[derive(Debug, Clone)]
#[must_use = "jobs are listed only when this is awaited"]
pub struct List {
    filter: JobFilter,
    limit: usize,
    after: Option<JobId>,
    newest_first: bool,
    time_limit: Duration,
}

impl List {
    /// The most jobs on the page, from 1 to 1,000. The default is 100.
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

    async fn read(self) -> Result<Page, Error> {
        let Self { filter, limit, after, newest_first, time_limit } = self;
        if !(1..=MOST_JOBS).contains(&limit) {
            return Err(Error::invalid(format!("a page holds 1 to {MOST_JOBS} jobs, not {limit}")));
        }
        let mut scan = Scan::new(&filter.client, &filter.conditions()?, newest_first)?;
        if let Some(id) = after {
            scan.skip_past(id);
        }

        let began_at = Instant::now();
        let source = "select evenkeel._job_infos(f.ids) as found, f.reached from evenkeel._find({step}) f";
        let mut jobs = Vec::new();
        loop {
            // One job too many shows that there is a next page.
            let want = (limit + 1 - jobs.len()).min(MOST_JOBS_IN_A_STEP);
            jobs.extend(scan.step::<Vec<JobInfo>>(source, want as u64).await?);
            if jobs.len() > limit {
                jobs.truncate(limit);
                return Ok(Page { cursor: jobs.last().map(JobInfo::id), jobs });
            }
            if scan.is_done() || began_at.elapsed() >= time_limit {
                return Ok(Page { jobs, cursor: scan.cursor() });
            }
        }
    }
}

impl IntoFuture for List {
    type Output = Result<Page, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.read().boxed()
    }
}

/// Some of the jobs that match a filter, in the order of their ids.
///
/// **Only a page without a [`cursor`](Self::cursor) is the last.** One with a cursor can be short, or even empty,
/// when matches are rare among very many jobs.
#[derive(Debug, Clone)]
pub struct Page {
    jobs: Vec<JobInfo>,
    cursor: Option<JobId>,
}

impl Page {
    /// The jobs.
    pub fn jobs(&self) -> &[JobInfo] {
        &self.jobs
    }

    /// The jobs, to keep.
    pub fn into_jobs(self) -> Vec<JobInfo> {
        self.jobs
    }

    /// What to give to [`List::after`] for the next page, unless this is the last.
    pub fn cursor(&self) -> Option<JobId> {
        self.cursor
    }
}
