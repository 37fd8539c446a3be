use evenkeel::{
    Context, JobState, OutcomeKind, Worker,
    testing::{TestContext, drain},
};
use evenkeel_tests::HOUR;

use super::scene::{Flow, Part, Scene, assert_says, flow};

async fn ingest(job: Flow, ctx: Context) -> anyhow::Result<(u32, Option<bool>)> {
    let pages: Vec<u32> = ctx.step("split", async || anyhow::Ok((1..=job.1).collect())).await?;
    let words: Vec<u32> = ctx.children("pages", pages.iter().map(|&page| Part(page))).await?;
    for day in 0..30 {
        ctx.sleep(format!("day-{day}"), 24 * HOUR).await?;
    }
    Ok((words.iter().sum(), ctx.signal("approval", HOUR).await?))
}

async fn read(page: Part) -> anyhow::Result<u32> {
    Ok(page.0 * 10)
}

#[tokio::test]
async fn a_drain_runs_a_whole_workflow_and_sends_times_out_or_leaves_its_signals() {
    let scene = Scene::new().await;
    let worker = || Worker::builder(scene.client.clone()).handler(ingest).handler(read);
    let id = scene.enqueue(2).await;
    scene.client.enqueue(&Part(0)).after([id]).await.unwrap();
    let drained = drain(worker()).signal("approval", &true).await;
    assert_eq!((drained.succeeded(), drained.waiting()), (4, 0));
    assert_eq!(scene.output::<(u32, Option<bool>)>(id).await, (30, Some(true)));

    let id = scene.enqueue(1).await;
    assert_eq!(drain(worker()).signal_timeouts(false).await.waiting(), 1);
    assert_eq!(scene.state(id).await, JobState::Suspended);
    drain(worker()).await;
    assert_eq!(scene.output::<(u32, Option<bool>)>(id).await, (10, None));
}

#[tokio::test]
async fn a_test_context_runs_a_workflow_without_a_database() {
    let test = TestContext::builder(&flow(2)).children("pages", [Ok(1), Ok(2)]).signal("approval", &false).build();
    for _ in 0..2 {
        assert_eq!(test.run(ingest).await.output_as().unwrap(), Some((3, Some(false))));
    }
    assert_eq!(test.step("split"), Some([1, 2]));

    let test = TestContext::builder(&flow(2)).step("split", &[0; 0]).build();
    assert_eq!(test.run(ingest).await.output_as().unwrap(), Some((0, None::<bool>)));

    let outcome = TestContext::builder(&flow(2)).children("pages", [Ok(1), Err("torn")]).build().run(ingest).await;
    assert_eq!(outcome.kind(), OutcomeKind::GaveUp);
    assert_says(outcome.error().unwrap(), "job 1002, is dead: torn");
    assert_says(TestContext::new(&flow(2)).run(ingest).await.error().unwrap(), "`.children(\"pages\", ..)`");
}
