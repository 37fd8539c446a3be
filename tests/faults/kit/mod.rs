//! What the tests of faults share.

mod handlers;
mod watch;

use std::time::Duration;

use evenkeel::{JobId, JobState};
use evenkeel_testing::faults::{Link, Trap};
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, eventually, within_patience};
pub(crate) use evenkeel_tests::{
    HOUR, Log, is_own_process, is_own_process_under,
    scene::{enqueue, recorded, records, start, until},
};
pub(crate) use handlers::{Persistent, Reasons, Watchful, persistent, watchful};
pub(crate) use watch::{backends, http_status, leases_pass, leases_run_out, named, readiness_becomes};

pub(crate) const LEASE: Duration = Duration::from_secs(2);

/// What a [`Link`] can tell each call of a worker by.
pub(crate) mod call {
    pub(crate) const CLAIM: &str = "._exchange(";
    pub(crate) const HAND_BACK: &str = "._abandon_calls(";
    pub(crate) const LISTEN: &str = "listen \"";
    pub(crate) const RENEW: &str = "._renew_lease(";
    pub(crate) const SUCCESS: &str = "succeeded";
    pub(crate) const UPKEEP: &str = "._run_upkeep(";
}

/// A worker with a short lease, and a limit of one for each group.
pub(crate) fn strict(fixture: &Fixture) -> NodeSpec {
    NodeSpec { lease: Some(LEASE), ..steady(fixture) }
}

/// The same, for tests that need the lease to hold on an overloaded machine.
pub(crate) fn roomy(fixture: &Fixture) -> NodeSpec {
    NodeSpec { lease: Some(LEASE * 2), ..steady(fixture) }
}

/// The same with the default lease, which does not run out during a test.
pub(crate) fn steady(fixture: &Fixture) -> NodeSpec {
    NodeSpec { limit: Some(1), poll_interval: Some(Duration::from_millis(100)), ..fixture.node() }
}

pub(crate) fn through(link: &Link, spec: NodeSpec) -> NodeSpec {
    NodeSpec { url: link.url().to_owned(), ..spec }
}

/// Runs a new job to its end. Groups take turns, so any older job that could start has had its chance.
pub(crate) async fn a_round_passes(fixture: &Fixture) {
    let id = enqueue(fixture, "~last in the round", Act::Nothing).await;
    fixture.job_becomes(id, JobState::Succeeded).await;
}

/// Waits for the job to succeed, and checks that nothing before that cost it an attempt.
pub(crate) async fn succeeds_at_first_attempt(fixture: &Fixture, id: JobId) {
    let job = fixture.job_becomes(id, JobState::Succeeded).await;
    assert_eq!((job.attempt(), job.failures().len()), (1, 0), "{job:?}");
}

/// The same, and that its handler started only once.
pub(crate) async fn succeeds_in_one_run(fixture: &Fixture, id: JobId) {
    succeeds_at_first_attempt(fixture, id).await;
    assert_eq!(records(fixture, id, Event::Started).len(), 1, "starts of job {id}");
}

/// Holds this call and its retries, in the order of the traps, until they are dropped.
pub(crate) fn hold_every(link: &Link, call: &str) -> Vec<Trap> {
    (0..200).map(|_| link.hold_request(call)).collect()
}

pub(crate) async fn sprung(trap: &Trap) {
    within_patience(&format!("{trap:?}"), trap.happened()).await;
}

/// Delivers a held call of a [`named`] worker that has hung up on it. Its backend ends once it has run.
pub(crate) async fn deliver_late(fixture: &Fixture, trap: &Trap) {
    let idle = backends(fixture, "state = 'idle'").await;
    trap.release();
    let is_left = format!("pid = any(array{idle:?})");
    eventually("the late call has run", async || backends(fixture, &is_left).await.len() < idle.len()).await;
}
