use serde_json::json;

use crate::kit::Cli;

#[tokio::test]
async fn a_queue_is_limited_paused_resumed_and_cleared() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 2).await;
    let queue = cli
        .json(
            "queue set main --group-concurrency 3 --group-rate '100 per Minute' --concurrency 9 --rate 20/s --burst 5",
        )
        .await;
    assert_eq!(queue["group_concurrency"], json!({ "value": 3, "source": "queue", "declared": null }));
    assert_eq!(queue["group_rate"]["value"], json!({ "claims": 100, "period_seconds": 60.0, "burst": 1 }));
    assert_eq!(queue["jobs"]["ready"], json!({ "value": 2, "exact": true }));
    cli.run("queue list").await.says("main 0 2 3 100/min 9 20/s, burst 5 no worker");

    assert_eq!(cli.json("queue pause main").await["paused"], true);
    let queue = cli.json("queue clear main --rate").await;
    assert_eq!([&queue["rate"]["value"], &queue["concurrency"]["value"]], [&json!(null), &json!(9)]);
    cli.run("queue clear main").await.says("Paused yes").says("Group concurrency unlimited Group rate unlimited");
    cli.run("queue resume main").await.says("Paused no");
    cli.run("queue show main").await.says("0 scheduled, 0 suspended, 2 ready").says("Unserved kinds work");
}

#[tokio::test]
async fn a_group_is_limited_paused_snoozed_resumed_and_cleared() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 1).await;
    cli.run("group set main acme --concurrency 4 --rate 20/s --weight 3").await.says("Weight 3 (set for the group");
    cli.run("group set main acme --burst 5").await.says("20/s, burst 5");
    cli.run("group pause main acme").await.says("Its group is paused.").says("group resume main acme");
    assert!(cli.json("group snooze main acme '10 minutes'").await["snoozed_until"].is_string());
    let group = cli.json("group resume main acme").await;
    assert_eq!([&group["paused"], &group["snoozed_until"]], [&json!(false), &json!(null)]);
    cli.run("group clear main acme --weight").await.says("Concurrency 4").says("Weight 1");
    cli.run("group clear main acme").await.says("Concurrency unlimited Rate unlimited");
}

#[tokio::test]
async fn groups_are_listed_in_pages() {
    let cli = Cli::new().await;
    for key in ["-7", "a", "b"] {
        cli.jobs_of(key, 1).await;
    }
    assert_eq!(cli.json("group list -n 2").await["next"], json!({ "main": "a" }));
    cli.run("group list main -n 2").await.tells(0, "--after=a");
    let rest = cli.json("group list main --after a").await;
    assert_eq!([&rest["groups"][0]["key"], &rest["next"]], [&json!("b"), &json!({})]);
    cli.run("group pause main -7").await.says("group resume -- main -7");
}

#[tokio::test]
async fn groups_are_found_in_more_queues_and_pages_than_one_statement_reads() {
    let cli = Cli::new().await;
    cli.execute("select evenkeel.enqueue('work', '0', 'queue ' || n, 'acme') from generate_series(1, 100) n").await;
    cli.execute("select evenkeel.enqueue('work', '0', 'wide', 'Birch ' || n) from generate_series(1001, 2200) n").await;
    for (line, groups) in [("list -n 1100", 1200), ("list --prefix ac", 100), ("list --waiting -n 2", 102)] {
        assert_eq!(cli.json(&format!("group {line}")).await["groups"].as_array().unwrap().len(), groups, "{line}");
    }
    assert_eq!(cli.json("group list -n 1100").await["next"], json!({ "wide": "Birch 2100" }));
    cli.run("group list --prefix birch").await.tells(0, "Did you mean \"Birch 1001\"?");
    cli.run("job list --group 'birch 1500'").await.tells(3, "Did you mean \"Birch 1500\"?");
}

#[tokio::test]
async fn a_tier_gives_its_limits_to_its_groups() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 1).await;
    cli.run("tier set main pro --concurrency 10 --rate 5/s --weight 2 --create").await.says("10 (set for the tier");
    cli.run("tier assign acme pro").await.says("is in the tier \"pro\"");
    cli.run("tier list").await.says("pro 1 main 10 5/s 2");
    assert_eq!(cli.json("group show main acme").await["concurrency"]["source"], "tier");
    cli.run("tier clear main pro --rate").await.says("Rate unlimited");
    assert_eq!(cli.json("tier list main").await["tiers"][0]["limits"][0]["concurrency"]["value"], 10);
    cli.run("tier clear main pro").await.says("none of its own");
    cli.run("tier unassign acme").await.says("in no tier");
    assert_eq!(cli.json("tier list").await, json!({ "tiers": [] }));
}

