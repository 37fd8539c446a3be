//! What ends a lease early, and what must not.

use std::{
    fs::{self, File},
    path::PathBuf,
    time::SystemTime,
};

use evenkeel::{JobId, JobState, Rescue, Worker};
use evenkeel_testing::faults::Link;
use evenkeel_tests::{Act, Event, Fixture, Node, NodeSpec, eventually};
use rustix::process::Signal;

use crate::faults::kit::*;

/// No test outlasts its lease, so only a proof can explain a rescue.
fn lasting(fixture: &Fixture) -> NodeSpec {
    NodeSpec { lease: Some(HOUR), name: Some("host-1".into()), ..steady(fixture) }
}

/// A worker in a process of its own, and the job that it runs.
async fn busy(fixture: &Fixture, spec: NodeSpec) -> (Node, JobId) {
    let node = spec.spawn();
    (node, start(fixture, "acme", until("never").once()).await)
}

fn lock_files(fixture: &Fixture) -> Vec<PathBuf> {
    let files = fs::read_dir(&fixture.journal.0).unwrap().map(|entry| entry.unwrap());
    files
        .filter(|file| file.file_name().to_string_lossy().starts_with("evenkeel-worker-"))
        .map(|file| file.path())
        .collect()
}

/// Starts a neighbour, and sees that it rescues a worker that has really died, but not this job's.
async fn assert_is_no_proof(fixture: &Fixture, id: JobId, neighbour: NodeSpec) {
    let _neighbour = neighbour.clone().builder().start().await.unwrap();
    let workers: i64 = fixture.value("select count(*) from evenkeel._worker").await;
    let mut witness = neighbour.spawn();
    fixture.workers_become(workers + 1).await;
    witness.kill().await;
    fixture.workers_become(workers).await;
    a_round_passes(fixture).await;
    let job = fixture.job(id).await;
    assert_eq!((job.state(), job.failures().len()), (JobState::Running, 0));
}

#[tokio::test]
async fn a_neighbour_rescues_a_killed_worker_on_the_default_settings() {
    let fixture = Fixture::new().await;
    let spec = NodeSpec { lock_directory: None, poll_interval: Some(HOUR), ..lasting(&fixture) };
    let (mut node, id) = busy(&fixture, spec.clone()).await;
    let _neighbour = spec.builder().start().await.unwrap();
    node.kill().await;
    assert_eq!(fixture.job_becomes(id, JobState::Succeeded).await.attempt(), 1);
}

#[tokio::test]
async fn a_killed_workers_restart_rescues_it_in_every_installation() {
    let (fixture, other) = (Fixture::new().await, Fixture::new().await);
    let (mut node, id) = busy(&fixture, lasting(&fixture)).await;
    node.kill().await;
    // Another installation's worker comes first, and must leave the proof where it is.
    let elsewhere = NodeSpec { lock_directory: Some(fixture.journal.0.clone()), ..lasting(&other) };
    let _elsewhere = elsewhere.builder().start().await.unwrap();
    let _restart = lasting(&fixture).spawn();
    fixture.job_becomes(id, JobState::Succeeded).await;
}

#[tokio::test]
async fn closed_connections_are_no_proof() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let (_node, id) = busy(&fixture, through(&link, lasting(&fixture))).await;
    link.silence();
    link.sever();
    assert_is_no_proof(&fixture, id, lasting(&fixture)).await;
}

#[tokio::test]
async fn a_frozen_process_is_no_proof() {
    let fixture = Fixture::new().await;
    let (node, id) = busy(&fixture, lasting(&fixture)).await;
    node.signal(Signal::STOP);
    assert_is_no_proof(&fixture, id, lasting(&fixture)).await;
}

#[tokio::test]
async fn a_deleted_lock_file_is_no_proof() {
    let fixture = Fixture::new().await;
    let (_node, id) = busy(&fixture, lasting(&fixture)).await;
    fs::remove_file(&lock_files(&fixture)[0]).unwrap();
    assert_is_no_proof(&fixture, id, lasting(&fixture)).await;
}

#[tokio::test]
async fn another_file_under_its_name_is_no_proof() {
    let fixture = Fixture::new().await;
    let (_node, id) = busy(&fixture, lasting(&fixture)).await;
    let path = lock_files(&fixture).remove(0);
    fs::remove_file(&path).unwrap();
    File::create(&path).unwrap();
    assert_is_no_proof(&fixture, id, lasting(&fixture)).await;
}

