use std::{io, time::Duration};

use anyhow::{bail, ensure};
use evenkeel::{Context, Error, ErrorKind, JobState};
use evenkeel_tests::{eventually, within_patience};
use futures::future::try_join_all;
use tokio::sync::mpsc;

use super::scene::{Counter, Gate, Scene, assert_says};

#[tokio::test]
async fn a_stored_step_does_not_run_again_and_a_failed_one_does() {
    let (scene, stored, failing) = (Scene::new().await, Counter::leaked(), Counter::leaked());
    let handler = move |_, ctx: Context| async move {
        let first = ctx.step("first", async || anyhow::Ok(stored.add())).await?;
        let second =
            ctx.step("second", async || if failing.add() < 3 { Err(io::Error::other("no disk")) } else { Ok(7) });
        Ok((first, second.await?))
    };
    let _worker = scene.start(handler).await;
    let id = scene.enqueue(0).await;
    assert_eq!(scene.output::<(usize, u8)>(id).await, (1, 7));
    assert_eq!((stored.get(), failing.get()), (1, 3));
    assert_eq!(scene.job(id).await.failures()[0].error(), "step \"second\" failed: no disk");
}

#[tokio::test]
async fn steps_side_by_side_get_their_own_values_in_whatever_order_they_end() {
    let (scene, gate, runs) = (Scene::new().await, Gate::leaked(), Counter::leaked());
    let handler = move |_, ctx: Context| async move {
        let run = runs.add();
        let slow = ctx.step("slow", async || gate.pass().await.map(|()| format!("slow {run}")));
        let quick = async {
            let value = ctx.step("quick", async || anyhow::Ok(format!("quick {run}"))).await;
            gate.open();
            value
        };
        let values = tokio::try_join!(slow, quick)?;
        ensure!(run > 1, "once more");
        Ok(values)
    };
    let _worker = scene.start(handler).await;
    assert_eq!(scene.output::<[String; 2]>(scene.enqueue(0).await).await, ["slow 1", "quick 1"]);
}

#[tokio::test]
async fn failures_count_since_the_last_step_that_was_stored() {
    let (scene, runs) = (Scene::new().await, Counter::leaked());
    let handler = move |_, ctx: Context| async move {
        for step in 1..=runs.add().min(5) {
            ctx.step(format!("step-{step}"), async || anyhow::Ok(())).await?;
        }
        Err::<(), _>(anyhow::anyhow!("attempt {}", ctx.attempt()))
    };
    let _worker = scene.start(handler).await;
    let id = scene.enqueue(0).await;
    let attempts = [1, 1, 1, 1, 1, 2, 3];
    assert_eq!(scene.errors(id).await, attempts.map(|attempt| format!("attempt {attempt}")));
    assert!(scene.job(id).await.failures().iter().map(|failure| failure.attempt()).eq(attempts));
}

#[tokio::test]
async fn a_step_that_failed_can_be_tried_again_in_the_same_run_and_keeps_its_error() {
    let scene = Scene::new().await;
    let handler = |_, ctx: Context| async move {
        let error =
            ctx.step("call", async || Err::<u8, _>(io::Error::from(io::ErrorKind::TimedOut))).await.unwrap_err();
        ensure!(error.downcast_ref::<io::Error>().map(io::Error::kind) == Some(io::ErrorKind::TimedOut));
        Ok(ctx.step("call", || async { anyhow::Ok(7) }).await?)
    };
    let _worker = scene.start(handler).await;
    assert_eq!(scene.output::<u8>(scene.enqueue(0).await).await, 7);
    assert_eq!(scene.runs.get(), 1);
}

#[tokio::test]
async fn each_misuse_of_a_step_says_what_to_do() {
    let scene = Scene::new().await;
    let handler = |misuse, ctx: Context| async move {
        let is_first = ctx.attempt() == 1;
        match misuse {
            0 => drop(try_join_all([1, 2].map(|page| ctx.step("page", async move || anyhow::Ok(page)))).await?),
            1 => ctx.step("outer", async || ctx.sleep("inner", Duration::ZERO).await).await?,
            2 if is_first => drop(ctx.step("size", async || anyhow::Ok("large".to_owned())).await?),
            2 => drop(ctx.step("size", async || anyhow::Ok(7)).await?),
            3 if is_first => ctx.step("pause", async || anyhow::Ok(())).await?,
            3 => ctx.sleep("pause", Duration::ZERO).await?,
            4 => ctx.step("", async || anyhow::Ok(())).await?,
            5 => drop(ctx.step("ratio", async || anyhow::Ok(f64::NAN)).await?),
            _ => ctx.complete_step(&7).on(&ctx.client().pool().get().await?.transaction().await?).await?,
        }
        Err::<(), _>(anyhow::anyhow!("once more"))
    };
    let _worker = scene.start(handler).await;
    let phrases = [
        "the name \"page\" is used twice in one run, and each step or wait needs its own: in a loop, number it",
        "cannot wait for \"inner\" inside the step \"outer\"",
        "the value of step \"size\" does not fit `i32`",
        "the name \"pause\" is stored by `ctx.step`, and is now given to `ctx.sleep`",
        "the step name is empty",
        "the value of step \"ratio\" does not fit `f64`",
        "`complete_step` was called outside a step",
    ];
    for (misuse, phrase) in (0..).zip(phrases) {
        assert_says(scene.errors(scene.enqueue(misuse).await).await.pop().unwrap(), phrase);
    }
}

