use evenkeel::{Queue, Rate, Tier};
use evenkeel_tests::{HOUR, QUEUE};

use crate::kit::Cli;

#[tokio::test]
async fn doctor_lists_the_settings_that_no_worker_names_with_the_command_that_forgets_them() {
    let cli = Cli::new().await;
    let trial = Tier::new("free trial").rate(Rate::per_minute(5));
    let old = Queue::new(QUEUE).group_concurrency(4).tier(trial).keep_dead(HOUR * 24 * 90);
    let old = cli.node().builder().queue(old).start().await.unwrap();
    let new = cli.worker().await;
    cli.run("doctor").await.says("ok settings");
    cli.run("queue forget main keep_dead").await.tells(2, "names it");
    old.shutdown().await.unwrap();

    let forget = "queue forget main keep_dead 'tier.free trial.rate'";
    let listed = "no live worker names: keep_dead = 90d, tier.free trial.rate = 5/min.";
    cli.run("doctor").await.says("warning settings").says(listed).says(&format!("`evenkeel {forget}`"));
    cli.run(forget).await.says("Group concurrency 1 (declared for the queue)");
    cli.run("doctor").await.says("ok settings");
    cli.run(forget).await.tells(3, "no declared setting \"keep_dead\"");
    cli.run("queue forget main limit").await.tells(2, "group_concurrency");
    new.shutdown().await.unwrap();
}