#[tokio::test]
async fn an_equal_name_in_another_container_is_no_proof() {
    let (fixture, container) = (Fixture::new().await, tempfile::tempdir().unwrap());
    let (_node, id) = busy(&fixture, lasting(&fixture)).await;
    let path = lock_files(&fixture).remove(0);
    fs::copy(&path, container.path().join(path.file_name().unwrap())).unwrap();
    assert_is_no_proof(&fixture, id, NodeSpec { lock_directory: Some(container.path().into()), ..lasting(&fixture) })
        .await;
}

#[tokio::test]
async fn an_unlocked_file_is_no_proof_for_another_host() {
    let fixture = Fixture::new().await;
    let (mut node, id) = busy(&fixture, lasting(&fixture)).await;
    fixture.execute(r#"update evenkeel._worker set lock_file = lock_file || '{"boot": "another"}'"#).await;
    node.kill().await;
    assert_is_no_proof(&fixture, id, lasting(&fixture)).await;
}

#[tokio::test]
async fn blocking_work_keeps_the_file_locked_after_its_runtime_is_gone() {
    let fixture = Fixture::new().await;
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let worker: Worker = runtime.spawn(lasting(&fixture).builder().start()).await.unwrap().unwrap();
    let id = start(&fixture, "acme", Act::Block("end".into())).await;
    runtime.shutdown_background();
    drop(worker);
    assert_is_no_proof(&fixture, id, lasting(&fixture)).await;
    fixture.journal.open("end");
    recorded(&fixture, id, 1, Event::Ended).await;
}

#[tokio::test]
async fn without_a_place_for_the_file_the_lease_decides() {
    let fixture = Fixture::new().await;
    let spec = NodeSpec { lock_directory: Some(fixture.journal.0.join("missing")), ..roomy(&fixture) };
    let (mut node, id) = busy(&fixture, spec.clone()).await;
    node.kill().await;
    let lease_end: SystemTime = fixture.value("select expires_at from evenkeel._worker").await;
    let _restart = spec.spawn();
    assert!(fixture.job_becomes(id, JobState::Succeeded).await.failures()[0].failed_at() >= lease_end);
}

#[tokio::test]
async fn a_worker_removes_its_own_file_and_those_that_are_long_dead() {
    let fixture = Fixture::new().await;
    let (_live, _) = busy(&fixture, lasting(&fixture)).await;
    let live = lock_files(&fixture);
    File::create(fixture.journal.0.join("evenkeel-worker-0")).unwrap();
    for path in lock_files(&fixture) {
        File::options().write(true).open(path).unwrap().set_modified(SystemTime::now() - 3 * HOUR).unwrap();
    }
    lasting(&fixture).builder().start().await.unwrap().shutdown().await.unwrap();
    eventually("only the live worker's file is left", async || lock_files(&fixture) == live).await;
}

#[tokio::test]
async fn an_operator_ends_the_lease_of_a_dead_worker_but_not_of_one_that_renews() {
    let fixture = Fixture::new().await;
    let unprovable = NodeSpec { lock_directory: Some(fixture.journal.0.join("missing")), ..lasting(&fixture) };
    let (mut node, id) = busy(&fixture, unprovable).await;
    let worker = fixture.client.workers().await.unwrap().items()[0].id();
    let _heir = NodeSpec { poll_interval: Some(HOUR), ..lasting(&fixture) }.builder().start().await.unwrap();
    let fall_silent =
        format!("update evenkeel._worker set expires_at = expires_at - interval '20 minutes' where id = {worker}");

    // A renewal that is under way when the worker already seems overdue.
    fixture.execute(&fall_silent).await;
    let mut connection = fixture.connection().await;
    let renewal = connection.transaction().await.unwrap();
    let renew = format!("update evenkeel._worker set expires_at = clock_timestamp() + lease where id = {worker}");
    renewal.batch_execute(&fixture.sql(&renew)).await.unwrap();
    let client = fixture.client.clone();
    let rescue = tokio::spawn(async move { client.rescue_worker(worker).await });
    evenkeel_tests::scene::is_awaited(&fixture, &renewal).await;
    renewal.commit().await.unwrap();
    assert_eq!(rescue.await.unwrap().unwrap(), Rescue::Alive);

    node.kill().await;
    fixture.execute(&fall_silent).await;
    assert_eq!(fixture.value::<String>(&format!("select evenkeel.rescue_worker({worker})")).await, "rescued");
    fixture.job_becomes(id, JobState::Succeeded).await;
    let is_gone = async || fixture.client.rescue_worker(worker).await.unwrap() == Rescue::NotFound;
    eventually("the worker is gone", is_gone).await;
}