#[tokio::test]
async fn one_bad_flag_keeps_all_from_being_set() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 1).await;
    for (line, cause) in [
        ("group set main acme --concurrency 4 --weight 0", "1..=1000"),
        ("group set main acme --concurrency 4 --rate 20", "as in `20/s`"),
        ("group set main acme --concurrency 4 --rate 0/s", "pause instead"),
        ("group set main acme --concurrency 4 --burst 5", "a burst needs a rate"),
        ("group set main acme --rate 1/s --concurrency -1", "whole number from 0"),
        ("group set main acme", "--concurrency"),
        ("queue set main --rate 1/s --group-rate unlimited --group-burst 2", "a burst needs a rate"),
        ("tier set main pro --create --weight 2 --burst 5", "a burst needs a rate"),
    ] {
        cli.run(line).await.tells(2, cause);
    }
    assert_eq!(cli.value::<i64>("select count(*) from evenkeel._limit").await, 0);
}

#[tokio::test]
async fn a_setting_that_the_database_refuses_keeps_all_from_being_set() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 1).await;
    cli.execute("alter table evenkeel._limit add check (weight is null and scope <> 'groups')").await;
    cli.run("group set main acme --rate 5/s --weight 2 --concurrency 4").await.tells(1, "check constraint");
    cli.run("queue set main --rate 5/s --group-concurrency 4").await.tells(1, "check constraint");
    assert_eq!(cli.value::<i64>("select count(*) from evenkeel._limit").await, 0);
}

#[tokio::test]
async fn a_queue_that_nothing_uses_gets_a_suggestion_unless_it_is_to_be_created() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 1).await;
    for line in [
        "queue show mian",
        "queue pause MAIN",
        "queue resume mian",
        "queue clear mian",
        "group list mian",
        "group set mian acme --weight 2",
        "tier set mian pro --weight 2",
        "job list --queue mian",
        "job delete --queue mian --yes",
        "job enqueue work {} --queue mian",
        "schedule set tick work --every 1h --queue mian",
    ] {
        cli.run(line).await.tells(3, "Did you mean \"main\"?");
    }
    cli.run("queue set other --concurrency 1").await.tells(3, "The queues are \"main\". If you mean it, pass --create");
    assert_eq!(cli.json("queue list").await["queues"].as_array().unwrap().len(), 1);
    cli.run("queue set other --concurrency 1 --create").await.says("Concurrency 1");
    cli.run("queue pause other").await.says("Paused yes");
}

#[tokio::test]
async fn a_key_or_a_tier_in_another_letter_case_gets_a_suggestion() {
    let cli = Cli::new().await;
    cli.jobs_of("AcmeCorp-7", 1).await;
    cli.client.job(cli.jobs_of("birch", 1).await[0]).cancel().await.unwrap();
    cli.client.assign_tier("cobalt", "pro").await.unwrap();
    for line in [
        "group pause main acmecorp-7",
        "group show main 'AcmeCorp-7 '",
        "job list -g ACMECORP-7",
        "tier assign acmecorp-7 pro",
    ] {
        cli.run(line).await.tells(3, "Did you mean \"AcmeCorp-7\"?");
    }
    cli.run("group list --prefix acme").await.tells(0, "Did you mean \"AcmeCorp-7\"?");
    cli.run("group list --prefix birch").await.tells(0, "also finds finished jobs");
    cli.run("group erase Birch --yes").await.tells(3, "Did you mean \"birch\"?");
    cli.run("tier assign birch Pro").await.tells(3, "Did you mean \"pro\"?");
    cli.run("tier set main PRO --weight 2").await.tells(3, "Did you mean \"pro\"?");
    assert_eq!(cli.value::<i64>("select count(*) from evenkeel._limit").await, 0);

    cli.run("group pause main acmecorp-7 --create").await.says("Paused yes");
    cli.run("group set main AcmeCorp-8 --weight 2").await.says("Weight 2").tells(0, "Did you mean \"AcmeCorp-7\"?");
}

#[tokio::test]
async fn a_group_is_held_listed_and_released() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 1).await;
    assert_eq!(cli.run("group hold ACME unpaid").await.code, Some(3));
    cli.run("group hold acme unpaid").await.says("is held as").says("group release acme unpaid");
    assert_eq!(cli.json("group hold acme abuse").await["holds"][0]["name"], "abuse");
    cli.run("group holds").await.says("acme abuse").says("acme unpaid");
    cli.run("group list").await.says("held");
    cli.run("group show main acme").await.says("Held abuse since").says("group release acme abuse");

    let mistyped = cli.run("group release acme unpayed").await;
    assert!(
        mistyped.code == Some(3) && mistyped.stderr.contains(r#"still held as ["abuse", "unpaid"]"#),
        "{mistyped:?}"
    );
    cli.run("group release acme unpaid").await.says(r#"still held as ["abuse"]"#);
    assert_eq!(cli.json("group holds --prefix a").await["groups"][0]["holds"].as_array().unwrap().len(), 1);
}
