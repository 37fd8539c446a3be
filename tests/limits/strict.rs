//! What worker processes do with one group's jobs, by the handlers' own records.

use std::time::Duration;

use evenkeel::JobState;
use evenkeel_tests::scene::{
    add, add_held, assert_each_ran_once, finish, held, hold_queue, let_a_claim_pass, running, started,
};
use evenkeel_tests::{Act, Elsewhere, Event, Fixture, Node, NodeSpec, Other, Work, eventually};

async fn spawn(fixture: &Fixture, spec: &NodeSpec, processes: u8) -> Vec<Node> {
    let nodes = (0..processes).map(|_| spec.spawn()).collect();
    fixture.workers_become(processes.into()).await;
    nodes
}

async fn assert_peak_is_the_limit(processes: u8, limit: u32) {
    let fixture = Fixture::new().await;
    let _nodes = spawn(&fixture, &NodeSpec { limit: Some(limit), ..fixture.node() }, processes).await;
    let ids = fixture.client.enqueue_many(vec![Work::of("acme", Act::Sleep(500)); 12]).await.unwrap();

    let mut most_rows = 0;
    eventually("all jobs succeed", async || {
        most_rows = most_rows.max(running(&fixture, "acme").await);
        fixture.count(JobState::Succeeded).await == 12
    })
    .await;

    assert_eq!(fixture.journal.peak("acme"), limit as usize, "handlers at once");
    assert_eq!(most_rows, i64::from(limit), "running rows at once");
    assert_each_ran_once(&fixture, &ids);
}

#[tokio::test]
async fn one_process_peaks_at_a_limit_of_one() {
    assert_peak_is_the_limit(1, 1).await;
}

#[tokio::test]
async fn one_process_peaks_at_a_limit_of_three() {
    assert_peak_is_the_limit(1, 3).await;
}

#[tokio::test]
async fn four_processes_peak_at_a_limit_of_one() {
    assert_peak_is_the_limit(4, 1).await;
}

#[tokio::test]
async fn four_processes_peak_at_a_limit_of_three() {
    assert_peak_is_the_limit(4, 3).await;
}

#[tokio::test]
async fn a_limit_above_one_workers_slots_is_filled_across_processes() {
    let fixture = Fixture::new().await;
    let _nodes = spawn(&fixture, &NodeSpec { slots: 2, limit: Some(5), ..fixture.node() }, 4).await;
    add_held(&fixture, "acme", 12).await;

    fixture.journal.wait_for(5, Event::Started).await;
    let_a_claim_pass(&fixture).await;
    assert_eq!(running(&fixture, "acme").await, 5);
    assert_eq!(fixture.journal.peak("acme"), 5);
}

#[tokio::test]
async fn eight_workers_that_start_together_run_one_job_once() {
    let fixture = Fixture::new().await;
    let ids = add_held(&fixture, "acme", 1).await;

    // Their first claims line up behind the queue's lock.
    let mut connection = fixture.connection().await;
    let transaction = hold_queue(&fixture, &mut connection).await;
    let mut nodes = spawn(&fixture, &fixture.node(), 8).await;
    fixture.queue_lock_is_awaited().await;
    transaction.rollback().await.unwrap();

    finish(&fixture, ids[0]).await;
    for node in &mut nodes {
        node.signal(rustix::process::Signal::TERM);
    }
    for node in &mut nodes {
        node.exited().await;
    }
    assert_each_ran_once(&fixture, &ids);
    assert_eq!(fixture.job(ids[0]).await.attempt(), 1);
}

#[tokio::test]
async fn a_backlog_that_outlasts_many_leases_runs_each_job_once() {
    let fixture = Fixture::new().await;
    let spec = NodeSpec { limit: Some(1), lease: Some(Duration::from_secs(3)), ..fixture.node() };
    let _nodes = spawn(&fixture, &spec, 3).await;
    let ids = fixture.client.enqueue_many(vec![Work::of("acme", Act::Sleep(300)); 40]).await.unwrap();

    fixture.count_becomes(40, JobState::Succeeded).await;
    assert_each_ran_once(&fixture, &ids);
    assert_eq!(fixture.journal.peak("acme"), 1);
    assert_eq!(fixture.value::<i32>("select max(attempt) from evenkeel.jobs").await, 1);
}

#[tokio::test]
async fn all_kinds_of_a_queue_share_a_groups_limit() {
    let fixture = Fixture::new().await;
    let first = fixture.client.enqueue(&Other(Some("acme".into()), held())).await.unwrap();
    let _other = NodeSpec { kinds: vec!["other".into()], limit: Some(1), ..fixture.node() }.spawn();
    started(&fixture, first).await;

    let second = add(&fixture, "acme", 1).await[0];
    let _work = fixture.node().spawn();
    let_a_claim_pass(&fixture).await;
    assert_eq!(fixture.job(second).await.state(), JobState::Ready);

    finish(&fixture, first).await;
    fixture.job_becomes(second, JobState::Succeeded).await;
    assert_eq!(fixture.journal.peak("acme"), 1);
}

#[tokio::test]
async fn the_same_key_in_another_queue_is_another_group() {
    let fixture = Fixture::new().await;
    fixture.client.queue("elsewhere").set_group_concurrency(1).await.unwrap();
    let spec = NodeSpec { kinds: vec!["work".into(), "elsewhere".into()], limit: Some(1), ..fixture.node() };
    let _worker = spec.builder().start().await.unwrap();

    started(&fixture, add_held(&fixture, "acme", 1).await[0]).await;
    started(&fixture, fixture.client.enqueue(&Elsewhere(Some("acme".into()), held())).await.unwrap()).await;
    assert_eq!(running(&fixture, "acme").await, 2);
}
