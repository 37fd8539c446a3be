use std::time::Duration;

use anyhow::ensure;
use evenkeel::{Context, ErrorKind, Job, JobState, Queue, Signalled, Unique, Worker};
use evenkeel_tests::{HOUR, eventually};
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::scene::{Counter, Flow, Gate, Scene, assert_says, flow};

const MOMENT: Duration = Duration::from_millis(30);

async fn approval(_: u32, ctx: Context) -> anyhow::Result<Option<u8>> {
    Ok(ctx.signal("approval", HOUR).await?)
}

#[tokio::test]
async fn a_sleep_lasts_its_time_and_uses_no_attempt() {
    let scene = Scene::new().await;
    let handler = |_, ctx: Context| async move {
        for nap in 0..5 {
            ctx.sleep(format!("nap-{nap}"), MOMENT).await?;
        }
        Ok(ctx.attempt())
    };
    let _worker = scene.start(handler).await;
    let id = scene.enqueue(0).await;
    assert_eq!(scene.output::<u32>(id).await, 1);
    assert_eq!((scene.runs.get(), scene.job(id).await.failures().len()), (6, 0));
    let whole = "select count(*) from evenkeel.steps where ended_at >= began_at + interval '30 ms'";
    assert_eq!(scene.value::<i64>(whole).await, 5);
}

#[tokio::test]
async fn a_suspended_job_holds_no_slot_and_no_place_but_keeps_its_sequence() {
    let scene = Scene::new().await;
    let _worker =
        scene.worker(approval).slots(1).queue(Queue::new("flows").group_concurrency(1)).start().await.unwrap();
    let [first, second] = [0, 1].map(|number| scene.client.enqueue(&flow(number)).sequence("report"));
    let (first, second) = (first.await.unwrap(), second.await.unwrap());
    scene.job_becomes(first, JobState::Suspended).await;
    scene.suspended(2).await;
    assert_eq!(scene.state(second).await, JobState::Ready);
    assert!(!scene.client.job(first).run_now().await.unwrap());
    scene.client.job(first).signal("approval", &7).await.unwrap();
    assert_eq!(scene.output::<u8>(first).await, 7);
    scene.job_becomes(second, JobState::Suspended).await;
}

#[tokio::test]
async fn a_signal_is_delivered_before_the_job_starts_while_it_runs_and_while_it_waits() {
    let (scene, gate) = (Scene::new().await, Gate::leaked());
    let handler = move |number, ctx| async move { approval(number, gate.pass().await.map(|()| ctx)?).await };
    let (early, running) = (scene.enqueue(0).await, scene.enqueue(1).await);
    assert_eq!(scene.client.job(early).signal("approval", &1).await.unwrap(), Signalled::Delivered);
    let _worker = scene.start(handler).await;
    gate.is_reached(2).await;
    scene.client.job(running).signal("approval", &2).await.unwrap();
    gate.open();
    assert_eq!([scene.output::<u8>(early).await, scene.output(running).await], [1, 2]);
    assert_eq!(scene.runs.get(), 2, "neither was suspended");

    let waiting = scene.suspended(2).await;
    assert_eq!(scene.value::<String>(&format!("select evenkeel.signal({waiting}, 'other')")).await, "delivered");
    assert_eq!(scene.state(waiting).await, JobState::Suspended);
    assert_eq!(
        scene.value::<String>(&format!("select evenkeel.signal({waiting}, 'approval', '3')")).await,
        "delivered"
    );
    assert_eq!((scene.output::<u8>(waiting).await, scene.runs.get()), (3, 4));
}

#[tokio::test]
async fn the_first_signal_wins_and_a_sender_learns_why_another_does_not() {
    let scene = Scene::new().await;
    let id = scene.enqueue(0).await;
    let job = scene.client.job(id);
    let mut connection = scene.connection().await;
    let transaction = connection.transaction().await.unwrap();
    job.signal("approval", &0).on(&transaction).await.unwrap();
    transaction.rollback().await.unwrap();
    assert_eq!(job.signal("approval", &1).await.unwrap(), Signalled::Delivered);
    assert_eq!(job.signal("approval", &2).await.unwrap(), Signalled::Duplicate);
    let _worker = scene.start(approval).await;
    assert_eq!(scene.output::<u8>(id).await, 1);
    assert_eq!(job.signal("late", &()).await.unwrap(), Signalled::AlreadyFinished);
    assert_eq!(scene.client.job(999).signal("approval", &()).await.unwrap(), Signalled::NotFound);

    for (name, value, phrase) in [("", String::new(), "name is empty"), ("big", "x".repeat(1 << 20), "1 MiB")] {
        let error = job.signal(name, &value).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert_says(error, phrase);
        let sql = scene.sql("select evenkeel.signal(1, $1, to_jsonb($2::text))");
        assert_says(connection.execute(&sql, &[&name, &value]).await.unwrap_err().as_db_error().unwrap(), phrase);
    }
}

