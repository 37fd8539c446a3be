//! Changing jobs that wait.

use std::time::{Duration, SystemTime};

use evenkeel::{ErrorKind, JobEdit, JobId, JobState, NewJob, Outcome};
use evenkeel_tests::{Act, Fixture, Step, Work, assert_says};
use evenkeel_tests::{
    HOUR,
    scene::{add, ids, is_awaited, jobs, queue, take, unpolled},
};

pub(super) async fn sequence(fixture: &Fixture, key: &str, jobs: usize) -> Vec<JobId> {
    fixture.client.enqueue_many(vec![Step(Some("acme".into()), key.into(), Act::Nothing); jobs]).await.unwrap()
}

/// Runs a queue's jobs, and checks that they come one at a time.
pub(super) async fn one_by_one(fixture: &Fixture, queue: &str) -> Vec<JobId> {
    let mut order = Vec::new();
    while let [job] = &take(&fixture.client.queue(queue), 10).await[..] {
        job.complete().await.unwrap();
        order.push(job.id());
    }
    order
}

async fn edit(fixture: &Fixture, id: JobId, edit: JobEdit) -> bool {
    fixture.client.job(id).edit(edit).await.unwrap()
}

#[tokio::test]
async fn a_new_priority_or_time_changes_when_a_job_starts() {
    let fixture = Fixture::new().await;
    let jobs = add(&fixture, "acme", 4).await;
    assert_eq!(ids(&take(&queue(&fixture), 1).await), [jobs[0]]);
    let due = fixture.job(jobs[3]).await.run_at();
    assert!(edit(&fixture, jobs[3], JobEdit::new().priority(5)).await);
    assert!(edit(&fixture, jobs[1], JobEdit::new().delay(HOUR)).await);
    assert!(!edit(&fixture, jobs[0], JobEdit::new().priority(5)).await);
    assert!(!edit(&fixture, 999.into(), JobEdit::new().priority(5)).await);

    assert_eq!(fixture.job(jobs[3]).await.run_at(), due);
    assert_eq!(ids(&take(&queue(&fixture), 1).await), [jobs[3]]);
    assert_eq!(ids(&take(&queue(&fixture), 9).await), [jobs[2]]);
    assert!(edit(&fixture, jobs[1], JobEdit::new().run_at(SystemTime::UNIX_EPOCH)).await);
    assert_eq!(ids(&take(&queue(&fixture), 9).await), [jobs[1]]);
}

#[tokio::test]
async fn a_worker_that_does_not_poll_hears_of_an_earlier_time() {
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).delay(HOUR).await.unwrap();
    let _worker = unpolled(&fixture).builder().start().await.unwrap();
    assert!(edit(&fixture, id, JobEdit::new().delay(Duration::from_millis(50))).await);
    fixture.job_becomes(id, JobState::Succeeded).await;
}

#[tokio::test]
async fn a_payload_of_any_size_replaces_another_and_the_keys_stay() {
    let fixture = Fixture::new().await;
    let job = || NewJob::new(&Work::of("acme", Act::Nothing)).unique_key("once").sequence("s");
    let id = fixture.client.enqueue_many([job()]).await.unwrap()[0];
    for gate in ["x".repeat(50_000), "y".repeat(9000), "z".to_owned()] {
        assert!(edit(&fixture, id, JobEdit::new().payload(&Work::of("birch", Act::Await(gate.clone())))).await);
        assert!(matches!(fixture.job(id).await.payload().unwrap(), Work(_, Act::Await(stored)) if stored == gate));
    }
    assert_eq!(fixture.value::<i64>("select count(*) from evenkeel._payload").await, 0);
    let stored = fixture.job(id).await;
    assert_eq!((stored.group(), stored.sequence(), stored.unique_key()), (Some("acme"), Some("s"), Some("once")));
    assert_eq!(fixture.client.enqueue_many([job()]).await.unwrap(), [id]);
}

#[tokio::test]
async fn a_job_keeps_its_place_in_its_sequence() {
    let fixture = Fixture::new().await;
    let jobs = sequence(&fixture, "s", 3).await;
    assert!(edit(&fixture, jobs[2], JobEdit::new().priority(9)).await);
    assert!(edit(&fixture, jobs[0], JobEdit::new().delay(HOUR)).await);
    assert!(take(&queue(&fixture), 9).await.is_empty());
    assert!(edit(&fixture, jobs[0], JobEdit::new().delay(Duration::ZERO).priority(-1)).await);
    assert_eq!(one_by_one(&fixture, "main").await, jobs);
}

