//! Several installations, and the rescue of a worker.

use std::time::Duration;

use evenkeel::{JobState, Worker};
use evenkeel_tests::{
    NodeSpec,
    scene::{add_held, started},
    work,
};
use serde_json::json;

use crate::kit::Cli;

#[tokio::test]
async fn status_shows_several_installations_and_finds_a_tenant_in_any() {
    let (cli, other) = (Cli::new().await, Cli::new().await);
    cli.jobs_of("birch", 1).await;
    other.jobs_of("acme", 2).await;
    let both = format!("status --also-schema {}", other.client.schema());

    cli.run(&both).await.exits(0).says(cli.client.name()).says(other.client.name());
    cli.client.group("acme").hold("moving").await.unwrap();
    let found = cli.json(&format!("{both} --group acme")).await;
    assert_eq!(found["installations"][0]["groups"], json!([]));
    assert_eq!(found["installations"][0]["holds"][0]["name"], "moving");
    assert_eq!(found["installations"][1]["groups"][0]["jobs"]["ready"]["value"], 2);

    let named = cli.json(&format!("{both} --names 'us, eu'")).await;
    assert_eq!([0, 1].map(|place| &named["installations"][place]["name"]), ["us", "eu"]);
    cli.run(&format!("{both} --names us")).await.tells(2, "--names has 1 name for 2 installations");

    let no_server = tempfile::tempdir().unwrap();
    let down = format!("{both} -g acme --also 'host={} user=nobody'", no_server.path().display());
    assert!(cli.run(&down).await.tells(7, "1 installation could not be read").stdout.contains("QUEUE"));
}

#[tokio::test]
async fn a_dead_worker_is_rescued_and_a_live_one_is_not() {
    let cli = Cli::new().await;
    let id = add_held(&cli, "acme", 1).await[0];
    let mut node = NodeSpec { lease: Some(Duration::from_secs(15)), ..cli.node() }.spawn();
    started(&cli, id).await;
    let rescue = format!("worker rescue {}", cli.json("worker list").await["workers"][0]["id"]);
    cli.run(&rescue).await.tells(1, "it is alive");

    node.kill().await;
    cli.run(&rescue).await.exits(0).says("has ended");
    let heir = Worker::builder(cli.client.clone()).handler(work).share(cli.journal.clone()).start().await.unwrap();
    evenkeel_tests::scene::release(&cli, id).await;
    cli.job_becomes(id, JobState::Succeeded).await;
    cli.run(&rescue).await.tells(3, "there is no worker");
    heir.shutdown().await.unwrap();
}
