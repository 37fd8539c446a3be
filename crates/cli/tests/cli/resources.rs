use evenkeel::{NewJob, Resource, Use};
use evenkeel_tests::scene::{queue, take};
use serde_json::json;

use crate::{doctor::assert_finds, kit::Cli};

#[tokio::test]
async fn a_resource_its_tiers_and_its_keys_are_limited_paused_and_cleared() {
    let cli = Cli::new().await;
    cli.run("resource set host --concurrency 2").await.tells(3, "If you mean it, pass --create");
    cli.run("resource set host --concurrency 2 --rate 600/m --burst 20 --create").await.says("2 (set for the resource");
    cli.run("resource show hots").await.tells(3, "Did you mean \"host\"?");
    cli.run("resource set host --tier pro --burst 30 --create")
        .await
        .says("pro: concurrency 2 (set for the resource")
        .says("rate 600/min, burst 30 (set for the tier");
    cli.run("tier list").await.says("pro 0 host (resource) 2 600/min, burst 30 -");
    let of_host = &cli.json("tier list").await["tiers"][0]["resources"][0];
    assert_eq!([&of_host["resource"], &of_host["rate"]["source"]], ["host", "tier"]);
    let job = NewJob::from_json("work", "main", "{}").uses(Use::new("host").with_key("acme").with_cost(2));
    cli.client.enqueue_many(vec![job; 2]).await.unwrap();
    assert_eq!(take(&queue(&cli), 2).await.len(), 1);
    cli.run("resource list").await.says("host 2 1 1 2 600/min, burst 20");
    cli.run("resource list host").await.says("acme - 2 2 1 600/min, burst 20 at limit");

    let key = cli.json("resource set host -7 --concurrency 5").await;
    assert_eq!(key["concurrency"], json!({ "value": 5, "source": "key", "declared": null }));
    assert_eq!(cli.json("resource list host -n 1").await["next"], "-7");
    cli.run("resource pause host acme").await.says("Paused yes");
    assert!(cli.json("resource snooze host acme 1h").await["snoozed_until"].is_string());
    let key = cli.json("resource resume host acme").await;
    assert_eq!([&key["paused"], &key["snoozed_until"]], [&json!(false), &json!(null)]);
    cli.run("resource pause host").await.says("Paused yes");
    cli.run("resource snooze host 1h").await.says("Resource host").says("Snoozed until");
    cli.run("resource resume host").await.says("Paused no Running");

    cli.run("resource clear host --rate").await.says("Key concurrency 2").says("Key rate unlimited");
    assert_eq!(cli.json("resource clear host --tier pro").await["tiers"], json!([]));
    cli.run("resource clear host -7").await.says("Concurrency 2");
    cli.run("resource clear host").await.says("no job that uses it starts");
    cli.run("resource set host acme --tier pro --rate 1/s").await.tells(2, "cannot be used with");
    assert_eq!(cli.json("queue list").await["queues"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_declared_resource_is_forgotten_once_no_worker_names_it() {
    let cli = Cli::new().await;
    let worker = cli.node().builder().resource(Resource::new("host").concurrency(3)).start().await.unwrap();
    cli.run("resource show host").await.says("3 (declared for the resource)");
    worker.shutdown().await.unwrap();
    cli.run("resource forget host rate").await.tells(3, "the resource \"host\" has no declared setting");
    cli.run("resource forget host group_rate").await.tells(2, "is not a resource's setting");
    cli.run("resource forget host concurrency").await.says("has no settings left");
}

#[tokio::test]
async fn a_newcomer_is_led_from_an_undefined_resource_and_a_small_burst_to_a_running_job() {
    let cli = Cli::new().await;
    let job = NewJob::from_json("work", "main", "{}").uses(Use::new("tokens").with_key("acme").with_cost(900));
    cli.client.enqueue_many([job]).await.unwrap();
    cli.run("resource list").await.says("tokens 0 0 0 - - undefined");
    cli.run("resource show tokens acme").await.says("tokens (undefined, so no job");
    assert_finds(
        &cli.run("doctor --json").await,
        "resources",
        &["problem Nobody has declared the resource \"tokens\""],
    );

    cli.run("resource set tokens --rate 60000/m").await.says("Defined yes");
    assert_finds(&cli.run("doctor --json").await, "resources", &["costs 900 of the key \"acme\"", "room for over 100"]);
    cli.run("resource set tokens --burst 900").await.says("burst 900");
    assert_eq!(take(&queue(&cli), 1).await.len(), 1);
}
