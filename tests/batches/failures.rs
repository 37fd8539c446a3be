//! One job's fault costs no other job of its batch an attempt.

use std::time::Duration;

use evenkeel::{Batched, Context, JobId, JobState, Outcome, StopReason};
use evenkeel_tests::{Gate, assert_says, eventually, within_patience};
use tokio::sync::mpsc;

use super::scene::{Scene, item};

async fn attempts(scene: &Scene, ids: &[JobId]) -> Vec<u32> {
    let mut attempts = Vec::new();
    for &id in ids {
        attempts.push(scene.job(id).await.attempt());
    }
    attempts
}

#[tokio::test]
async fn only_the_job_that_fails_or_does_not_decode_is_retried() {
    let scene = Scene::new().await;
    let garbled: i64 = scene.value("select evenkeel.enqueue('item', '[\"acme\", \"one\"]', 'main', 'acme')").await;
    let ids = scene.add(0..3).await;
    let handler = scene.recorded(async |numbers: Vec<u32>, ctx: Context| {
        let answer = |number| if number == 1 && ctx.attempt() == 1 { Err("no answer") } else { Ok(number * 10) };
        numbers.into_iter().map(answer).collect::<Vec<_>>()
    });
    let _worker = scene.start(Batched::new(100, handler)).await;
    scene.succeeded(3).await;
    scene.job_becomes(garbled.into(), JobState::Dead).await;
    assert_eq!(scene.calls(), [&[0, 1, 2][..], &[1]]);
    assert_eq!((attempts(&scene, &ids).await, scene.errors(ids[1]).await), (vec![1, 2, 1], vec!["no answer".into()]));
    assert_eq!(scene.job(ids[2]).await.output().unwrap(), Some(20));
    assert_says(&scene.errors(garbled.into()).await[1], "payload");
}

#[tokio::test]
async fn one_error_or_too_few_outcomes_fail_all() {
    let scene = Scene::new().await;
    let ids = scene.add(0..3).await;
    let handler =
        scene.recorded(async |_, ctx: Context| if ctx.attempt() == 1 { Err("down") } else { Ok(vec![(); 2]) });
    let _worker = scene.start(Batched::new(3, handler)).await;
    scene.count_becomes(3, JobState::Dead).await;
    for id in ids {
        let errors = scene.errors(id).await;
        assert_eq!(errors[0], "down");
        assert_says(&errors[1], "returned 2 outcomes for a batch of 3 jobs");
    }
}

#[tokio::test]
async fn middleware_wraps_the_call_and_its_failure_is_that_of_all() {
    let scene = Scene::new().await;
    let ids = scene.add(0..2).await;
    let handler = Batched::new(2, scene.recorded(async |_, _| vec![Outcome::output(&1), Outcome::output(&2)]));
    let worker = scene.worker(handler).middleware(async |ctx: Context, next: evenkeel::Next| {
        let outcome = next.run().await;
        if ctx.attempt() == 1 { Outcome::fail(format!("{} not committed", ctx.batch().len())) } else { outcome }
    });
    let _worker = worker.start().await.unwrap();
    scene.succeeded(2).await;
    assert_eq!(scene.errors(ids[1]).await, ["2 not committed"]);
    assert_eq!(scene.job(ids[1]).await.output().unwrap(), Some(2));
}

#[tokio::test]
async fn a_job_that_always_panics_dies_and_the_others_succeed() {
    let scene = Scene::new().await;
    let ids = scene.add(0..3).await;
    let handler = scene.recorded(async |numbers: Vec<u32>, _| assert!(!numbers.contains(&1), "poison"));
    let _worker = scene.start(Batched::new(3, handler)).await;
    scene.succeeded(2).await;
    scene.job_becomes(ids[1], JobState::Dead).await;
    assert_eq!(scene.sorted_calls(), [&[0][..], &[0, 1, 2], &[1], &[1], &[2]]);
    assert_eq!(attempts(&scene, &ids).await, [1, 2, 1]);
    assert_eq!(
        scene.errors(ids[0]).await,
        ["in a batch of 3 jobs: the handler panicked: poison (no attempt was used)"]
    );
}

