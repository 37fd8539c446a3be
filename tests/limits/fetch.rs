//! Claiming without a worker.

use std::time::Duration;

use evenkeel::{ErrorKind, Fetched, FetchedJob, JobState, Outcome};
use evenkeel_tests::{Act, Fixture, Other, Work, eventually};
use evenkeel_tests::{
    HOUR,
    scene::{add, assert_empty, ids, jobs, queue, take},
};
use tokio_postgres::IsolationLevel;

/// Two jobs of a group that is limited to one.
async fn limited() -> (Fixture, Vec<evenkeel::JobId>) {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(1).await.unwrap();
    let added = add(&fixture, "acme", 2).await;
    (fixture, added)
}

async fn take_one(fixture: &Fixture) -> FetchedJob {
    let [job] = take(&queue(fixture), 10).await.try_into().unwrap();
    job
}

/// Fetches a job, and waits until its lease has run out by the database's clock.
async fn take_and_outstay(fixture: &Fixture) -> FetchedJob {
    let job = jobs(queue(fixture).fetch(1).lease(Duration::from_millis(50)).await.unwrap()).remove(0);
    let is_over = "select clock_timestamp() > max(started_at) + '50 ms' from evenkeel.jobs";
    eventually("the lease runs out", async || fixture.value(is_over).await).await;
    job
}

#[tokio::test]
async fn a_queue_that_nobody_has_used_is_empty() {
    let fixture = Fixture::new().await;
    add(&fixture, "acme", 1).await;
    assert_empty(fixture.client.queue("unused").fetch(1).await.unwrap());
}

#[tokio::test]
async fn completing_records_the_output_and_frees_the_slot() {
    let (fixture, added) = limited().await;
    let job = take_one(&fixture).await;
    assert_eq!((job.id(), job.kind(), job.group(), job.attempt()), (added[0], "work", Some("acme"), 1));
    assert_eq!(job.payload::<Work>().unwrap().0.as_deref(), Some("acme"));
    assert_empty(queue(&fixture).fetch(1).await.unwrap());

    job.finish(Outcome::output(&42)).await.unwrap();
    let stored = fixture.job(job.id()).await;
    assert_eq!((stored.state(), stored.output().unwrap()), (JobState::Succeeded, Some(42)));
    assert_eq!(take_one(&fixture).await.id(), added[1]);
}

#[tokio::test]
async fn failing_records_the_error_and_schedules_a_retry() {
    let (fixture, _) = limited().await;
    let job = take_one(&fixture).await;
    job.fail("out of paper").await.unwrap();

    let stored = fixture.job(job.id()).await;
    assert_eq!((stored.state(), stored.attempt()), (JobState::Scheduled, 1));
    assert_eq!(stored.failures()[0].error(), "out of paper");
    assert!(stored.run_at() > stored.failures()[0].failed_at());
}

#[tokio::test]
async fn a_job_that_waits_for_its_retry_holds_no_slot() {
    let (fixture, added) = limited().await;
    take_one(&fixture).await.finish(Outcome::retry_after(HOUR, "later")).await.unwrap();
    assert_eq!(take_one(&fixture).await.id(), added[1]);
}

#[tokio::test]
async fn failing_the_last_attempt_makes_the_job_dead() {
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).max_attempts(1).await.unwrap();
    take_one(&fixture).await.fail("out of paper").await.unwrap();
    assert_eq!(fixture.job(id).await.state(), JobState::Dead);
}

#[tokio::test]
async fn a_finished_job_cannot_be_finished_again() {
    let (fixture, _) = limited().await;
    let job = take_one(&fixture).await;
    job.complete().await.unwrap();

    assert_eq!(job.complete().await.unwrap_err().kind(), ErrorKind::StaleClaim);
    assert_eq!(job.fail("too late").await.unwrap_err().kind(), ErrorKind::StaleClaim);
    let stored = fixture.job(job.id()).await;
    assert_eq!((stored.state(), stored.failures().len()), (JobState::Succeeded, 0));
}