#[tokio::test]
async fn a_rescued_attempt_cannot_store_a_step() {
    let (scene, gate) = (Scene::new().await, Gate::leaked());
    let (sender, mut errors) = mpsc::unbounded_channel();
    let handler = move |_, ctx: Context| {
        let sender = sender.clone();
        async move { Ok(sender.send(ctx.step("late", async || gate.pass().await).await.unwrap_err())?) }
    };
    let _worker = scene.start(handler).await;
    scene.enqueue(0).await;
    gate.is_reached(1).await;
    // To the database, another worker has taken the job over.
    scene.execute("update evenkeel._running set claim = claim + 1").await;
    gate.open();
    let error = within_patience("the step's end", errors.recv()).await.unwrap();
    assert_eq!(error.downcast_ref::<Error>().unwrap().kind(), ErrorKind::StaleClaim);
    assert_eq!(scene.rows("steps").await, 0);
}

#[tokio::test]
async fn a_job_that_is_locked_holds_up_no_other_jobs_step() {
    let (scene, gate) = (Scene::new().await, Gate::leaked());
    let _worker =
        scene.start(move |_, ctx| async move { Ok(ctx.step("work", async || gate.pass().await).await?) }).await;
    let (locked, free) = (scene.enqueue(0).await, scene.enqueue(1).await);
    gate.is_reached(2).await;
    let mut connection = scene.connection().await;
    let transaction = connection.transaction().await.unwrap();
    transaction
        .batch_execute(&scene.sql(&format!("select from evenkeel._running where id = {locked} for update")))
        .await
        .unwrap();
    gate.open();
    scene.output::<()>(free).await;
    assert_eq!(scene.rows("steps").await, 1);
    transaction.rollback().await.unwrap();
    scene.output::<()>(locked).await;
    assert_eq!((scene.runs.get(), scene.rows("steps").await), (2, 2));
}

#[tokio::test]
async fn steps_of_jobs_side_by_side_share_commits_and_are_stored_when_they_return() {
    let (scene, gate) = (Scene::new().await, Gate::leaked());
    let handler = move |_, ctx: Context| async move {
        ctx.step("work", async || gate.pass().await).await?;
        Ok(ctx.client().job(ctx.id()).workflow().await?.steps().len())
    };
    let _worker = scene.worker(handler).slots(40).headroom(0).start().await.unwrap();
    let ids = scene.client.enqueue_many((0..40).map(super::scene::flow)).await.unwrap();
    gate.is_reached(40).await;
    gate.open();
    for id in ids {
        assert_eq!(scene.output::<usize>(id).await, 1);
    }
    let commits: i64 = scene.value("select count(distinct xmin::text) from evenkeel._step").await;
    assert!(commits <= 10, "{commits} commits");
}

/// Writes a row in the step's transaction. The job's number says what goes wrong in its first run.
async fn book(fault: u32, ctx: Context, is_first: bool) -> anyhow::Result<i64> {
    let work = async || {
        let mut connection = ctx.client().pool().get().await?;
        let transaction = connection.transaction().await?;
        let insert = format!("insert into \"{}\".bookings default values returning id", ctx.client().schema());
        let id: i64 = transaction.query_one(&insert, &[]).await?.get(0);
        ctx.complete_step(&id).on(&transaction).await?;
        ensure!(!is_first || fault != 0, "before the commit");
        transaction.commit().await?;
        ensure!(!is_first, "after the commit");
        Ok(id)
    };
    match ctx.step("book", work).await {
        Err(_) if fault == 2 => Ok(ctx.step("book", work).await?),
        Err(error) => bail!(error),
        Ok(id) => Ok(id),
    }
}

#[tokio::test]
async fn a_step_in_the_handlers_transaction_writes_exactly_once() {
    for (fault, error) in [(0, "before the commit"), (1, "after the commit"), (2, "has stored \"book\" already")] {
        let (scene, runs) = (Scene::new().await, Counter::leaked());
        scene.execute("create table evenkeel.bookings (id bigint generated always as identity)").await;
        let _worker = scene.start(move |fault, ctx| book(fault, ctx, runs.add() == 1)).await;
        let id = scene.enqueue(fault).await;
        let booked: i64 = scene.output(id).await;
        assert_eq!(scene.value::<Vec<i64>>("select array_agg(id) from evenkeel.bookings").await, [booked]);
        assert_says(scene.job(id).await.failures()[0].error(), error);
    }
}

#[tokio::test]
async fn a_purge_that_is_interrupted_leaves_a_job_with_its_steps_or_neither() {
    let scene = Scene::new().await;
    let worker = scene.start(|_, ctx| async move { Ok(ctx.step("work", async || anyhow::Ok(7)).await?) }).await;
    let id = scene.enqueue(0).await;
    scene.job_becomes(id, JobState::Succeeded).await;
    worker.shutdown().await.unwrap();
    scene.execute("update evenkeel._finished set finished_at = '2001-01-01'").await;

    let mut connection = scene.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let purge = scene.sql("select jobs from evenkeel.purge()");
    eventually("the purge", async || transaction.query_one(&purge, &[]).await.unwrap().get::<_, i32>(0) == 1).await;
    assert!(transaction.query(&scene.sql("select from evenkeel.steps"), &[]).await.unwrap().is_empty());
    transaction.rollback().await.unwrap();
    assert!(scene.exists(id).await && scene.rows("steps").await == 1);
    scene.purge().await;
    scene.assert_nothing_is_left().await;
}