#[tokio::test]
async fn a_sequence_changes_queue_whole_or_not_at_all() {
    let fixture = Fixture::new().await;
    let jobs = sequence(&fixture, "s", 3).await;
    let first = take(&queue(&fixture), 1).await.remove(0);
    let to_slow = || JobEdit::new().queue("slow");
    assert_says(fixture.client.job(jobs[1]).edit(to_slow()).await.unwrap_err(), "its sequence changes queue whole");
    let tried = fixture.client.jobs().group("acme").edit(to_slow()).patience(Duration::ZERO).await.unwrap();
    assert_eq!((tried.jobs(), tried.skipped()), (0, 2));

    first.finish(Outcome::retry_after(Duration::ZERO, "down")).await.unwrap();
    let mut connection = fixture.connection().await;
    let open = connection.transaction().await.unwrap();
    fixture.client.job(jobs[2]).edit(JobEdit::new().priority(1)).on(&open).await.unwrap();
    assert_says(fixture.client.job(jobs[1]).edit(to_slow()).await.unwrap_err(), "running or locked");
    open.rollback().await.unwrap();

    assert!(edit(&fixture, jobs[1], to_slow()).await);
    assert!(take(&queue(&fixture), 9).await.is_empty());
    assert_eq!(one_by_one(&fixture, "slow").await, jobs);
}

#[tokio::test]
async fn a_sequence_stays_if_its_first_job_starts_just_before_the_move_locks_it() {
    let fixture = Fixture::new().await;
    let second = sequence(&fixture, "s", 2).await[1];
    let mut connection = fixture.connection().await;
    let open = connection.transaction().await.unwrap();
    // This lets the move see that no job runs, and stops it at its first lock.
    open.batch_execute(&fixture.sql("lock evenkeel._scheduled in exclusive mode")).await.unwrap();
    let start = async {
        is_awaited(&fixture, &open).await;
        jobs(queue(&fixture).fetch(1).on(&open).await.unwrap());
        open.commit().await.unwrap();
    };
    let (moved, ()) =
        tokio::join!(async { fixture.client.job(second).edit(JobEdit::new().queue("slow")).await }, start);
    assert_says(moved.unwrap_err(), "running or locked");
}

#[tokio::test]
async fn a_sequence_takes_no_job_to_a_queue_that_does_not_serve_it() {
    let fixture = Fixture::new().await;
    fixture.node().builder().start().await.unwrap().shutdown().await.unwrap();
    let step = sequence(&fixture, "s", 1).await[0];
    fixture.client.enqueue(&Work::of("acme", Act::Nothing)).sequence("s").await.unwrap();
    let refused = fixture.client.job(step).edit(JobEdit::new().queue("slow")).await.unwrap_err();
    assert_says(refused, r#"no worker has declared its kind "work" in the queue "slow""#);
}

#[tokio::test]
async fn a_filter_edits_every_waiting_match_over_several_batches() {
    let fixture = Fixture::new().await;
    add(&fixture, "acme", 1500).await;
    sequence(&fixture, "s", 700).await;
    add(&fixture, "birch", 2).await;
    let acme = fixture.client.jobs().queue("main").group("acme");
    assert_eq!(acme.edit(JobEdit::new().priority(3)).await.unwrap().jobs(), 2200);
    assert_eq!(acme.edit(JobEdit::new().queue("slow")).await.unwrap().jobs(), 2200);
    let moved = "select count(*) from evenkeel.jobs where queue = 'slow' and priority = 3 and state = 'ready'";
    assert_eq!((fixture.value::<i64>(moved).await, take(&queue(&fixture), 9).await.len()), (2200, 2));
}

#[tokio::test]
async fn a_suspended_job_takes_all_but_a_time() {
    let fixture = Fixture::new().await;
    let first = add(&fixture, "acme", 1).await[0];
    let second = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).after([first]).await.unwrap();
    assert_says(fixture.client.job(second).edit(JobEdit::new().delay(HOUR)).await.unwrap_err(), "it is suspended");
    assert!(edit(&fixture, second, JobEdit::new().queue("slow").priority(2)).await);
    assert_eq!(fixture.job(second).await.state(), JobState::Suspended);
    assert_eq!((one_by_one(&fixture, "main").await, one_by_one(&fixture, "slow").await), (vec![first], vec![second]));
}

#[tokio::test]
async fn sql_edits_too_and_bad_edits_are_refused() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, "acme", 1).await[0];
    let sql = format!(
        r#"select evenkeel.edit({id}, priority => 7, run_at => now() + interval '1 day', payload => '{{"a": null}}')"#
    );
    assert!(fixture.value::<bool>(&sql).await);
    let job = fixture.job(id).await;
    assert_eq!(
        (job.priority(), job.state(), job.payload().unwrap()),
        (7, JobState::Scheduled, serde_json::json!({ "a": null }))
    );

    for (edit, cause) in [
        (JobEdit::new(), "the edit is empty"),
        (JobEdit::new().payload_json("{"), "JSON"),
        (JobEdit::new().queue("").priority(1), "queue"),
    ] {
        let error = fixture.client.job(id).edit(edit).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{error}");
    }
    let mixed = fixture.client.jobs().all().edit(JobEdit::new().queue("slow").priority(1));
    assert_says(mixed.await.unwrap_err(), "an edit of its own");
}
