//! Looking up and changing one job.

use std::time::Duration;

use evenkeel::{Cancellation, Deletion, JobState, Outcome};
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, Work};

use crate::manage::common::*;

#[tokio::test]
async fn a_running_job_names_its_worker_and_a_waiting_one_its_declared_attempts() {
    let fixture = Fixture::new().await;
    let waiting = add_scheduled(&fixture, "acme", 1).await[0];
    let own = fixture.client.enqueue(&Work(None, Act::Nothing)).delay(HOUR).max_attempts(3).await.unwrap();
    assert_eq!(fixture.job(waiting).await.max_attempts(), None);
    assert_eq!(fixture.job(own).await.max_attempts(), Some(3));

    let _worker = NodeSpec { name: Some("north".into()), ..fixture.node() }.spawn();
    let running = fixture.job(start(&fixture, "acme", Act::Await("never".into())).await).await;
    assert_eq!((running.worker(), running.max_attempts(), running.is_stopping()), (Some("north"), Some(20), false));
    let waiting = fixture.job(waiting).await;
    assert_eq!((waiting.worker(), waiting.max_attempts()), (None, Some(20)));
}

#[tokio::test]
async fn a_job_is_shown_with_dates_and_json_and_without_what_it_lacks() {
    let fixture = Fixture::new().await;
    let id = add_dead(&fixture, "acme").await;
    fixture.execute("update evenkeel._finished set created_at = '2031-02-03 04:05:06+00'").await;
    let shown = format!("{:?}", fixture.job(id).await);
    for part in ["created_at: 2031-02-03T04:05:06Z", r#"payload: ["acme","Nothing"]"#, "progress: 1", "Out of paper"] {
        assert!(shown.contains(part), "{shown}");
    }
    assert!(!shown.contains("None"), "{shown}");
}

#[tokio::test]
async fn each_change_applies_to_its_states_and_leaves_the_others() {
    let fixture = Fixture::new().await;
    let mut ids = add_one_of_each(&fixture, "acme").await.to_vec();
    let running = ids[2];
    ids.insert(1, fixture.client.enqueue(&Work::of("acme", Act::Nothing)).after([running]).await.unwrap());
    for (&id, &was) in ids.iter().zip(JobState::ALL) {
        let job = fixture.client.job(id);
        assert_eq!(state(&fixture, id).await, Some(was));
        assert_eq!(job.run_now().await.unwrap(), was == JobState::Scheduled);
        assert_eq!(job.retry().await.unwrap(), matches!(was, JobState::Dead | JobState::Cancelled));
        let (cancellation, deletion) = match was {
            JobState::Running => (Cancellation::Stopping, Deletion::Stopping),
            JobState::Succeeded => (Cancellation::AlreadyFinished, Deletion::Deleted),
            _ => (Cancellation::Cancelled, Deletion::Deleted),
        };
        assert_eq!((job.cancel().await.unwrap(), job.delete().await.unwrap()), (cancellation, deletion));
    }

    let gone = fixture.client.job(ids[0]);
    assert_eq!(gone.delete().await.unwrap(), Deletion::NotFound);
    assert!(!gone.run_now().await.unwrap() && !gone.retry().await.unwrap());
    assert_eq!(listed(&fixture.client.jobs()).await, [running]);
    assert_eq!(orphans(&fixture).await, 0);
}

#[tokio::test]
async fn a_job_that_is_run_now_starts_without_a_poll() {
    let fixture = Fixture::new().await;
    let ids = add_scheduled(&fixture, "acme", 2).await;
    let _worker = unpolled(&fixture).spawn();
    let_first_polls_pass(&fixture).await;

    assert!(fixture.client.job(ids[0]).run_now().await.unwrap());
    fixture.job_becomes(ids[0], JobState::Succeeded).await;
    assert_eq!(state(&fixture, ids[1]).await, Some(JobState::Scheduled));
}

