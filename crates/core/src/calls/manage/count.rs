use std::time::{Duration, Instant};

use futures::{FutureExt, future::BoxFuture};

use super::scan::{MOST_JOBS_IN_A_STEP, Scan, TIME_LIMIT};
use crate::{Error, Figure, JobFilter};

impl JobFilter {
    /// Counts the matching jobs, up to 10,000 and for up to half a second. The answer says whether that was all.
    ///
    /// ```no_run
    /// # use evenkeel_core::*;
    /// # async fn example(client: Client) -> Result<(), BoxError> {
    /// let dead = client.jobs().state(JobState::Dead);
    /// println!("{} are dead", dead.count().up_to(100).await?); // "42" or "100+"
    /// let all: u64 = dead.count().exact().await?.get();
    /// # Ok(()) }
    /// ```
    pub fn count(&self) -> Count {
        Count { filter: self.clone(), cap: 10_000, time_limit: TIME_LIMIT }
    }
}

/// A count that is made once this is awaited.
#[derive(Debug, Clone)]
#[must_use = "jobs are counted only when this is awaited"]
pub struct Count {
    filter: JobFilter,
    cap: u64,
    time_limit: Duration,
}

impl Count {
    /// Stops counting at this many jobs.
    pub fn up_to(mut self, jobs: u64) -> Self {
        self.cap = jobs;
        self
    }

    /// Stops counting after this long, once the step that is under way is finished.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// Counts them all, however many there are and however long that takes.
    pub fn exact(self) -> Self {
        self.up_to(u64::MAX).time_limit(Duration::MAX)
    }

    async fn read(self) -> Result<Figure, Error> {
        let mut scan = Scan::new(&self.filter.client, &self.filter.conditions()?, true)?;
        let began_at = Instant::now();
        let source = "select cardinality(f.ids) as found, f.reached from evenkeel._find_jobs({step}) f";
        let mut jobs = 0;
        loop {
            let want = (self.cap - jobs).saturating_add(1).min(MOST_JOBS_IN_A_STEP as u64);
            jobs += scan.step::<u64>(source, want).await?;
            if jobs > self.cap {
                return Ok(Figure { value: self.cap, is_exact: false });
            }
            if scan.is_done() || began_at.elapsed() >= self.time_limit {
                return Ok(Figure { value: jobs, is_exact: scan.is_done() });
            }
        }
    }
}

impl IntoFuture for Count {
    type Output = Result<Figure, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.read().boxed()
    }
}
