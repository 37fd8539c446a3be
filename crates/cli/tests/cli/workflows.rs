use evenkeel::{BoxError, Context, JobState, Worker};
use evenkeel_tests::{Act, Elsewhere, HOUR, Work};
use serde_json::json;

use crate::kit::Cli;

async fn ingest(_: Work, ctx: Context) -> Result<(), BoxError> {
    ctx.step("split", async || Ok::<_, BoxError>(2)).await?;
    ctx.signal::<bool>("approval", HOUR).await?;
    ctx.children::<()>("pages", vec![Elsewhere(None, Act::Nothing); 2]).await?;
    Ok(())
}

#[tokio::test]
async fn a_workflow_is_shown_signalled_waited_for_and_retried_from_a_step() {
    let cli = Cli::new().await;
    let _worker = Worker::builder(cli.client.clone()).handler(ingest).start().await.unwrap();
    let id = cli.jobs_of("acme", 1).await[0];
    cli.job_becomes(id, JobState::Suspended).await;
    cli.run("job why 1").await.says("It waits for the signal \"approval\"").says("job signal 1 approval VALUE");
    cli.run("status").await.says("1 suspended");
    cli.run("job signal 1 approval yes").await.tells(2, "is not JSON");
    cli.run("job signal 9 approval").await.tells(3, "there is no job 9");
    cli.run("job signal 1 approval true").await.says("Sent job 1 the signal");
    assert!(cli.run("job signal 1 approval false").await.stderr.contains("it already has one of that name"));

    cli.count_becomes(2, JobState::Ready).await;
    cli.job_becomes(id, JobState::Suspended).await;
    cli.run("job show 1")
        .await
        .says("Children 2 ready")
        .says("\"split\": returned 2")
        .says("open \"pages\": 2 children");
    cli.run("job show 2").await.says("Parent 1");
    let shown = cli.json("job show 1").await;
    assert_eq!([&shown["steps"][1]["preview"], &shown["children"]["ready"]["value"]], [&json!("true"), &json!(2)]);
    assert_eq!(cli.json("job list --parent 1").await["jobs"].as_array().unwrap().len(), 2);

    cli.run("job enqueue merge {} -q main --after 2,99").await.tells(2, "there is no job 99 to wait for");
    let merge = cli.json("job enqueue merge {} -q main --after 2 --after-finished 3").await["ids"][0].clone();
    cli.run(&format!("job why {merge}")).await.says("2 of the 2 jobs that it runs after: jobs 2 and 3");

    cli.run("job cancel 1").await.exits(0);
    cli.run("job retry --all --from-step approval").await.tells(2, "is for one job");
    cli.run("job retry 1 --from-step aproval").await.tells(2, "has stored no step");
    cli.run("job retry 1 --from-step approval").await.says("Retried 1 job");
    cli.job_becomes(id, JobState::Suspended).await;
    cli.run("job why 1").await.says("It waits for the signal");
}
