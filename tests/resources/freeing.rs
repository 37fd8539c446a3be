//! A place is freed once, when its holder has stopped, and whoever waits for it hears of that.

use std::time::Duration;

use evenkeel::{JobId, JobState, Use};
use evenkeel_tests::{Act, Fixture, Node, NodeSpec, eventually};
use evenkeel_tests::{
    MINUTE,
    scene::{all_succeed, ids, jobs, let_a_claim_pass, queue, started, take},
};

use super::{
    common::{add, add_many, using},
    scene::{elsewhere, limit, serving, spawn, take_all},
};

fn gpu() -> [Use; 1] {
    [Use::new("gpu")]
}

async fn comes_to_wait_in_line(fixture: &Fixture) {
    eventually("a job waits in line", async || fixture.value("select exists (table evenkeel._waiter)").await).await;
}

#[tokio::test]
async fn a_place_that_one_queue_frees_goes_to_another_on_another_worker() {
    let fixture = Fixture::new().await;
    limit(&fixture, "gpu", 1).await;
    let _nodes = spawn(&fixture, &[&["work"], &["elsewhere"]]).await;
    let holder = add(&fixture, using(gpu(), Act::Await("go".into()))).await;
    let first = started(&fixture, holder).await;
    let next = add(&fixture, elsewhere(gpu(), Act::Nothing)).await;
    comes_to_wait_in_line(&fixture).await;

    fixture.journal.open("go");
    assert_ne!(started(&fixture, next).await.pid, first.pid);
    assert_eq!(fixture.journal.peak_of(|_| true), 1);
}

#[tokio::test]
async fn a_place_that_a_fetched_job_frees_goes_to_a_worker_or_a_fetch_of_another_queue() {
    let fixture = Fixture::new().await;
    limit(&fixture, "gpu", 1).await;
    let other_queue = fixture.client.queue("elsewhere");
    add(&fixture, using(gpu(), Act::Nothing)).await;
    let holder = take_all(&fixture).await;
    let second = add(&fixture, elsewhere(gpu(), Act::Nothing)).await;
    assert_eq!(ids(&take(&other_queue, 1).await), []);
    holder[0].complete().await.unwrap();
    let holder = take(&other_queue, 1).await;
    assert_eq!(ids(&holder), [second]);

    let _nodes = spawn(&fixture, &[&["work"]]).await;
    let third = add(&fixture, using(gpu(), Act::Nothing)).await;
    let_a_claim_pass(&fixture).await;
    holder[0].complete().await.unwrap();
    all_succeed(&fixture, &[third]).await;
}

#[tokio::test]
async fn a_place_that_a_leaving_worker_frees_goes_to_another_queue() {
    let fixture = Fixture::new().await;
    limit(&fixture, "gpu", 1).await;
    let leaving = NodeSpec { shutdown_deadline: Some(Duration::from_millis(1)), ..serving(&fixture, &["elsewhere"]) };
    let _nodes = spawn(&fixture, &[&["work"]]).await;
    let worker = leaving.builder().start().await.unwrap();
    started(&fixture, add(&fixture, elsewhere(gpu(), Act::Await("never".into()))).await).await;
    let next = add(&fixture, using(gpu(), Act::Nothing)).await;
    comes_to_wait_in_line(&fixture).await;
    worker.shutdown().await.unwrap();
    all_succeed(&fixture, &[next]).await;
}

#[tokio::test]
async fn a_line_is_not_granted_the_places_that_the_same_claim_has_taken() {
    let fixture = Fixture::new().await;
    limit(&fixture, "gpu", 2).await;
    for group in ["a", "b", "c", "d"] {
        add(&fixture, using(gpu(), Act::Nothing).group(group)).await;
    }
    assert_eq!(take(&queue(&fixture), 4).await.len(), 2);
    let granted = "select array_agg(grants) from evenkeel._waiter";
    assert_eq!(fixture.value::<Vec<i32>>(granted).await, [0, 0]);
}

#[tokio::test]
async fn a_flow_that_went_back_in_line_at_once_goes_on_when_the_costly_job_ahead_of_it_is_cancelled() {
    let fixture = Fixture::new().await;
    limit(&fixture, "gpu", 4).await;
    let costing = |cost: u32, group: &str| using([Use::new("gpu").with_cost(cost)], Act::Nothing).group(group);
    add_many(&fixture, costing(2, "holder"), 2).await;
    let holders = take_all(&fixture).await;
    let cheap = add_many(&fixture, costing(1, "cheap"), 2).await;
    assert_eq!(ids(&take_all(&fixture).await), []);
    let costly = add(&fixture, costing(4, "costly")).await;
    assert_eq!(ids(&take_all(&fixture).await), []);

    holders[0].complete().await.unwrap();
    assert_eq!(ids(&take(&queue(&fixture), 1).await), [cheap[0]]);
    let in_line = "select count(*) from evenkeel._waiter where granted_until is null";
    assert_eq!(fixture.value::<i64>(in_line).await, 2);

    fixture.client.job(costly).cancel().await.unwrap();
    eventually("the next cheap job starts", async || ids(&take_all(&fixture).await) == [cheap[1]]).await;
}

