//! Completing a job in its handler's transaction.

use std::time::Duration;

use evenkeel::{BoxError, Cancellation, Context, ErrorKind, JobId, JobState, NewJob, Outcome, Queue, Worker};
use evenkeel_testing::{
    Postgres,
    faults::{Link, PgBouncer},
};
use evenkeel_tests::{Act, Fixture, Other, Work, eventually};
use sqlx::{Connection, PgConnection};
use tokio_postgres::IsolationLevel::{self, ReadCommitted, RepeatableRead, Serializable};

use crate::hooks::stage::*;

pub(crate) const LEVELS: [IsolationLevel; 3] = [ReadCommitted, RepeatableRead, Serializable];

async fn succeeds_by_its_transaction(stage: &Stage, id: JobId) {
    let job = stage.job_becomes(id, JobState::Succeeded).await;
    assert_eq!((job.attempt(), job.output().unwrap(), job.failures().len()), (1, Some(7), 0), "{job:?}");
    assert_eq!(stage.value::<i64>("select count(*) from evenkeel._completion").await, 0);
}

#[tokio::test]
async fn after_the_commit_nothing_that_the_handler_does_counts() {
    let stage = Stage::new().await;
    let worker = stage.start(PLAIN).await;
    let outcomes = [Outcome::output(&8), Outcome::fail("no"), Outcome::give_up("no"), Outcome::snooze_group(HOUR)];
    for outcome in outcomes.map(Some).into_iter().chain([None]) {
        let run = stage.run(PLAIN).await;
        stage.commit(&run.ctx).await;
        let id = match outcome {
            Some(outcome) => run.returns(outcome),
            None => run.panics(),
        };
        succeeds_by_its_transaction(&stage, id).await;
    }
    assert_eq!((stage.writes().await, counted(&worker, "succeeded").await), (5, 5));
}

#[tokio::test]
async fn after_the_commit_a_cancel_or_a_shutdown_changes_nothing() {
    for kind in [PLAIN, PLAIN.with_at_most_once(true)] {
        let stage = Stage::new().await;
        let worker = stage.start(kind).await;
        let cancelled = stage.run(kind).await.ctx;
        stage.commit(&cancelled).await;
        stage.client.job(cancelled.id()).cancel().await.unwrap();
        succeeds_by_its_transaction(&stage, cancelled.id()).await;
        assert_eq!(counted(&worker, "succeeded").await, 1);

        let stopped = stage.run(kind).await.ctx;
        stage.commit(&stopped).await;
        worker.shutdown_now().await.unwrap();
        succeeds_by_its_transaction(&stage, stopped.id()).await;
    }
}

#[tokio::test]
async fn after_the_commit_a_crash_changes_nothing() {
    let stage = Stage::new().await;
    let link = Link::to(&stage.url);
    let _worker = stage.worker_at(link.url(), PLAIN).start().await.unwrap();
    let ctx = stage.run(PLAIN).await.ctx;
    stage.commit(&ctx).await;
    stage.vanish(&link).await;
    let _rescuer = stage.start(PLAIN).await;
    succeeds_by_its_transaction(&stage, ctx.id()).await;
}

#[tokio::test]
async fn blocking_work_that_outlasts_a_timeout_may_still_complete() {
    let stage = Stage::new().await;
    let kind = PLAIN.with_timeout(Some(Duration::from_secs(2)));
    let _worker = stage.start(kind).await;
    let ctx = stage.run(kind).await.ctx;
    let (finish, finished) = std::sync::mpsc::channel::<()>();
    let (worked, ()) = tokio::join!(ctx.spawn_blocking(move || finished.recv()), async {
        ctx.cancelled().await;
        stage.commit(&ctx).await;
        finish.send(()).unwrap();
    });
    worked.unwrap().unwrap();
    succeeds_by_its_transaction(&stage, ctx.id()).await;
}

