use evenkeel::{Context, JobState, observe::StepKind};
use evenkeel_tests::HOUR;

use super::scene::{Part, Scene, assert_says, flow};

#[tokio::test]
async fn a_suspended_job_is_explained_described_counted_and_found() {
    let scene = Scene::new().await;
    let handler = |_, ctx: Context| async move {
        ctx.step("split", async || anyhow::Ok("é".repeat(300))).await?;
        let parts = ctx.children::<u32>("parts", (0..4).map(Part));
        Ok(tokio::try_join!(parts, ctx.sleep("nap", HOUR), ctx.signal::<bool>("approval", std::time::Duration::MAX))?)
    };
    let _worker = scene.start(handler).await;
    let id = scene.suspended(0).await;
    let children = scene.take_parts(3).await;
    scene.end(children[0], Some(1)).await;
    scene.end(children[1], None).await;
    let dependent = scene.client.enqueue(&flow(1)).after([id, children[0]]).await.unwrap();

    let why = scene.client.job(id).explain().await.unwrap().unwrap();
    assert_eq!(why.reasons().len(), 3, "{why}");
    for phrase in [
        "It waits for the signal \"approval\" until 2",
        "It sleeps in \"nap\" until",
        "2 of its 4 children in \"parts\": jobs 4 and 5.",
    ] {
        assert_says(&why, phrase);
    }
    let why = scene.client.job(dependent).explain().await.unwrap().unwrap();
    assert_eq!(why.to_string(), "It waits for 1 of the 2 jobs that it runs after: job 1.");

    let workflow = scene.client.job(id).workflow().await.unwrap();
    let split = &workflow.steps()[0];
    assert_eq!((workflow.steps().len(), split.name(), split.kind()), (4, Some("split"), StepKind::Step));
    assert_eq!(split.preview().unwrap().chars().count(), 201);
    assert!(workflow.steps()[1..].iter().all(|wait| wait.ended_at().is_none()));
    for &state in JobState::ALL {
        let expected =
            u64::from(matches!(state, JobState::Succeeded | JobState::Dead | JobState::Running | JobState::Ready));
        assert_eq!(workflow.children(state).get(), expected, "{state}");
        assert_eq!(
            scene.client.jobs().parent(id).state(state).count().exact().await.unwrap().get(),
            expected,
            "{state}"
        );
    }

    scene.client.enqueue(&flow(2)).delay(HOUR).await.unwrap();
    let queue = scene.client.queue("flows");
    let (whole, group) = (queue.get().await.unwrap().unwrap(), queue.group("acme").get().await.unwrap());
    assert_eq!(
        [whole.jobs(JobState::Suspended), whole.jobs(JobState::Scheduled)],
        [group.suspended(), group.scheduled()]
    );
    assert_eq!([group.suspended().get(), group.scheduled().get(), whole.demand().get()], [2, 1, 0]);
    let listed = scene.client.jobs().state(JobState::Suspended).list().await.unwrap();
    assert!(listed.items().iter().map(|job| job.id()).eq([dependent, id]));
    assert_eq!(scene.value::<i64>("select count(*) from evenkeel.jobs where run_at is null").await, 2);
}
