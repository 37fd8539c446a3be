//! Jobs of one sequence share a batch only if they share its outcome.

use evenkeel::{Batched, Context, JobState, NewJob, Outcome};
use evenkeel_tests::{Act, Counter, Work, work};

use super::scene::{Scene, item};

fn in_order(key: &str, numbers: std::ops::Range<u32>) -> impl Iterator<Item = NewJob> {
    numbers.map(move |number| item(number).sequence(key))
}

#[tokio::test]
async fn with_one_outcome_for_all_a_sequence_runs_in_batches_and_in_order() {
    let scene = Scene::new().await;
    scene.add_jobs(in_order("a", 0..4).chain([item(4).sequence("a").priority(9)]).chain(in_order("a", 5..7))).await;
    let _worker = scene.start(scene.plain(3)).await;
    scene.succeeded(7).await;
    assert_eq!(scene.calls(), [&[0, 1, 2][..], &[3, 4, 5], &[6]]);
}

#[tokio::test]
async fn with_an_outcome_for_each_a_batch_has_one_job_of_each_sequence() {
    let scene = Scene::new().await;
    scene.add_jobs(in_order("a", 0..2).chain(in_order("b", 2..4))).await;
    let handler = scene.recorded(async |numbers: Vec<u32>, _| vec![Outcome::success(); numbers.len()]);
    let _worker = scene.start(Batched::new(100, handler)).await;
    scene.succeeded(4).await;
    assert_eq!(scene.calls(), [[0, 2], [1, 3]]);
}

#[tokio::test]
async fn a_batch_of_a_sequence_that_fails_or_panics_runs_again_in_order() {
    let (scene, calls) = (Scene::new().await, Counter::leaked());
    scene.add_jobs(in_order("a", 0..5)).await;
    let handler = scene.recorded(move |_, _: Context| async move {
        match calls.add() {
            1 => Outcome::fail("down"),
            2 => panic!("poison"),
            _ => Outcome::success(),
        }
    });
    let _worker = scene.start(Batched::new(3, handler)).await;
    scene.succeeded(5).await;
    assert_eq!(scene.calls(), [&[0, 1, 2][..], &[0, 1, 2], &[0], &[1], &[2], &[3, 4]]);
}

#[tokio::test]
async fn a_batch_ends_before_a_job_of_the_sequence_that_cannot_be_in_it() {
    let scene = Scene::new().await;
    scene.add_jobs(in_order("a", 0..2)).await;
    scene.add_jobs([NewJob::new(&Work::of("acme", Act::Nothing)).sequence("a")]).await;
    scene.add_jobs(in_order("a", 2..4)).await;
    let garbled = "select evenkeel.enqueue('item', '7', 'main', 'acme', sequence_key => 'a')";
    let garbled: i64 = scene.value(garbled).await;
    let later = scene.add_jobs(in_order("a", 4..6)).await;
    let _worker = scene.worker(scene.plain(100)).handler(work).share(scene.journal.clone()).start().await.unwrap();
    scene.succeeded(7).await;
    assert_eq!(scene.calls(), [[0, 1], [2, 3], [4, 5]]);
    let (garbled, later) = (scene.job(garbled.into()).await, scene.job(later[0]).await);
    assert_eq!((garbled.state(), later.attempt()), (JobState::Dead, 1));
    assert!(garbled.finished_at() <= later.started_at());
}
