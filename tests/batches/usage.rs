//! A batch's time is split among its jobs.

use std::time::{Duration, Instant};

use evenkeel::{Batched, Outcome};

use super::scene::Scene;

#[tokio::test]
async fn a_batch_counts_an_attempt_for_each_job_and_its_time_once() {
    let (scene, call) = (Scene::new().await, Duration::from_millis(100));
    scene.add(0..200).await;
    let handler = scene.recorded(move |numbers: Vec<u32>, _| async move {
        tokio::time::sleep(call).await;
        numbers
            .iter()
            .map(|number| if number % 2 == 0 { Outcome::success() } else { Outcome::give_up("odd") })
            .collect::<Vec<_>>()
    });
    let began_at = Instant::now();
    let _worker = scene.start(Batched::new(200, handler)).await;
    scene.succeeded(100).await;

    let used = scene.client.usage().busiest(1).await.unwrap().remove(0);
    assert!(used.attempts() == 200 && (call..began_at.elapsed()).contains(&used.slot_time()), "{used:?}");
}
