//! Batches in a user's tests.

use evenkeel::{
    Batched, Context, Outcome,
    testing::{TestContext, drain},
};
use evenkeel_tests::HOUR;

use super::scene::{Item, Scene};

#[tokio::test]
async fn a_drain_runs_batches_without_gathering() {
    let scene = Scene::new().await;
    scene.add(0..5).await;
    let drained = drain(scene.worker(scene.plain(3).gather(HOUR))).await;
    assert_eq!((drained.succeeded(), scene.calls()), (5, vec![vec![0, 1, 2], vec![3, 4]]));
}

#[tokio::test]
async fn test_contexts_make_a_batch() {
    let tests = [1, 2].map(|number| TestContext::builder(&Item("acme".to_owned(), number)).attempt(number + 4).build());
    let handler = async |jobs: Vec<Item>, ctx: Context| -> Vec<_> {
        jobs.iter().zip(ctx.batch()).map(|(job, own)| Outcome::output(&(job.1, own.attempt()))).collect()
    };
    let outcomes = TestContext::run_batch(&tests, Batched::new(2, handler)).await;
    assert_eq!(outcomes, [Outcome::output(&(1, 5)), Outcome::output(&(2, 6))]);
}