#[tokio::test]
async fn a_serialization_failure_of_the_handlers_own_is_not_taken_for_a_stale_claim() {
    let stage = Stage::new().await;
    let _worker = stage.start(PLAIN).await;
    let ctx = stage.run(PLAIN).await.ctx;
    let (mut first, mut second) = (stage.connection().await, stage.connection().await);
    let winner = first.build_transaction().isolation_level(Serializable).start().await.unwrap();
    let loser = second.build_transaction().isolation_level(Serializable).start().await.unwrap();
    for transaction in [&winner, &loser] {
        let skew = stage.sql("insert into evenkeel.writes select count(*) from evenkeel.writes");
        transaction.batch_execute(&skew).await.unwrap();
    }
    winner.commit().await.unwrap();
    let error = ctx.complete().on(&loser).await.unwrap_err();
    assert_eq!((error.kind(), error.sqlstate()), (ErrorKind::Database, Some("40001")));
}

#[tokio::test]
async fn the_slot_is_freed_only_when_the_handler_returns() {
    let stage = Stage::new().await;
    let _worker = stage.worker(PLAIN).queue(Queue::new("main").group_concurrency(1)).start().await.unwrap();
    let run = stage.run(PLAIN).await;
    stage.commit(&run.ctx).await;
    let second = stage.enqueue(PLAIN).await;

    stage.execute("select evenkeel.enqueue('staged', '{}', 'main', 'globex')").await;
    assert_eq!(stage.next_run().await.ctx.group(), Some("globex"));
    assert_eq!(stage.job(second).await.state(), JobState::Ready);
    run.returns(Outcome::success());
    assert_eq!(stage.next_run().await.ctx.id(), second);
}

#[tokio::test]
async fn after_a_rollback_the_handlers_result_counts() {
    let stage = Stage::new().await;
    let worker = stage.start(PLAIN).await;
    let id = stage.enqueue(PLAIN).await;
    let mut connection = stage.connection().await;
    for outcome in [Outcome::retry_after(Duration::ZERO, "rolled back"), Outcome::output(&8)] {
        let run = stage.next_run().await;
        let transaction = connection.transaction().await.unwrap();
        stage.client.enqueue(&Other(None, Act::Nothing)).on(&transaction).await.unwrap();
        run.ctx.complete().output(&7).on(&transaction).await.unwrap();
        transaction.rollback().await.unwrap();
        run.returns(outcome);
    }
    let job = stage.job_becomes(id, JobState::Succeeded).await;
    assert_eq!((errors(&job), job.output().unwrap()), (vec!["rolled back"], Some(8)));
    assert_eq!((stage.count(JobState::Ready).await, counted(&worker, "failed").await), (0, 1));
}

#[tokio::test]
async fn a_handler_may_try_again_after_a_rollback_but_not_after_a_commit() {
    let stage = Stage::new().await;
    let _worker = stage.start(PLAIN).await;
    let run = stage.run(PLAIN).await;
    let mut connection = stage.connection().await;
    let transaction = connection.transaction().await.unwrap();
    run.ctx.complete().on(&transaction).await.unwrap();
    transaction.rollback().await.unwrap();
    stage.commit(&run.ctx).await;

    let transaction = connection.transaction().await.unwrap();
    stage.write(&transaction, &run.ctx).await;
    assert_eq!(run.ctx.complete().on(&transaction).await.unwrap_err().kind(), ErrorKind::StaleClaim);
    transaction.commit().await.unwrap();
    succeeds_by_its_transaction(&stage, run.returns(Outcome::success())).await;
    assert_eq!(stage.writes().await, 1);
}

#[tokio::test]
async fn a_transaction_of_sqlx_completes_a_job_and_learns_of_a_stale_claim() {
    let stage = Stage::new().await;
    let _worker = stage.start(PLAIN).await;
    let run = stage.run(PLAIN).await;
    let mut connection = PgConnection::connect(&stage.url).await.unwrap();
    let mut transaction = connection.begin().await.unwrap();
    run.ctx.complete().output(&7).on(&mut transaction).await.unwrap();
    transaction.commit().await.unwrap();

    let mut transaction = connection.begin().await.unwrap();
    assert_eq!(run.ctx.complete().on(&mut transaction).await.unwrap_err().kind(), ErrorKind::StaleClaim);
    succeeds_by_its_transaction(&stage, run.returns(Outcome::fail("no"))).await;
}

