//! Jobs, limits and fetches as the tests of resources need them.

use evenkeel::{Job, JobId, NewJob, Use};
use evenkeel_tests::{Act, Fixture, Work};
use serde::{Deserialize, Serialize};

/// A job whose type names its resource.
#[derive(Debug, Clone, Serialize, Deserialize, Job)]
#[job(kind = "ask", queue = "main", uses(resource = "tokens", key = provider, cost = tokens))]
pub(super) struct Ask {
    pub(super) provider: String,
    pub(super) tokens: i64,
}

pub(super) fn ask(provider: &str, tokens: i64) -> Ask {
    Ask { provider: provider.to_owned(), tokens }
}

pub(super) fn key(resource: &str, key: &str) -> Use {
    Use::new(resource).with_key(key)
}

/// A job of the queue `main` that has no group.
pub(super) fn using(uses: impl IntoIterator<Item = Use>, act: Act) -> NewJob {
    uses.into_iter().fold(NewJob::new(&Work(None, act)), NewJob::uses)
}

pub(super) async fn add(fixture: &Fixture, job: impl Into<NewJob>) -> JobId {
    add_many(fixture, job, 1).await[0]
}

pub(super) async fn add_many(fixture: &Fixture, job: impl Into<NewJob>, jobs: usize) -> Vec<JobId> {
    fixture.client.enqueue_many(vec![job.into(); jobs]).await.unwrap()
}

pub(super) async fn uses_of(fixture: &Fixture, id: JobId) -> Vec<Use> {
    fixture.job(id).await.uses().to_vec()
}