#[tokio::test]
async fn a_timeout_is_stored_and_a_null_is_no_timeout() {
    let (scene, gate, passes) = (Scene::new().await, Gate::leaked(), Counter::leaked());
    let handler = move |_, ctx: Context| async move {
        let missed: Option<u8> = ctx.signal("missed", MOMENT).await?;
        let null: Option<Option<u8>> = ctx.signal("null", HOUR).await?;
        gate.pass().await?;
        ensure!(passes.add() > 1, "once more");
        Ok(format!("{missed:?} {null:?}"))
    };
    let id = scene.enqueue(0).await;
    scene.client.job(id).signal("null", &()).await.unwrap();
    let _worker = scene.start(handler).await;
    gate.is_reached(1).await;
    assert_eq!(scene.client.job(id).signal("missed", &7).await.unwrap(), Signalled::TimedOut);
    gate.open();
    assert_eq!((scene.output::<String>(id).await.as_str(), scene.runs.get()), ("None Some(None)", 3));
}

#[tokio::test]
async fn a_step_beside_a_wait_ends_before_the_job_is_suspended() {
    let (scene, gate, works) = (Scene::new().await, Gate::leaked(), Counter::leaked());
    let handler = move |_, ctx: Context| async move {
        let step = ctx.step("slow", async || gate.pass().await.map(|()| works.add()));
        let (sleep, step) = tokio::join!(ctx.sleep("long", HOUR), step);
        Ok((sleep?, step?))
    };
    let _worker = scene.start(handler).await;
    let id = scene.enqueue(0).await;
    eventually("the sleep's beginning", async || scene.rows("steps").await == 1).await;
    let timing_out = scene.client.enqueue(&flow(1)).timeout(MOMENT).max_attempts(1).await.unwrap();
    assert_says(scene.errors(timing_out).await.remove(0), "timed out");
    assert_eq!(scene.state(id).await, JobState::Running);
    gate.open();
    scene.job_becomes(id, JobState::Suspended).await;
    assert_eq!(works.get(), 1);
}

#[tokio::test]
async fn of_joined_waits_each_lets_its_own_branch_go_on() {
    let (scene, reminders) = (Scene::new().await, Counter::leaked());
    let handler = move |number, ctx: Context| async move {
        let remind = async {
            ctx.sleep("pause", MOMENT).await?;
            anyhow::Ok(ctx.step("remind", async || anyhow::Ok(reminders.add())).await?)
        };
        tokio::try_join!(approval(number, ctx.clone()), remind)
    };
    let _worker = scene.start(handler).await;
    let id = scene.enqueue(0).await;
    eventually("the reminder", async || reminders.get() == 1).await;
    scene.job_becomes(id, JobState::Suspended).await;
    scene.client.job(id).signal("approval", &7).await.unwrap();
    assert_eq!((scene.output::<(u8, u8)>(id).await, scene.runs.get()), ((7, 1), 3));
}

#[tokio::test]
async fn every_wait_of_a_stream_that_yields_is_reached_in_one_run() {
    let scene = Scene::new().await;
    let handler = |_, ctx: Context| async move {
        let ask = |voter: u32| {
            let ctx = ctx.clone();
            async move { ctx.signal::<u32>(format!("vote-{voter}"), HOUR).await }
        };
        let votes: Vec<_> = stream::iter(0..60).map(ask).buffered(40).try_collect().await?;
        Ok(votes.into_iter().flatten().sum::<u32>())
    };
    let _worker = scene.start(handler).await;
    let id = scene.suspended(0).await;
    assert_eq!(scene.rows("steps").await, 40);
    let vote = |voters| format!("select evenkeel.signal({id}, 'vote-' || n, '1') from generate_series({voters}) n");
    scene.execute(&vote("0, 39")).await;
    scene.job_becomes(id, JobState::Suspended).await;
    assert_eq!(scene.rows("steps").await, 60);
    scene.execute(&vote("40, 59")).await;
    assert_eq!((scene.output::<u32>(id).await, scene.runs.get()), (60, 3));
}

