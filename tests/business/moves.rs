//! Moving kinds to another queue, and removing queues.

use std::time::Duration;

use evenkeel::{JobId, JobState, NewJob, Outcome, Queue, Schedule, Timing, observe::Reason};
use evenkeel_tests::{Act, Fixture, Other, QUEUE, Step, Work, assert_says, eventually};
use evenkeel_tests::{
    HOUR,
    scene::{add, assert_empty, ids, is_awaited, queue, take},
};

use super::edits::{one_by_one, sequence};

async fn queues(fixture: &Fixture) -> Vec<String> {
    fixture.client.queues().await.unwrap().items().iter().map(|queue| queue.name().to_owned()).collect()
}

/// As the code does that has the kind in its new queue.
async fn step_in_new_queue(fixture: &Fixture) -> JobId {
    let job = NewJob::from_json("step", "new", "{}").group("acme").sequence("s");
    fixture.client.enqueue_many([job]).await.unwrap()[0]
}

async fn comes_next(fixture: &Fixture, id: JobId) {
    eventually("the job is fetched from the new queue", async || {
        let jobs = take(&fixture.client.queue("new"), 9).await;
        for job in &jobs {
            assert_eq!(job.id(), id);
            job.complete().await.unwrap();
        }
        !jobs.is_empty()
    })
    .await;
}

#[tokio::test]
async fn a_kind_takes_its_jobs_its_schedules_and_later_enqueues_along() {
    let fixture = Fixture::new().await;
    let (client, job) = (&fixture.client, Work::of("acme", Act::Nothing));
    let first = add(&fixture, "acme", 1200).await[0];
    client.enqueue_many((0..1200).map(|_| NewJob::new(&job).delay(HOUR))).await.unwrap();
    client.enqueue(&job).after([first]).await.unwrap();
    client.enqueue(&Other(None, Act::Nothing)).delay(HOUR).await.unwrap();
    client.set_schedule(Schedule::new("hourly", Timing::every(HOUR).unwrap(), job.clone())).await.unwrap();

    queue(&fixture).move_kinds(["work"], "new").await.unwrap();
    client.enqueue(&job).await.unwrap();
    let places = "select string_agg(concat_ws(' ', kind, queue, jobs), ', ' order by kind) from (
        select kind, queue, count(*) as jobs from evenkeel.jobs group by 1, 2) j";
    assert_eq!(fixture.value::<String>(places).await, "other main 1, work new 2402");
    assert_eq!(fixture.value::<String>("select queue from evenkeel.schedules").await, "new");

    client.queue("new").move_kinds(["work"], "newer").await.unwrap();
    assert_eq!(fixture.job(client.enqueue(&job).await.unwrap()).await.queue(), "newer");
    client.queue("newer").move_kinds(["work"], QUEUE).await.unwrap();
    client.enqueue(&job).await.unwrap();
    assert_eq!(fixture.value::<String>(places).await, "other main 1, work main 2404");
    client.queue("new").move_kinds(["work"], "new").await.unwrap();
    assert_eq!(fixture.value::<String>("select from_queue from evenkeel.kind_moves").await, "newer");
}

#[tokio::test]
async fn a_sequence_waits_in_the_new_queue_for_its_job_that_runs_in_the_old() {
    let fixture = Fixture::new().await;
    let jobs = sequence(&fixture, "s", 2).await;
    let running = take(&queue(&fixture), 1).await.remove(0);
    queue(&fixture).move_kinds(["step"], "new").await.unwrap();
    let third = step_in_new_queue(&fixture).await;
    assert!(take(&fixture.client.queue("new"), 9).await.is_empty());
    let why = fixture.client.job(jobs[1]).explain().await.unwrap().unwrap();
    assert!(
        why.reasons().iter().any(|reason| matches!(reason, Reason::Behind { job, .. } if *job == jobs[0])),
        "{why}"
    );

    // It comes back in the old queue, where it must not start again.
    running.finish(Outcome::retry_after(Duration::ZERO, "down")).await.unwrap();
    assert!(take(&queue(&fixture), 9).await.is_empty());
    for id in [jobs[0], jobs[1], third] {
        comes_next(&fixture, id).await;
    }
}

