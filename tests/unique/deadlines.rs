//! A job that is still waiting at its deadline is dead, also where no claim reaches it.

use std::time::{Duration, SystemTime};

use evenkeel::{Job, JobState, NewJob, Outcome};
use evenkeel_tests::{Act, Fixture, HOUR, QUEUE, Work, scene::unpolled};
use serde::{Deserialize, Serialize};

use crate::unique::common::{Note, add, rows, start};

async fn expire(fixture: &Fixture) {
    fixture.execute("select evenkeel._expire_overdue()").await;
}

async fn let_all_deadlines_pass(fixture: &Fixture) {
    fixture.execute("update evenkeel._deadline set check_at = now()").await;
    expire(fixture).await;
}

fn overdue() -> NewJob {
    NewJob::new(&Note(0)).deadline(SystemTime::now() - HOUR)
}

#[tokio::test]
async fn upkeep_ends_jobs_that_are_blocked_scheduled_or_unserved() {
    let fixture = Fixture::new().await;
    fixture.client.queue(QUEUE).group("full").set_concurrency(0).await.unwrap();
    let worker = fixture.node().builder().start().await.unwrap();
    let (work, soon) = (NewJob::new(&Work::of("full", Act::Nothing)), Duration::from_millis(200));
    let jobs = [
        work.clone().deadline_after(HOUR),
        work.clone().deadline_after(soon),
        work.delay(HOUR).deadline(SystemTime::now() + soon),
        NewJob::new(&Note(0)).deadline_after(soon),
    ];
    let mut ids = fixture.client.enqueue_many(jobs).await.unwrap();
    let from_sql = "select evenkeel.enqueue('note', '0', 'default', null, deadline => '-infinity')";
    ids.push(fixture.value::<i64>(from_sql).await.into());

    for &id in &ids[1..] {
        let job = fixture.job_becomes(id, JobState::Dead).await;
        assert_eq!((job.attempt(), job.started_at(), job.failures().len()), (0, None, 1));
        assert!(job.failures()[0].error().contains("deadline passed"));
    }
    assert_eq!((fixture.job(ids[0]).await.state(), rows(&fixture, "_deadline").await), (JobState::Ready, 1));
    worker.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_kinds_deadline_counts_from_when_the_job_is_due() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "code", deadline = "1h")]
    struct Code;

    let fixture = Fixture::new().await;
    let job = NewJob::new(&Code);
    let jobs = [
        job.clone(),
        job.clone().run_at(SystemTime::UNIX_EPOCH),
        job.clone().delay(HOUR),
        job.deadline_after(3 * HOUR),
    ];
    fixture.client.enqueue_many(jobs).await.unwrap();
    let hours = "select array_agg(date_part('epoch', (options ->> 'deadline')::timestamptz - created_at) / 3600 order by id)
        from (select id, created_at, options from evenkeel._ready union all select id, created_at, options from evenkeel._scheduled) j";
    assert_eq!(fixture.value::<Vec<f64>>(hours).await, [1.0, 1.0, 2.0, 3.0]);
}

#[tokio::test]
async fn a_running_attempt_may_succeed_but_is_not_retried() {
    let fixture = Fixture::new().await;
    for (outcome, state) in
        [(Outcome::success(), JobState::Succeeded), (Outcome::retry_after(HOUR, "no"), JobState::Dead)]
    {
        let id = add(&fixture, NewJob::new(&Note(0)).deadline_after(HOUR)).await.id();
        let running = start(&fixture).await;
        let_all_deadlines_pass(&fixture).await;
        assert_eq!(fixture.job(id).await.state(), JobState::Running);
        running.finish(outcome).await.unwrap();
        let_all_deadlines_pass(&fixture).await;
        assert_eq!((fixture.job(id).await.state(), rows(&fixture, "_deadline").await), (state, 0));
    }
}

#[tokio::test]
async fn locked_jobs_hold_up_neither_upkeep_nor_the_jobs_behind_them() {
    let fixture = Fixture::new().await;
    let locked = (0..1000).map(|number| overdue().delay(HOUR * (number % 2)));
    fixture.client.enqueue_many(locked).await.unwrap();
    let mut connection = fixture.connection().await;
    let holder = connection.transaction().await.unwrap();
    let lock = "select from evenkeel._ready for key share; select from evenkeel._scheduled for key share";
    holder.batch_execute(&fixture.sql(lock)).await.unwrap();

    let behind = add(&fixture, overdue()).await.id();
    expire(&fixture).await;
    expire(&fixture).await;
    assert_eq!((fixture.job(behind).await.state(), fixture.count(JobState::Dead).await), (JobState::Dead, 1));

    holder.commit().await.unwrap();
    let_all_deadlines_pass(&fixture).await;
    assert_eq!(fixture.count(JobState::Dead).await, 1001);
}

#[tokio::test]
async fn a_backlog_is_ended_in_batches_without_waiting_for_polls() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many(std::iter::repeat_n(overdue(), 4500)).await.unwrap();
    expire(&fixture).await;
    assert_eq!(fixture.count(JobState::Dead).await, 1000);
    let worker = unpolled(&fixture).builder().start().await.unwrap();
    fixture.count_becomes(4500, JobState::Dead).await;
    worker.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_claim_ends_an_overdue_job_and_takes_the_next_and_a_retry_lifts_the_deadline() {
    let fixture = Fixture::new().await;
    let ids = fixture.client.enqueue_many([overdue(), NewJob::new(&Note(1))]).await.unwrap();
    assert_eq!(start(&fixture).await.id(), ids[1]);
    assert_eq!((fixture.job(ids[0]).await.state(), rows(&fixture, "_deadline").await), (JobState::Dead, 0));

    assert!(fixture.client.job(ids[0]).retry().await.unwrap());
    assert_eq!(start(&fixture).await.id(), ids[0]);
}
