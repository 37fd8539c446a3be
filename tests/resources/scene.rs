//! Limits, workers and the passing of time, as the tests of resources need them.

use std::time::Duration;

use evenkeel::{FetchedJob, JobId, NewJob, Rate, Use, observe::Reason};
use evenkeel_tests::scene::{let_first_polls_pass, queue, take, unpolled};
use evenkeel_tests::{Act, Elsewhere, Fixture, Node, NodeSpec};

pub(super) async fn limit(fixture: &Fixture, resource: &str, limit: u32) {
    fixture.client.resource(resource).set_concurrency(limit).await.unwrap();
}

/// Gives each key this burst, and then one more each hour.
pub(super) async fn budget(fixture: &Fixture, resource: &str, burst: u32) {
    fixture.client.resource(resource).set_rate(Rate::per_hour(1).with_burst(burst)).await.unwrap();
}

/// A job of the queue `elsewhere` that has no group.
pub(super) fn elsewhere(uses: impl IntoIterator<Item = Use>, act: Act) -> NewJob {
    uses.into_iter().fold(NewJob::new(&Elsewhere(None, act)), NewJob::uses)
}

/// A worker that finds jobs promptly or not at all.
pub(super) fn serving(fixture: &Fixture, kinds: &[&str]) -> NodeSpec {
    NodeSpec { kinds: kinds.iter().map(|&kind| kind.to_owned()).collect(), slots: 16, ..unpolled(fixture) }
}

/// Starts a process for each list of kinds, and waits until they are past their first polls. One must serve `work`.
pub(super) async fn spawn(fixture: &Fixture, workers: &[&[&str]]) -> Vec<Node> {
    let nodes: Vec<_> = workers.iter().map(|kinds| serving(fixture, kinds).spawn()).collect();
    fixture.workers_become(nodes.len().try_into().unwrap()).await;
    let_first_polls_pass(fixture).await;
    nodes
}

/// Fetches from the queue `main` until nothing more may start.
pub(super) async fn take_all(fixture: &Fixture) -> Vec<FetchedJob> {
    let mut jobs = Vec::new();
    loop {
        match take(&queue(fixture), 1000).await {
            more if more.is_empty() => return jobs,
            more => jobs.extend(more),
        }
    }
}

/// Why a job waits, but for the lack of a worker.
pub(super) async fn reasons(fixture: &Fixture, id: JobId) -> Vec<Reason> {
    let mut reasons = fixture.client.job(id).explain().await.unwrap().unwrap().reasons().to_vec();
    reasons.retain(|reason| !matches!(reason, Reason::QueueUnserved { .. } | Reason::InLine { .. }));
    reasons
}

/// Moves every time that rates, snoozes and lines have stored into the past.
pub(super) async fn let_time_pass(fixture: &Fixture, time: Duration) {
    let time = format!("interval '{} seconds'", time.as_secs_f64());
    let shift = format!(
        "update evenkeel._bucket set spent_at = spent_at - {time}, refilled_at = refilled_at - {time}, check_at = check_at - {time};
        update evenkeel._settlement set settled_at = settled_at - {time};
        update evenkeel._snooze set until = until - {time};
        update evenkeel._waiter set granted_until = granted_until - {time};
        update evenkeel._recheck set due_at = due_at - {time}"
    );
    fixture.execute(&shift).await;
}