#[tokio::test]
async fn after_the_shortest_timeout_of_a_batch_its_jobs_run_singly() {
    let scene = Scene::new().await;
    let ids = scene.add_jobs([item(0), item(1).timeout(Duration::from_millis(50))]).await;
    let handler = scene.recorded(async |numbers: Vec<u32>, _| {
        if numbers.len() > 1 {
            std::future::pending().await
        }
    });
    let _worker = scene.start(Batched::new(2, handler)).await;
    scene.succeeded(2).await;
    assert_eq!(attempts(&scene, &ids).await, [1, 1]);
    assert_says(&scene.errors(ids[0]).await[0], "in a batch of 2 jobs: timed out after 50ms");
}

#[tokio::test]
async fn after_a_crash_the_jobs_of_a_batch_run_singly_and_new_jobs_in_batches() {
    let (scene, gate) = (Scene::new().await, Gate::leaked());
    let ids = scene.add(0..3).await;
    let _crashed = scene.worker(scene.gated(3, gate)).slots(1).start().await.unwrap();
    gate.is_reached(1).await;
    scene.execute("update evenkeel._worker set expires_at = now()").await;
    scene.add(3..5).await;
    let _rescuer = scene.start(scene.plain(3)).await;
    scene.succeeded(5).await;
    assert_eq!(scene.sorted_calls(), [&[0][..], &[0, 1, 2], &[1], &[2], &[3, 4]]);
    assert_eq!(attempts(&scene, &ids).await, [1, 1, 1]);
}

#[tokio::test]
async fn a_shutdown_hands_a_batch_back_whole() {
    let (scene, gate) = (Scene::new().await, Gate::leaked());
    let ids = scene.add(0..3).await;
    let worker = scene.worker(scene.gated(3, gate)).shutdown_deadline(Duration::ZERO).start().await.unwrap();
    gate.is_reached(1).await;
    worker.shutdown().await.unwrap();
    let _next = scene.start(scene.plain(3)).await;
    scene.succeeded(3).await;
    assert_eq!((scene.calls(), attempts(&scene, &ids).await), (vec![vec![0, 1, 2]; 2], vec![1, 1, 1]));
}

#[tokio::test]
async fn a_call_goes_on_and_keeps_its_place_until_all_of_its_jobs_are_cancelled() {
    let (scene, (sender, mut stops)) = (Scene::new().await, mpsc::unbounded_channel());
    scene.limit_groups_to(1).await;
    let ids = scene.add(0..3).await;
    let witness = scene.client.enqueue(&super::scene::Item("globex".to_owned(), 9)).await.unwrap();
    let handler = scene.recorded(move |numbers: Vec<u32>, ctx: Context| {
        let sender = sender.clone();
        async move { sender.send((numbers, ctx.cancelled().await)).unwrap() }
    });
    let _worker = scene.start(Batched::new(2, handler)).await;
    eventually("two calls", async || scene.calls().len() == 2).await;

    // The worker hears of cancels in their order.
    for id in [ids[0], witness] {
        scene.client.job(id).cancel().await.unwrap();
    }
    scene.job_becomes(witness, JobState::Cancelled).await;
    assert_eq!((stops.recv().await.unwrap().0, stops.is_empty()), (vec![9], true));
    assert_eq!(scene.job(ids[2]).await.state(), JobState::Ready);

    scene.client.job(ids[1]).cancel().await.unwrap();
    assert_eq!(within_patience("the stop", stops.recv()).await, Some((vec![0, 1], StopReason::Cancelled)));
    scene.count_becomes(3, JobState::Cancelled).await;
}

#[tokio::test]
async fn a_cancelled_job_that_fails_is_not_retried_and_a_locked_one_holds_up_no_other() {
    let (scene, gate) = (Scene::new().await, Gate::leaked());
    let ids = scene.add(0..3).await;
    let handler =
        scene.recorded(move |_, _| async move { gate.pass().await.map(|()| vec![Ok(()), Err("no"), Ok(())]) });
    let _worker = scene.start(Batched::new(3, handler)).await;
    gate.is_reached(1).await;
    let mut connection = scene.connection().await;
    let cancelling = connection.transaction().await.unwrap();
    scene.client.job(ids[1]).cancel().on(&cancelling).await.unwrap();
    gate.open();
    scene.succeeded(2).await;
    cancelling.commit().await.unwrap();
    scene.job_becomes(ids[1], JobState::Cancelled).await;
    assert_eq!(scene.calls().len(), 1);
}