#[tokio::test]
async fn a_change_in_a_transaction_commits_or_rolls_back_with_it() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, "acme", 1).await[0];
    let mut connection = fixture.connection().await;

    let undone = connection.transaction().await.unwrap();
    assert_eq!(fixture.client.job(id).delete().on(&undone).await.unwrap(), Deletion::Deleted);
    undone.rollback().await.unwrap();
    assert_eq!(state(&fixture, id).await, Some(JobState::Ready));

    let kept = connection.transaction().await.unwrap();
    fixture.client.job(id).cancel().on(&kept).await.unwrap();
    kept.commit().await.unwrap();
    assert_eq!(state(&fixture, id).await, Some(JobState::Cancelled));
}

#[tokio::test]
async fn a_deleted_job_keeps_its_slot_until_its_blocking_work_has_stopped() {
    let fixture = Fixture::new().await;
    let _worker = NodeSpec { limit: Some(1), ..unpolled(&fixture) }.spawn();
    let id = start(&fixture, "acme", Act::Block("stop".into())).await;
    let next = add(&fixture, "acme", 1).await[0];

    assert_eq!(fixture.client.job(id).delete().await.unwrap(), Deletion::Stopping);
    let_first_polls_pass(&fixture).await;
    assert!(fixture.job(id).await.is_stopping());
    assert_eq!(state(&fixture, next).await, Some(JobState::Ready));

    fixture.journal.open("stop");
    fixture.job_becomes(next, JobState::Succeeded).await;
    assert_eq!((state(&fixture, id).await, fixture.journal.peak("acme")), (None, 1));
}

#[tokio::test]
async fn deleting_a_running_job_stops_its_handler() {
    let fixture = Fixture::new().await;
    let _worker = unpolled(&fixture).spawn();
    let id = start(&fixture, "acme", Act::Await("never".into())).await;
    fixture.client.job(id).delete().await.unwrap();
    becomes_gone(&fixture, id).await;
    assert_eq!(fixture.journal.all(Event::Dropped).len(), 1);
}

#[tokio::test]
async fn a_job_that_is_deleted_while_it_runs_is_gone_however_it_ends() {
    let fixture = Fixture::new().await;
    for outcome in [Outcome::output(&1), Outcome::fail("no"), Outcome::give_up("no"), Outcome::snooze(Duration::ZERO)] {
        let job = add_fetched(&fixture, "acme").await;
        job.set_progress(&1).await.unwrap();
        fixture.client.job(job.id()).delete().await.unwrap();
        job.finish(outcome).await.unwrap();
        assert_eq!((state(&fixture, job.id()).await, orphans(&fixture).await), (None, 0));
    }
}

#[tokio::test]
async fn deleting_the_job_of_a_killed_worker_frees_its_slot() {
    let fixture = Fixture::new().await;
    let spec = NodeSpec { limit: Some(1), name: Some("north".into()), lease: Some(HOUR), ..fixture.node() };
    let mut killed = spec.spawn();
    let id = start(&fixture, "acme", Act::Await("never".into())).await;
    killed.kill().await;
    let next = add(&fixture, "acme", 1).await[0];
    assert_eq!(fixture.client.job(id).delete().await.unwrap(), Deletion::Stopping);

    fixture.execute("update evenkeel._worker set expires_at = now()").await;
    let _restarted = NodeSpec { lease: Some(Duration::from_secs(6)), ..spec }.spawn();
    fixture.job_becomes(next, JobState::Succeeded).await;
    assert_eq!((state(&fixture, id).await, orphans(&fixture).await), (None, 0));
    assert_eq!(fixture.journal.all(Event::Started).iter().filter(|record| record.id == id).count(), 1);
}

#[tokio::test]
async fn a_purge_takes_failures_and_progress_with_the_job() {
    let fixture = Fixture::new().await;
    add_dead(&fixture, "acme").await;
    fixture.execute("update evenkeel._finished set finished_at = now() - interval '31 days'").await;
    let recent = add_dead(&fixture, "acme").await;

    assert_eq!(fixture.value::<i32>("select jobs from evenkeel.purge()").await, 1);
    assert_eq!((listed(&fixture.client.jobs()).await, orphans(&fixture).await), (vec![recent], 0));
}
