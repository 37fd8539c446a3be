use evenkeel::{Context, JobState};
use futures::future::try_join_all;

use super::scene::{Part, Scene, assert_says};

const MIB: usize = 1 << 20;

/// Passes one limit, and ignores the error.
async fn exceed(limit: u32, ctx: Context) -> anyhow::Result<()> {
    let steps = |steps: usize, bytes: usize| {
        let ctx = &ctx;
        try_join_all(
            (0..steps).map(move |step| ctx.step(format!("step-{step}"), async move || anyhow::Ok("x".repeat(bytes)))),
        )
    };
    match limit {
        0 => drop(steps(1, MIB).await),
        1 => drop(steps(10_001, 0).await),
        2 => drop(steps(33, MIB - 2).await),
        3 => drop(ctx.children::<()>("parts", (0..).map(Part)).await),
        _ => drop(ctx.children::<String>("parts", (0..33).map(Part)).await),
    }
    Ok(())
}

#[tokio::test]
async fn a_job_that_passes_a_limit_is_dead_and_names_it() {
    let scene = Scene::new().await;
    let worker = scene.start(exceed).await;
    let phrases = [
        "(1 MiB)",
        "more steps and waits than the limit of 10000",
        "limit of 32 MiB",
        "more children than the limit of 100000",
    ];
    for (limit, phrase) in (0..).zip(phrases) {
        let errors = scene.errors(scene.enqueue(limit).await).await;
        assert_eq!(errors.len(), 1);
        assert_says(&errors[0], phrase);
    }
    assert_eq!(scene.count(JobState::Ready).await, 0);

    let id = scene.suspended(4).await;
    scene.take_parts(33).await;
    scene
        .execute(&format!(
            "select evenkeel.complete(id, claim, to_jsonb(repeat('x', {MIB} - 2))) from evenkeel._running"
        ))
        .await;
    assert_says(scene.errors(id).await.remove(0), "limit of 32 MiB");
    worker.shutdown().await.unwrap();
}
