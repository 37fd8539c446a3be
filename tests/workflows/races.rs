//! Each way in which the end of a wait can meet a suspension, a timeout or another end.

use std::time::Duration;

use evenkeel::{Context, JobId, JobState, Signalled, deadpool_postgres::tokio_postgres::IsolationLevel};
use evenkeel_tests::{HOUR, eventually};

use super::scene::{Gate, Part, Scene};

/// A running job without a worker that has begun to wait for the signal `go`, and the statement that suspends it.
async fn about_to_suspend(scene: &Scene, timeout: Duration) -> (JobId, String) {
    scene.client.enqueue(&Part(0)).await.unwrap();
    let (id, seconds) = (scene.take_parts(1).await[0], timeout.as_secs());
    let call = |call: &str| format!("select evenkeel.{call} from evenkeel._running where id = {id}");
    scene
        .execute(&call(&format!(
            "_store_steps(array[id], array[claim], '{{go}}', '{{signal}}', null, '{{{seconds}}}')"
        )))
        .await;
    (id, call(r#"_finish_attempts(array[id], array[claim], '{suspended}', array['["go"]'], null)"#))
}

#[tokio::test]
async fn a_signal_between_the_handlers_look_and_its_suspension_is_delivered() {
    let (scene, gate) = (Scene::new().await, Gate::leaked());
    let handler = move |_, ctx: Context| async move {
        Ok(tokio::join!(ctx.signal::<u8>("go", HOUR), ctx.step("slow", async || gate.pass().await)).0?)
    };
    let _worker = scene.start(handler).await;
    let id = scene.enqueue(0).await;
    eventually("the handler's look", async || scene.rows("steps").await == 1).await;
    scene.client.job(id).signal("go", &7).await.unwrap();
    scene.errands_are_done().await;
    gate.open();
    assert_eq!((scene.output::<u8>(id).await, scene.runs.get()), (7, 2));
}

#[tokio::test]
async fn a_signal_that_commits_after_a_suspension_which_could_not_see_it_wakes_the_job() {
    for isolation in [IsolationLevel::ReadCommitted, IsolationLevel::Serializable] {
        let scene = Scene::new().await;
        let (id, suspend) = about_to_suspend(&scene, HOUR).await;
        let mut connection = scene.connection().await;
        let transaction = connection.build_transaction().isolation_level(isolation).start().await.unwrap();
        scene.client.job(id).signal("go", &7).on(&transaction).await.unwrap();
        scene.execute(&suspend).await;
        assert_eq!(scene.state(id).await, JobState::Suspended);
        transaction.commit().await.unwrap();
        scene.errands_are_done().await;
        assert_eq!(scene.state(id).await, JobState::Ready);
    }
}

#[tokio::test]
async fn a_suspension_that_commits_after_a_signal_which_could_not_see_it_is_woken() {
    let scene = Scene::new().await;
    let (id, suspend) = about_to_suspend(&scene, HOUR).await;
    let mut connection = scene.connection().await;
    let transaction = connection.transaction().await.unwrap();
    transaction.batch_execute(&scene.sql(&suspend)).await.unwrap();
    scene.client.job(id).signal("go", &7).await.unwrap();
    scene.execute("select evenkeel._run_due_errands()").await;
    transaction.commit().await.unwrap();
    scene.errands_are_done().await;
    assert_eq!(scene.state(id).await, JobState::Ready);
}

#[tokio::test]
async fn a_wait_does_not_time_out_under_a_signal_whose_transaction_is_open() {
    for commits in [true, false] {
        let scene = Scene::new().await;
        let (id, suspend) = about_to_suspend(&scene, Duration::ZERO).await;
        let mut connection = scene.connection().await;
        let transaction = connection.transaction().await.unwrap();
        assert_eq!(scene.client.job(id).signal("go", &7).on(&transaction).await.unwrap(), Signalled::Delivered);
        scene.execute(&suspend).await;
        scene.execute("select evenkeel._run_due_errands()").await;
        assert_eq!(scene.state(id).await, JobState::Suspended);
        if commits { transaction.commit().await } else { transaction.rollback().await }.unwrap();
        scene.errands_are_done().await;
        assert_eq!(scene.state(id).await, JobState::Ready);
        assert_eq!(scene.value::<bool>("select has_timed_out from evenkeel.steps").await, !commits);
    }
}

#[tokio::test]
async fn a_signal_that_commits_after_its_job_was_deleted_leaves_nothing() {
    let scene = Scene::new().await;
    let id = scene.enqueue(0).await;
    let mut connection = scene.connection().await;
    let transaction = connection.transaction().await.unwrap();
    scene.client.job(id).signal("go", &7).on(&transaction).await.unwrap();
    scene.client.job(id).delete().await.unwrap();
    transaction.commit().await.unwrap();
    scene.assert_nothing_is_left().await;
}

#[tokio::test]
async fn the_last_two_children_that_end_at_once_wake_their_parent_once() {
    for first_commit in [0, 1] {
        let scene = Scene::new().await;
        let _worker =
            scene.start(|_, ctx| async move { Ok(ctx.children::<u32>("parts", [0, 1].map(Part)).await?) }).await;
        let id = scene.suspended(0).await;
        let parts = scene.take_parts(2).await;
        let (mut one, mut other) = (scene.connection().await, scene.connection().await);
        let mut transactions = vec![one.transaction().await.unwrap(), other.transaction().await.unwrap()];
        for ((transaction, &part), output) in transactions.iter().zip(&parts).zip(1..) {
            transaction.batch_execute(&scene.ending(part, Some(output))).await.unwrap();
        }
        transactions.remove(first_commit).commit().await.unwrap();
        scene.execute("select evenkeel._run_due_errands()").await;
        transactions.remove(0).commit().await.unwrap();
        assert_eq!((scene.output::<[u32; 2]>(id).await, scene.runs.get()), ([1, 2], 2));
    }
}

#[tokio::test]
async fn a_prerequisite_that_ends_while_its_dependents_transaction_is_open_lets_it_run() {
    let scene = Scene::new().await;
    let part = scene.client.enqueue(&Part(0)).await.unwrap();
    let mut connection = scene.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let id = scene.client.enqueue(&super::scene::flow(0)).after([part]).on(&transaction).await.unwrap();
    scene.end(scene.take_parts(1).await[0], Some(1)).await;
    scene.purge_as_old(&[part]).await;
    assert!(scene.exists(part).await, "a job that is waited for is not purged");
    transaction.commit().await.unwrap();
    // The purge may now come before anyone has looked at the new edge.
    scene.execute("select evenkeel._purge_jobs(10)").await;
    let _worker = scene.start(|_, _| async { Ok(7) }).await;
    assert_eq!(scene.output::<u8>(id).await, 7);
}

#[tokio::test]
async fn a_prerequisite_whose_end_is_being_recorded_as_it_is_first_watched_lets_its_dependent_run() {
    let scene = Scene::new().await;
    let part = scene.client.enqueue(&Part(0)).await.unwrap();
    scene.take_parts(1).await;
    let mut connection = scene.connection().await;
    let transaction = connection.transaction().await.unwrap();
    transaction.batch_execute(&scene.ending(part, Some(1))).await.unwrap();
    let id = scene.client.enqueue(&Part(1)).after([part]).await.unwrap();
    scene.execute("select evenkeel._run_due_errands()").await;
    assert_eq!(scene.state(id).await, JobState::Suspended);
    transaction.commit().await.unwrap();
    scene.errands_are_done().await;
    assert_eq!(scene.state(id).await, JobState::Ready);
}

#[tokio::test]
async fn a_prerequisite_that_ends_under_a_snapshot_without_its_dependent_lets_it_run() {
    let scene = Scene::new().await;
    let part = scene.client.enqueue(&Part(0)).await.unwrap();
    scene.client.enqueue(&Part(1)).after([part]).await.unwrap();
    scene.take_parts(1).await;
    let mut connection = scene.connection().await;
    let transaction =
        connection.build_transaction().isolation_level(IsolationLevel::RepeatableRead).start().await.unwrap();
    transaction.batch_execute("select 1").await.unwrap();
    scene.client.enqueue(&Part(2)).after([part]).await.unwrap();
    scene.errands_are_done().await;
    transaction.batch_execute(&scene.ending(part, Some(1))).await.unwrap();
    transaction.commit().await.unwrap();
    scene.errands_are_done().await;
    assert_eq!(scene.count(JobState::Ready).await, 2);
}

#[tokio::test]
async fn a_grandchild_that_is_enqueued_while_its_tree_is_cancelled_does_not_escape() {
    let scene = Scene::new().await;
    // An enqueue of this key waits for the transaction below, with the grandchildren's step already written.
    let held = || evenkeel::NewJob::new(&Part(0)).unique_key("held");
    let handler = move |depth, ctx: Context| async move {
        let children = if depth == 0 { vec![super::scene::flow(1).into()] } else { vec![held(), Part(1).into()] };
        // In a task of its own, so that stopping the handler does not roll it back.
        Ok(tokio::spawn(async move { ctx.children::<()>("next", children).await }).await??)
    };
    let mut connection = scene.connection().await;
    let transaction = connection.transaction().await.unwrap();
    scene.client.enqueue_many([held().group("acme")]).on(&transaction).await.unwrap();
    let xid: String = transaction.query_one("select pg_current_xact_id()::xid::text", &[]).await.unwrap().get(0);
    let _worker = scene.start(handler).await;
    let root = scene.suspended(0).await;
    let is_awaited =
        format!("select exists (select from pg_locks where transactionid::text = '{xid}' and not granted)");
    eventually("the grandchildren's enqueue", async || scene.value(&is_awaited).await).await;

    scene.client.job(root).cancel().await.unwrap();
    // As its worker will at any moment, this reports that the child has stopped.
    scene.execute("select evenkeel._record_reports(array[id], array[claim], '{interrupted}', null, null) from evenkeel._running").await;
    transaction.rollback().await.unwrap();
    scene.count_becomes(4, JobState::Cancelled).await;
    assert_eq!(scene.rows("jobs").await, 4);
}