/// A handler that cannot be dropped holds the only place, and three jobs wait for it on another worker.
struct Held {
    fixture: Fixture,
    holder: JobId,
    waiting: Vec<JobId>,
    _nodes: Vec<Node>,
}

impl Held {
    async fn new(timeout: Duration) -> Self {
        let fixture = Fixture::new().await;
        limit(&fixture, "gpu", 1).await;
        let _nodes = spawn(&fixture, &[&["work"], &["elsewhere"]]).await;
        let holder = elsewhere(gpu(), Act::Block("stop".into())).group("acme").timeout(timeout).max_attempts(1);
        let holder = add(&fixture, holder).await;
        started(&fixture, holder).await;
        let waiting = add_many(&fixture, using(gpu(), Act::Sleep(10)), 3).await;
        Self { fixture, holder, waiting, _nodes }
    }

    async fn frees_its_place_once_it_stops(&self) {
        let_a_claim_pass(&self.fixture).await;
        assert_eq!(self.fixture.count(JobState::Ready).await, 3);
        self.fixture.journal.open("stop");
        all_succeed(&self.fixture, &self.waiting).await;
        assert_eq!(self.fixture.journal.peak_of(|record| record.id >= self.holder && record.id <= self.waiting[2]), 1);
        assert_eq!(self.fixture.value::<i64>("select count(*) from evenkeel._holding").await, 0);
    }
}

#[tokio::test]
async fn a_cancelled_holder_keeps_its_place_until_it_stops() {
    let held = Held::new(MINUTE).await;
    let _ = held.fixture.client.job(held.holder).cancel().await.unwrap();
    held.frees_its_place_once_it_stops().await;
}

#[tokio::test]
async fn a_deleted_holder_keeps_its_place_until_it_stops() {
    let held = Held::new(MINUTE).await;
    let _ = held.fixture.client.job(held.holder).delete().await.unwrap();
    held.frees_its_place_once_it_stops().await;
}

#[tokio::test]
async fn an_erased_holder_keeps_its_place_until_it_stops() {
    let held = Held::new(MINUTE).await;
    assert!(!held.fixture.client.erase_group("acme").patience(Duration::ZERO).await.unwrap().is_complete());
    held.frees_its_place_once_it_stops().await;
}

#[tokio::test]
async fn a_holder_that_has_timed_out_keeps_its_place_until_it_stops() {
    let timeout = Duration::from_millis(300);
    let held = Held::new(timeout).await;
    tokio::time::sleep(timeout).await;
    // A later job of the holder's worker shows that its runtime has got to the timeout.
    all_succeed(&held.fixture, &[add(&held.fixture, elsewhere([], Act::Sleep(1))).await]).await;
    held.frees_its_place_once_it_stops().await;
    assert_eq!(held.fixture.job(held.holder).await.state(), JobState::Dead);
}

#[tokio::test]
async fn the_place_of_a_crashed_holder_is_freed_by_its_rescue() {
    let fixture = Fixture::new().await;
    limit(&fixture, "gpu", 1).await;
    let mut crashing = serving(&fixture, &["elsewhere"]).spawn();
    let holder = add(&fixture, elsewhere(gpu(), Act::Await("never".into()))).await;
    started(&fixture, holder).await;
    let _node = NodeSpec { poll_interval: Some(Duration::from_millis(50)), ..serving(&fixture, &["work"]) }.spawn();
    let waiting = add_many(&fixture, using(gpu(), Act::Sleep(10)), 3).await;
    crashing.kill().await;
    let_a_claim_pass(&fixture).await;
    assert_eq!(fixture.count(JobState::Ready).await, 3);

    let lapse = "update evenkeel._worker set expires_at = now() where id = (select worker_id from evenkeel._running)";
    fixture.execute(lapse).await;
    all_succeed(&fixture, &waiting).await;
    assert_eq!(fixture.journal.peak_of(|record| waiting.contains(&record.id)), 1);
}

#[tokio::test]
async fn a_fetched_job_whose_lease_has_run_out_frees_its_place_once() {
    let fixture = Fixture::new().await;
    limit(&fixture, "gpu", 1).await;
    add_many(&fixture, using(gpu(), Act::Nothing), 3).await;
    let lapsed = jobs(queue(&fixture).fetch(3).lease(MINUTE).await.unwrap());
    assert_eq!((lapsed.len(), take_all(&fixture).await.len()), (1, 0));
    fixture.execute("update evenkeel._running set expires_at = now()").await;
    assert_eq!(ids(&take_all(&fixture).await), ids(&lapsed));

    lapsed[0].complete().await.unwrap_err();
    assert_eq!(take_all(&fixture).await.len(), 0);
}