#[tokio::test]
async fn the_next_fetch_rescues_a_job_whose_lease_ran_out() {
    let (fixture, _) = limited().await;
    let lost = take_and_outstay(&fixture).await;

    let again = take_one(&fixture).await;
    assert_eq!((again.id(), again.attempt()), (lost.id(), 1));
    assert!(again.claim_token() > lost.claim_token());
    assert!(fixture.job(lost.id()).await.failures()[0].error().contains("lease ran out"));
}

#[tokio::test]
async fn a_stale_claim_records_nothing_and_frees_no_slot() {
    let (fixture, _) = limited().await;
    let stale = take_and_outstay(&fixture).await;
    let current = take_one(&fixture).await;

    assert_eq!(stale.complete().await.unwrap_err().kind(), ErrorKind::StaleClaim);
    assert_eq!(stale.fail("too late").await.unwrap_err().kind(), ErrorKind::StaleClaim);
    assert_empty(queue(&fixture).fetch(1).await.unwrap());
    current.complete().await.unwrap();
}

#[tokio::test]
async fn a_lease_that_runs_out_on_the_last_attempt_makes_the_job_dead_and_frees_the_slot() {
    let (fixture, added) = limited().await;
    let job = Work::of("acme", Act::Nothing);
    let doomed = fixture.client.enqueue(&job).priority(1).max_attempts(1).await.unwrap();
    take_and_outstay(&fixture).await;

    assert_eq!(take_one(&fixture).await.id(), added[0]);
    assert_eq!(fixture.job(doomed).await.state(), JobState::Dead);
}

#[tokio::test]
async fn a_worker_rescues_a_fetched_job_whose_lease_ran_out() {
    let (fixture, _) = limited().await;
    let lost = take_and_outstay(&fixture).await;
    let lease = Some(Duration::from_secs(3));
    let _node = evenkeel_tests::NodeSpec { lease, ..fixture.node() }.spawn();
    let job = fixture.job_becomes(lost.id(), JobState::Succeeded).await;
    assert_eq!((job.attempt(), job.failures().len()), (1, 1));
}

#[tokio::test]
async fn a_scheduled_job_is_fetched_once_it_is_due() {
    let fixture = Fixture::new().await;
    let job = Work::of("acme", Act::Nothing);
    fixture.client.enqueue(&job).delay(HOUR).await.unwrap();
    let soon = fixture.client.enqueue(&job).delay(Duration::from_millis(50)).await.unwrap();
    let is_due = "select clock_timestamp() > min(run_at) from evenkeel.jobs";
    eventually("the job is due", async || fixture.value(is_due).await).await;

    assert_eq!(ids(&jobs(queue(&fixture).fetch(10).await.unwrap())), [soon]);
}

#[tokio::test]
async fn a_due_job_behind_thousands_of_a_stopped_group_never_gives_empty() {
    let fixture = Fixture::new().await;
    queue(&fixture).group("stopped").set_concurrency(0).await.unwrap();
    let soon = |group| evenkeel::NewJob::new(&Work::of(group, Act::Nothing)).delay(Duration::from_millis(1));
    fixture.client.enqueue_many(vec![soon("stopped"); 2500]).await.unwrap();
    let last = fixture.client.enqueue_many([soon("acme")]).await.unwrap();
    let is_due = "select clock_timestamp() > max(run_at) from evenkeel.jobs";
    eventually("the jobs are due", async || fixture.value(is_due).await).await;

    assert_eq!(ids(&take(&queue(&fixture), 1).await), last);
}

#[tokio::test]
async fn a_rollback_undoes_the_claim_and_uses_no_attempt() {
    let (fixture, _) = limited().await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let undone = jobs(queue(&fixture).fetch(1).on(&transaction).await.unwrap()).remove(0);
    transaction.rollback().await.unwrap();

    let again = take_one(&fixture).await;
    assert_eq!((again.id(), again.attempt()), (undone.id(), 1));
    assert_eq!(undone.complete().await.unwrap_err().kind(), ErrorKind::StaleClaim);
}