#[tokio::test]
async fn a_rescued_attempt_commits_nothing_even_if_it_ignores_the_error() {
    for level in LEVELS {
        let stage = Stage::new().await;
        let link = Link::to(&stage.url);
        let _worker = stage.worker_at(link.url(), PLAIN).start().await.unwrap();
        let stale = stage.run(PLAIN).await.ctx;
        let mut connection = stage.connection().await;
        let transaction = connection.build_transaction().isolation_level(level).start().await.unwrap();
        stage.write(&transaction, &stale).await;

        stage.vanish(&link).await;
        let _rescuer = stage.start(PLAIN).await;
        let current = stage.next_run().await;
        let error = stale.complete().on(&transaction).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StaleClaim, "{level:?}: {error}");
        transaction.commit().await.unwrap();
        assert_eq!(stage.writes().await, 0);

        stage.commit(&current.ctx).await;
        stage.job_becomes(current.returns(Outcome::success()), JobState::Succeeded).await;
    }
}

#[tokio::test]
async fn a_cancel_neither_waits_for_the_transaction_nor_fails_it() {
    for level in LEVELS {
        let stage = Stage::new().await;
        let link = Link::to(&stage.url);
        let _worker = stage.worker_at(link.url(), PLAIN).start().await.unwrap();
        let ctx = stage.run(PLAIN).await.ctx;
        // The worker does not hear of the cancel yet.
        link.silence();
        let mut connection = stage.connection().await;
        let transaction = connection.build_transaction().isolation_level(level).start().await.unwrap();
        stage.write(&transaction, &ctx).await;

        assert_eq!(stage.client.job(ctx.id()).cancel().await.unwrap(), Cancellation::Stopping);
        ctx.complete().output(&7).on(&transaction).await.unwrap();
        assert_eq!(stage.client.job(ctx.id()).cancel().await.unwrap(), Cancellation::Stopping);
        transaction.commit().await.unwrap();
        link.resume();
        succeeds_by_its_transaction(&stage, ctx.id()).await;
    }
}

#[tokio::test]
async fn each_write_is_there_once_through_pgbouncer_whatever_the_handlers_do() {
    const JOBS: i64 = 120;
    let postgres = Postgres::builder().setting("default_transaction_isolation", "serializable").start();
    let bouncer = PgBouncer::start(&postgres);
    let stage = Stage::on(Fixture::on(bouncer.url(), "evenkeel").await).await;
    let handler = |_: Work, ctx: Context| async move {
        let mut rng = fastrand::Rng::with_seed(i64::from(ctx.id()).cast_unsigned() * 1000 + u64::from(ctx.attempt()));
        let mut connection = ctx.client().pool().get().await?;
        let transaction = connection.build_transaction().isolation_level(LEVELS[rng.usize(..3)]).start().await?;
        transaction.batch_execute(&format!("insert into evenkeel.writes values ({})", ctx.id())).await?;
        ctx.complete().on(&transaction).await?;
        if rng.bool() {
            transaction.commit().await?;
            if rng.bool() {
                return Ok(());
            }
        }
        Err::<(), BoxError>("failed".into())
    };
    let job = Work(None, Act::Nothing);
    stage.client.enqueue_many((0..JOBS).map(|_| NewJob::new(&job).max_attempts(100))).await.unwrap();
    let worker = Worker::builder(stage.client.clone()).handler(handler).backoff(|_| Duration::ZERO).slots(8);
    let _worker = worker.listen(false).poll_interval(Duration::from_millis(20)).start().await.unwrap();

    stage.count_becomes(JOBS, JobState::Succeeded).await;
    let written: i64 = stage.value("select count(distinct job_id) from evenkeel.writes").await;
    assert_eq!((written, stage.writes().await), (JOBS, JOBS));
    assert_eq!(stage.value::<String>("show idle_in_transaction_session_timeout").await, "0");
    let no_locks = "select not exists (select from pg_locks where locktype = 'advisory')";
    eventually("no lock is left", async || stage.value(no_locks).await).await;
}

#[tokio::test]
async fn a_completion_whose_output_is_too_large_is_refused_and_the_handler_may_try_again() {
    let stage = Stage::new().await;
    let _worker = stage.start(PLAIN).await;
    let run = stage.run(PLAIN).await;
    let mut connection = stage.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let error = run.ctx.complete().output(&"x".repeat(1 << 20)).on(&transaction).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains("1 MiB"), "{error}");
    run.ctx.complete().output(&7).on(&transaction).await.unwrap();
    transaction.commit().await.unwrap();
    succeeds_by_its_transaction(&stage, run.returns(Outcome::success())).await;
}
