//! Usage, quotas, edits and moves.

use evenkeel::JobState;
use evenkeel_tests::{Act, Work};
use serde_json::json;

use crate::kit::Cli;

#[tokio::test]
async fn usage_puts_the_busiest_group_first() {
    let cli = Cli::new().await;
    let worker = cli.worker().await;
    let jobs = [Work::of("light", Act::Nothing), Work::of("light", Act::Nothing), Work::of("heavy", Act::Sleep(500))];
    for id in cli.client.enqueue_many(jobs).await.unwrap() {
        cli.job_becomes(id, JobState::Succeeded).await;
    }
    worker.shutdown().await.unwrap();

    let groups = &cli.json("usage").await["groups"];
    assert_eq!(
        [&groups[0]["group"], &groups[1]["group"], &groups[1]["attempts"]],
        [&json!("heavy"), &json!("light"), &json!(2)]
    );
    assert!(groups[0]["slot_seconds"].as_f64().unwrap() >= 0.5, "{groups}");
    cli.run("usage --daily --group heavy").await.says("heavy main work 1");
    assert_eq!(cli.json("usage --to '2d ago'").await["groups"], json!([]));
    cli.run("usage --from today --to '2d ago'").await.tells(2, "which is after --to");
}

#[tokio::test]
async fn a_quota_refuses_a_file_whole_until_it_is_cleared() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 1).await;
    cli.run("queue set main --max-waiting 2").await.exits(0);
    let (enqueue, lines) = ("job enqueue work -q main -g acme --file -", "{\"payload\":1}\n{\"payload\":2}\n");
    cli.feed(enqueue, lines).await.tells(9, r#"the group "acme" may have 2 jobs waiting"#);
    assert_eq!(cli.value::<i64>("select count(*) from evenkeel.jobs").await, 1);

    cli.run("queue clear main --max-waiting").await.exits(0);
    cli.feed(enqueue, lines).await.exits(0);
}

#[tokio::test]
async fn an_edit_of_several_jobs_asks_first_and_a_new_queue_must_be_meant() {
    let cli = Cli::new().await;
    let ids = cli.jobs_of("acme", 2).await;
    cli.run(&format!("job edit {} --set-priority -3 --set-time 'in 2h'", ids[0])).await.exits(0);
    let job = cli.client.job(ids[0]).get().await.unwrap().unwrap();
    assert_eq!((job.priority(), job.state()), (-3, JobState::Scheduled));

    cli.run("job edit --group acme --set-queue slow --yes").await.exits(3);
    cli.run("job edit --group acme --set-queue slow --create").await.exits(6);
    assert_eq!(cli.json("job edit --group acme --set-queue slow --create --yes").await["changed"], 2);
    assert_eq!(cli.value::<i64>("select count(*) from evenkeel.jobs where queue = 'slow'").await, 2);
    cli.run(&format!("job edit {} --set-payload '{{'", ids[1])).await.tells(2, "JSON");
}

#[tokio::test]
async fn a_queue_can_be_removed_once_its_kinds_have_moved() {
    let cli = Cli::new().await;
    let id = cli.jobs_of("acme", 1).await[0];
    cli.run("queue set main --concurrency 3").await.exits(0);
    cli.run("queue remove main").await.tells(2, "it has jobs");
    cli.run("queue move main slow wrok --create").await.tells(2, r#"the kind "wrok""#);
    cli.run("queue move main slow work --create").await.exits(0);
    assert_eq!(cli.client.job(id).get().await.unwrap().unwrap().queue(), "slow");
    cli.run("queue show main").await.says("Moved kinds work from main to slow");
    assert_eq!(cli.json("queue show slow").await["moved_kinds"][0]["from_queue"], "main");

    cli.run("queue remove main").await.says("is removed");
    cli.run("queue show main").await.exits(3);
}
