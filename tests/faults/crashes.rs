//! Workers that freeze or die, and handlers that panic or take their process with them.

use std::time::Duration;

use evenkeel::{Cancellation, JobState};
use evenkeel_tests::{Act, Event, Fixture, Journal, NodeSpec, Work, eventually};
use rustix::process::Signal;
use tempfile::TempDir;

use crate::faults::kit::*;

#[tokio::test]
async fn the_result_of_a_worker_that_thaws_after_a_rescue_is_refused_and_frees_no_slot() {
    let fixture = Fixture::new().await;
    let mut frozen = strict(&fixture).spawn();
    // It never yields, so nothing can stop it from coming to a result.
    let id = start(&fixture, "acme", Act::Hog("done".into())).await;
    let next = enqueue(&fixture, "acme", Act::Nothing).await;
    frozen.signal(Signal::STOP);

    // With gates of its own, the second run outlasts the first.
    let directory = TempDir::new().unwrap();
    let rescuers_journal = Journal(directory.path().to_owned());
    let _rescuer = NodeSpec { journal: rescuers_journal.clone(), ..steady(&fixture) }.spawn();
    let restart = rescuers_journal.wait_for(1, Event::Started).await.remove(0);
    assert_eq!((restart.id, restart.attempt), (id, 1));

    fixture.journal.open("done");
    frozen.signal(Signal::CONT);
    assert!(recorded(&fixture, id, 1, Event::Ended).await.claim < restart.claim);
    fixture.workers_become(2).await;
    // A clean exit means that it has reported all that it had.
    frozen.signal(Signal::TERM);
    assert!(frozen.exited().await.success());

    assert_eq!(fixture.job(id).await.state(), JobState::Running);
    assert_eq!(fixture.job(next).await.state(), JobState::Ready);
    rescuers_journal.open("done");
    assert_eq!(fixture.job_becomes(id, JobState::Succeeded).await.attempt(), 1);
    succeeds_at_first_attempt(&fixture, next).await;
}

#[tokio::test]
async fn a_worker_restarted_under_its_old_name_does_not_keep_its_old_jobs_alive() {
    let fixture = Fixture::new().await;
    let spec = NodeSpec { name: Some("web-1".into()), ..strict(&fixture) };
    let mut killed = spec.spawn();
    let lost = start(&fixture, "acme", until("done")).await;
    let unwanted = start(&fixture, "globex", until("never")).await;
    let next = enqueue(&fixture, "globex", Act::Nothing).await;
    killed.kill().await;
    assert_eq!(fixture.client.job(unwanted).cancel().await.unwrap(), Cancellation::Stopping);

    fixture.journal.open("done");
    let _restarted = spec.spawn();
    let job = fixture.job_becomes(lost, JobState::Succeeded).await;
    assert_eq!((job.attempt(), job.failures().len()), (1, 1));
    assert!(job.failures()[0].error().contains("web-1"), "{job:?}");

    succeeds_at_first_attempt(&fixture, next).await;
    assert_eq!(fixture.job(unwanted).await.state(), JobState::Cancelled);
    assert_eq!(records(&fixture, unwanted, Event::Started).len(), 1);
}

#[tokio::test]
async fn a_first_rescue_is_ready_at_once_and_a_second_backs_off() {
    let fixture = Fixture::new().await;
    // It serves another kind, so a rescued job stays as the rescue left it. It does not poll, either.
    let rescuer = NodeSpec { kinds: vec!["other".into()], poll_interval: Some(HOUR), ..steady(&fixture) };
    let id = enqueue(&fixture, "acme", until("never")).await;

    let mut waits = Vec::new();
    for rescues in 1..=2 {
        let mut node = strict(&fixture).spawn();
        recorded(&fixture, id, rescues, Event::Started).await;
        node.kill().await;
        let rescuer = rescuer.builder().start().await.unwrap();
        eventually("the rescue", async || fixture.job(id).await.failures().len() == rescues).await;
        rescuer.shutdown().await.unwrap();
        let job = fixture.job(id).await;
        waits.push(job.run_at().duration_since(job.failures().last().unwrap().failed_at()).unwrap_or_default());
    }
    assert_eq!(waits[0], Duration::ZERO);
    assert!(waits[1] >= Duration::from_millis(500), "{waits:?}");
}

#[tokio::test]
async fn claim_tokens_rise_through_hand_backs_failures_retries_and_workers() {
    let fixture = Fixture::new().await;
    let worker = steady(&fixture).builder().start().await.unwrap();
    let interrupted = start(&fixture, "acme", until("done")).await;
    worker.shutdown_now().await.unwrap();

    let _nodes = [steady(&fixture).spawn(), steady(&fixture).spawn()];
    fixture.journal.open("done");
    fixture.job_becomes(interrupted, JobState::Succeeded).await;
    let failing = fixture.client.enqueue(&Work::of("acme", Act::Fail)).max_attempts(3).await.unwrap();
    fixture.job_becomes(failing, JobState::Dead).await;
    assert!(fixture.client.job(failing).retry().await.unwrap());
    fixture.job_becomes(failing, JobState::Dead).await;

    let tokens: Vec<_> = fixture.journal.all(Event::Started).iter().map(|start| start.claim).collect();
    assert_eq!(tokens.len(), 8);
    assert!(tokens.is_sorted_by(|earlier, later| earlier < later), "{tokens:?}");
}

#[tokio::test]
async fn a_panic_is_one_failed_attempt_and_harms_no_neighbour() {
    let fixture = Fixture::new().await;
    let _worker = NodeSpec { slots: 2, ..steady(&fixture) }.builder().start().await.unwrap();
    let neighbour = start(&fixture, "globex", until("done")).await;
    let id = fixture.client.enqueue(&Work::of("acme", Act::Panic)).max_attempts(2).await.unwrap();

    let job = fixture.job_becomes(id, JobState::Dead).await;
    let failures: Vec<_> =
        job.failures().iter().map(|it| (it.attempt(), it.error().contains("told to panic"))).collect();
    assert_eq!(failures, [(1, true), (2, true)]);
    let next = enqueue(&fixture, "acme", Act::Nothing).await;
    succeeds_in_one_run(&fixture, next).await;
    fixture.journal.open("done");
    succeeds_in_one_run(&fixture, neighbour).await;
}