#[tokio::test]
async fn a_job_whose_enqueue_commits_after_the_move_keeps_its_sequence_in_order() {
    let fixture = Fixture::new().await;
    let first = sequence(&fixture, "s", 1).await[0];
    let mut connection = fixture.connection().await;
    let open = connection.transaction().await.unwrap();
    let late = fixture.client.enqueue(&Step(Some("acme".into()), "s".into(), Act::Nothing)).on(&open).await.unwrap();
    queue(&fixture).move_kinds(["step"], "new").await.unwrap();
    let running = take(&fixture.client.queue("new"), 9).await;
    assert_eq!(ids(&running), [first]);
    open.commit().await.unwrap();
    let last = step_in_new_queue(&fixture).await;

    running[0].complete().await.unwrap();
    assert!(take(&fixture.client.queue("new"), 9).await.is_empty());
    fixture.purge().await;
    comes_next(&fixture, late).await;
    comes_next(&fixture, last).await;
}

#[tokio::test]
async fn two_opposite_moves_at_once_make_no_circle() {
    let fixture = Fixture::new().await;
    sequence(&fixture, "s", 1).await;
    step_in_new_queue(&fixture).await;
    let mut connection = fixture.connection().await;
    let open = connection.transaction().await.unwrap();
    open.batch_execute(&fixture.sql("select evenkeel.move_kinds('{step}', 'main', 'new')")).await.unwrap();
    let mut back = std::pin::pin!(fixture.execute("select evenkeel.move_kinds('{step}', 'new', 'main')"));
    tokio::select! {
        () = &mut back => panic!("the second move did not wait for the first"),
        () = is_awaited(&fixture, &open) => open.commit().await.unwrap(),
    }
    back.await;
    let moves = "select string_agg(from_queue || ' to ' || to_queue, ', ') from evenkeel.kind_moves";
    assert_eq!(fixture.value::<String>(moves).await, "new to main");
}

#[tokio::test]
async fn upkeep_finishes_a_move_from_sql() {
    let fixture = Fixture::new().await;
    let jobs = sequence(&fixture, "s", 3).await;
    let later = fixture.client.enqueue(&Step(None, "t".into(), Act::Nothing)).delay(HOUR).await.unwrap();
    fixture.execute("select evenkeel.move_kinds('{step}', 'main', 'new')").await;
    while fixture.value("select has_more from evenkeel.purge()").await {}
    assert_eq!((one_by_one(&fixture, "new").await, fixture.job(later).await.queue()), (jobs, "new"));
}

#[tokio::test]
async fn a_mistyped_kind_and_one_that_would_split_a_sequence_are_refused() {
    let fixture = Fixture::new().await;
    let mut jobs = sequence(&fixture, "s", 1).await;
    jobs.push(fixture.client.enqueue(&Work::of("acme", Act::Nothing)).sequence("s").await.unwrap());
    jobs.extend(sequence(&fixture, "s", 1).await);
    let main = queue(&fixture);
    assert_says(main.move_kinds(["setp"], "new").await.unwrap_err(), r#"has never been known to have the kind "setp""#);
    assert_says(
        main.move_kinds(["step"], "new").await.unwrap_err(),
        r#"the sequence "s" also has jobs of the kind "work""#,
    );
    main.move_kinds(["step", "work"], "new").await.unwrap();
    assert_eq!(one_by_one(&fixture, "new").await, jobs);
}

#[tokio::test]
async fn only_a_queue_that_nothing_uses_is_removed_and_it_can_be_used_again() {
    let fixture = Fixture::new().await;
    let (main, id) = (queue(&fixture), add(&fixture, "acme", 1).await[0]);
    let worker = fixture.node().builder().queue(Queue::new(QUEUE).group_concurrency(1)).start().await.unwrap();
    fixture.job_becomes(id, JobState::Succeeded).await;
    main.pause().await.unwrap();
    assert_says(main.remove().await.unwrap_err(), "the live worker");
    worker.shutdown().await.unwrap();
    assert_says(main.remove().await.unwrap_err(), &format!("such as job {id}, which is succeeded"));
    fixture.client.job(id).delete().await.unwrap();

    assert_eq!((main.remove().await.unwrap(), main.remove().await.unwrap()), (true, false));
    assert!(queues(&fixture).await.is_empty() && main.get().await.unwrap().is_none());
    add(&fixture, "acme", 2).await;
    assert_eq!((take(&main, 9).await.len(), queues(&fixture).await), (2, vec![QUEUE.to_owned()]));
}

#[tokio::test]
async fn a_mistyped_fetch_creates_no_queue() {
    let fixture = Fixture::new().await;
    assert_empty(fixture.client.queue("mian").fetch(1).await.unwrap());
    assert_eq!(fixture.value::<String>("select status from evenkeel.fetch('mian')").await, "empty");
    assert!(queues(&fixture).await.is_empty());
}
