use std::time::{Duration, Instant};

use futures::{FutureExt, future::BoxFuture};

use super::{
    Action,
    filter::Conditions,
    scan::{MOST_JOBS_IN_A_STEP, Scan},
};
use crate::{Client, Error, JobId};

/// A search for the jobs that a [`ChangeMany`](crate::ChangeMany) would change, which is made once this is awaited.
/// Unless it is given a bound, it finds them all.
#[derive(Debug, Clone)]
#[must_use = "jobs are found only when this is awaited"]
pub struct Preview {
    client: Client,
    action: Action,
    conditions: Result<Conditions, Error>,
    most_jobs: usize,
    time_limit: Duration,
}

impl Preview {
    pub(super) fn new(client: Client, action: Action, conditions: Result<Conditions, Error>) -> Self {
        Self { client, action, conditions, most_jobs: usize::MAX, time_limit: Duration::MAX }
    }

    /// Stops at this many jobs.
    pub fn up_to(mut self, jobs: usize) -> Self {
        self.most_jobs = jobs;
        self
    }

    /// Stops after this long, once the step that is under way is finished.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    async fn read(self) -> Result<Previewed, Error> {
        let mut scan = Scan::new(&self.client, &self.conditions?, self.action.is_newest_first())?.up_to_now().await?;
        let began_at = Instant::now();
        let source = format!(
            "select evenkeel._filter_changeable('{}', f.ids) as found, f.reached from evenkeel._find_jobs({{step}}) f",
            self.action.name()
        );
        let mut ids = Vec::new();
        loop {
            let want = (self.most_jobs - ids.len()).saturating_add(1).min(MOST_JOBS_IN_A_STEP);
            ids.extend(scan.step::<Vec<JobId>>(&source, want as u64).await?);
            if ids.len() > self.most_jobs {
                ids.truncate(self.most_jobs);
                return Ok(Previewed { ids, is_complete: false });
            }
            if scan.is_done() || began_at.elapsed() >= self.time_limit {
                return Ok(Previewed { ids, is_complete: scan.is_done() });
            }
        }
    }
}

impl IntoFuture for Preview {
    type Output = Result<Previewed, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.read().boxed()
    }
}

/// The jobs that a [`Preview`] has found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Previewed {
    ids: Vec<JobId>,
    is_complete: bool,
}

impl Previewed {
    /// Their ids, in the order in which they would be changed.
    pub fn ids(&self) -> &[JobId] {
        &self.ids
    }

    /// Whether these are all. If not, the preview stopped at one of its bounds.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }
}
