use evenkeel::JobState;
use evenkeel_tests::{Act, Event, Work};

use crate::kit::Cli;

#[tokio::test]
async fn whoever_is_on_call_finds_the_tenant_sees_why_it_waits_and_mends_it() {
    let cli = Cli::new().await;
    let worker = cli.worker().await;
    let stuck = cli.client.enqueue(&Work::of("acme", Act::Await("never".into()))).await.unwrap();
    cli.journal.wait_for(1, Event::Started).await;
    let export = cli.jobs_of("acme", 1).await[0];
    cli.job_becomes(cli.jobs_of("birch", 1).await[0], JobState::Succeeded).await;

    cli.run("status").await.says("1 group at limit").says("1 live worker, with 1 of 4 slots in use");
    let id = cli.json("worker list").await["workers"][0]["id"].clone();
    cli.run("worker list").await.says(&format!("night-shift {id} live 1 4"));
    cli.run("group list --prefix ac").await.says("main acme - 1 1 1 0").says("at limit");
    cli.run("group list --waiting").await.says("main acme");
    cli.run("job list --group acme --state ready").await.says(&format!("{export} ready main work acme"));
    let cause = format!("at its limit of 1 (declared for the queue), with job {stuck} running");
    cli.run("group show main acme").await.says(&cause);
    cli.run(&format!("job why {export}")).await.says(&cause).says("group set main acme --concurrency 2");

    let why = cli.json(&format!("job why {export}")).await;
    assert_eq!(why["reasons"][0]["reason"], "group_at_limit");
    let remedy = why["reasons"][0]["remedy"].as_str().unwrap();
    cli.run(remedy.strip_prefix("evenkeel").unwrap()).await.says("2 (set for the group; by the code alone, 1)");
    cli.job_becomes(export, JobState::Succeeded).await;

    cli.run(&format!("job cancel {stuck}")).await.says("Told 1 running job to stop, which may yet succeed.");
    cli.job_becomes(stuck, JobState::Cancelled).await;
    cli.run("group clear main acme").await.says("Concurrency 1 (declared for the queue)");
    assert_eq!(cli.json("worker list").await["workers"][0]["queues"][0]["kinds"][0], "work");
    worker.shutdown().await.unwrap();
}

#[tokio::test]
async fn status_points_to_a_held_group_and_why_gives_the_last_error() {
    let cli = Cli::new().await;
    let ids = cli.jobs_of("acme", 2).await;
    cli.value::<bool>("select evenkeel.give_up(id, claim, 'the disk is full') from evenkeel.fetch('main')").await;
    cli.run(&format!("job why {}", ids[0])).await.says("the disk is full");

    cli.run("group pause main acme").await.says("Paused yes");
    cli.run("status").await.says("all held back");
}