#[tokio::test]
async fn a_completion_in_a_transaction_frees_the_slot_only_when_that_commits() {
    let (fixture, added) = limited().await;
    let job = take_one(&fixture).await;
    let mut connection = fixture.connection().await;

    let undone = connection.transaction().await.unwrap();
    job.complete().on(&undone).await.unwrap();
    undone.rollback().await.unwrap();
    assert_eq!(fixture.job(job.id()).await.state(), JobState::Running);

    let kept = connection.transaction().await.unwrap();
    job.complete().on(&kept).await.unwrap();
    assert!(!matches!(queue(&fixture).fetch(1).await.unwrap(), Fetched::Jobs(_)));
    kept.commit().await.unwrap();
    assert_eq!(take_one(&fixture).await.id(), added[1]);
}

#[tokio::test]
async fn fetches_in_one_transaction_count_each_other() {
    let (fixture, added) = limited().await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let first = jobs(queue(&fixture).fetch(1).on(&transaction).await.unwrap()).remove(0);
    assert_empty(queue(&fixture).fetch(1).on(&transaction).await.unwrap());

    first.complete().on(&transaction).await.unwrap();
    assert_eq!(ids(&jobs(queue(&fixture).fetch(1).on(&transaction).await.unwrap())), added[1..]);
}

#[tokio::test]
async fn a_fetch_leaves_the_settings_of_the_callers_transaction_alone() {
    let (fixture, _) = limited().await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let settings = "select string_agg(name || '=' || setting, ' ' order by name) from pg_settings
        where name like 'enable%' or name in ('lock_timeout', 'plan_cache_mode', 'jit')";
    let read = async || transaction.query_one(settings, &[]).await.unwrap().get::<_, String>(0);

    let before = read().await;
    jobs(queue(&fixture).fetch(1).on(&transaction).await.unwrap());
    assert_eq!(read().await, before);
}

#[tokio::test]
async fn a_transaction_of_another_isolation_level_is_refused() {
    let (fixture, _) = limited().await;
    let mut connection = fixture.connection().await;
    for (level, name) in
        [(IsolationLevel::RepeatableRead, "REPEATABLE READ"), (IsolationLevel::Serializable, "SERIALIZABLE")]
    {
        let transaction = connection.build_transaction().isolation_level(level).start().await.unwrap();
        let error = queue(&fixture).fetch(1).on(&transaction).await.unwrap_err().to_string();
        assert!(error.contains("READ COMMITTED") && error.contains(name), "{error}");
        transaction.commit().await.unwrap();
    }
    assert_eq!(fixture.count(JobState::Ready).await, 2);
}

#[tokio::test]
async fn a_fetch_of_some_kinds_leaves_the_others() {
    let fixture = Fixture::new().await;
    let work = add(&fixture, "acme", 2).await;
    let other = fixture.client.enqueue(&Other(Some("acme".into()), Act::Nothing)).await.unwrap();

    assert_eq!(ids(&jobs(queue(&fixture).fetch(9).kind::<Other>().await.unwrap())), [other]);
    assert_empty(queue(&fixture).fetch(9).kind::<Other>().await.unwrap());
    assert_eq!(ids(&jobs(queue(&fixture).fetch(9).kind::<Other>().kind::<Work>().await.unwrap())), work);
}

#[tokio::test]
async fn a_fetch_of_no_jobs_or_too_many_or_without_a_lease_is_refused() {
    let (fixture, _) = limited().await;
    let queue = queue(&fixture);
    for fetch in [queue.fetch(0), queue.fetch(1001), queue.fetch(1).lease(Duration::ZERO)] {
        assert_eq!(fetch.await.unwrap_err().kind(), ErrorKind::Invalid);
    }
    assert_eq!(fixture.count(JobState::Ready).await, 2);
}