#[tokio::test]
async fn a_job_that_ends_while_a_wait_is_open_leaves_nothing_that_waits() {
    let scene = Scene::new().await;
    let handler = |number, ctx: Context| async move {
        tokio::select! {
            approval = approval(number, ctx.clone()) => approval,
            _ = ctx.sleep("long", HOUR) => Ok(None),
        }
    };
    let _worker = scene.start(handler).await;
    let (approved, cancelled) = (scene.suspended(0).await, scene.suspended(1).await);
    assert_eq!(scene.rows("_errand").await, 2);
    scene.client.job(approved).signal("approval", &7).await.unwrap();
    scene.client.job(cancelled).cancel().await.unwrap();
    assert_eq!(scene.output::<u8>(approved).await, 7);
    assert_eq!(scene.rows("_errand").await, 0);
    scene.purge_as_old(&[approved, cancelled]).await;
    scene.assert_nothing_is_left().await;
}

#[tokio::test]
async fn a_job_whose_worker_died_before_its_suspension_goes_on_in_a_later_deploy() {
    let (scene, gate) = (Scene::new().await, Gate::leaked());
    let old = move |number, ctx: Context| async move {
        ctx.step("kept", async || anyhow::Ok(1)).await?;
        let unended = ctx.step("removed", async || gate.pass().await);
        tokio::join!(approval(number, ctx.clone()), unended).0
    };
    let worker = scene.worker(old).shutdown_deadline(Duration::ZERO).start().await.unwrap();
    let id = scene.enqueue(0).await;
    eventually("the wait's beginning", async || scene.rows("steps").await == 2).await;
    // The database never hears of this attempt's end.
    scene
        .execute(
            "select evenkeel._finish_attempts(array[id], array[claim], '{lost}', '{crashed}', '{3600}') from evenkeel._running",
        )
        .await;
    worker.shutdown().await.unwrap();
    scene.client.job(id).run_now().await.unwrap();

    let new = |number, ctx: Context| async move {
        let added = ctx.step("added", async || anyhow::Ok(20)).await?;
        Ok((approval(number, ctx.clone()).await?, ctx.step("kept", async || anyhow::Ok(2)).await?, added))
    };
    let _worker = scene.start(new).await;
    scene.job_becomes(id, JobState::Suspended).await;
    scene.client.job(id).signal("approval", &7).await.unwrap();
    assert_eq!((scene.output::<[u8; 3]>(id).await, scene.runs.get()), ([7, 1, 20], 3));
}

#[tokio::test]
async fn no_debounce_swaps_the_payload_of_a_job_that_has_begun_to_wait() {
    let scene = Scene::new().await;
    let _worker = scene.start(approval).await;
    let debounced =
        |number| scene.client.enqueue(&flow(number)).unique_key("report").unique(Unique::debounce(MOMENT, HOUR));
    let first = debounced(1).await.unwrap();
    scene.job_becomes(first, JobState::Suspended).await;
    assert_ne!(debounced(2).await.unwrap(), first);
    assert_eq!(scene.job(first).await.payload::<Flow>().unwrap().1, 1);

    let until_finished = || scene.client.enqueue(&flow(3)).unique_key("other").unique(Unique::until_finished());
    let holder = until_finished().await.unwrap();
    scene.job_becomes(holder, JobState::Suspended).await;
    assert_eq!(until_finished().await.unwrap(), holder);
    assert_eq!(debounced(4).unique_key("other").await.unwrap(), holder);
    assert_eq!(scene.job(holder).await.payload::<Flow>().unwrap().1, 3);
}

#[tokio::test]
async fn a_kind_that_runs_at_most_once_cannot_wait() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "charge", at_most_once)]
    struct Charge;

    let scene = Scene::new().await;
    let charge = |_: Charge, ctx: Context| async move { ctx.sleep("pause", MOMENT).await };
    let _worker = Worker::builder(scene.client.clone()).handler(charge).start().await.unwrap();
    let id = scene.client.enqueue(&Charge).await.unwrap();
    assert_says(
        scene.errors(id).await.remove(0),
        "the kind \"charge\" runs at most once, and a job that waits runs again",
    );
}
