//! The pull API as a consumer in another language uses it.

use evenkeel::{JobId, JobState};
use evenkeel_tests::{Act, Fixture, Other, QUEUE, within_patience};
use serde_json::{Value, json};
use tokio_postgres::error::SqlState;

use crate::manage::common::*;

/// The statuses of a fetch's rows.
async fn statuses(fixture: &Fixture, arguments: &str) -> String {
    fixture.value(&format!("select string_agg(status, ' ') from evenkeel.fetch({arguments})")).await
}

/// Adds a job, fetches it, and returns its id with the arguments that name its claim.
async fn claim(fixture: &Fixture, group: &str) -> (JobId, String) {
    let id = add(fixture, group, 1).await[0];
    (id, fixture.value("select id || ', ' || claim from evenkeel.fetch('main')").await)
}

fn block_of_the_manual(language: &str) -> &'static str {
    let page = include_str!("../../docs/pull.md");
    page.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

#[tokio::test]
async fn the_manuals_psql_consumer_drains_a_queue() {
    let fixture = Fixture::new().await;
    let mut ids = Vec::new();
    for payload in [r#"{"name": "O''Neil \\ :id"}"#, "{}", r#"{"name": "Zoë"}"#] {
        let enqueue = format!("select evenkeel.enqueue('greet', '{payload}', 'greetings', 'acme')");
        ids.push(JobId::from(fixture.value::<i64>(&enqueue).await));
    }

    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("consume.sql"), fixture.sql(block_of_the_manual("sql"))).unwrap();
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-c", block_of_the_manual("sh")]).current_dir(&directory).env("DATABASE_URL", &fixture.url);
    let output = within_patience("the consumer's end", shell.kill_on_drop(true).output()).await.unwrap();
    assert!(output.status.success(), "{output:?}");

    assert_eq!(fixture.job(ids[0]).await.output::<String>().unwrap().unwrap(), r"Hello, O'Neil \ :id");
    assert_eq!(fixture.job(ids[1]).await.failures()[0].error(), "the payload has no name");
    assert_eq!(fixture.job(ids[2]).await.output::<String>().unwrap().unwrap(), "Hello, Zoë");
}

#[tokio::test]
async fn a_fetch_obeys_limits_and_kinds_and_returns_jobs_by_priority() {
    let fixture = Fixture::new().await;
    fixture.client.queue(QUEUE).set_group_concurrency(2).await.unwrap();
    let limited = add(&fixture, "acme", 3).await;
    let urgent = fixture.client.enqueue(&Other(None, Act::Nothing)).priority(1).max_attempts(3).await.unwrap();
    assert_eq!(statuses(&fixture, "'main', 9, kinds => '{unknown}'").await, "empty");

    let fetch = "select json_agg(json_build_array(id, kind, group_key, attempt, max_attempts, payload))::text
        from evenkeel.fetch('main', 9, kinds => '{work,other,work}')";
    let of_acme = |id| json!([id, "work", "acme", 1, 20, ["acme", "Nothing"]]);
    assert_eq!(
        serde_json::from_str::<Value>(&fixture.value::<String>(fetch).await).unwrap(),
        json!([[urgent, "other", null, 1, 3, [null, "Nothing"]], of_acme(limited[0]), of_acme(limited[1])])
    );
    assert_eq!(statuses(&fixture, "'main'").await, "empty");
}

#[tokio::test]
async fn a_queue_that_another_transaction_holds_is_busy_and_not_empty() {
    let fixture = Fixture::new().await;
    assert_eq!(statuses(&fixture, "'main'").await, "empty");
    add(&fixture, "acme", 2).await;
    let mut connection = fixture.connection().await;
    let holder = connection.transaction().await.unwrap();
    holder.batch_execute(&fixture.sql("select evenkeel.fetch('main')")).await.unwrap();

    assert_eq!(statuses(&fixture, "'main'").await, "busy");
    holder.rollback().await.unwrap();
    assert_eq!(statuses(&fixture, "'main', 5").await, "job job");
}

#[tokio::test]
async fn each_outcome_is_recorded_once_and_then_the_claim_is_stale() {
    let fixture = Fixture::new().await;
    for (call, state, attempt) in [
        ("complete(?, '[1]')", JobState::Succeeded, 1),
        ("fail(?, 'no', retry_after => '100000 years')", JobState::Scheduled, 1),
        ("give_up(?, 'no')", JobState::Dead, 1),
        ("snooze(?, '1 hour')", JobState::Scheduled, 0),
        ("snooze(?, '-1 hour')", JobState::Ready, 0),
    ] {
        let (id, claim) = claim(&fixture, "acme").await;
        let extend = format!("select evenkeel.extend({claim}, '1 hour')");
        let report = format!("select evenkeel.set_progress({claim}, '0.5')");
        let end = format!("select evenkeel.{}", call.replace('?', &claim));
        for (standing, holds) in [("held", true), ("stale", false)] {
            assert_eq!(fixture.value::<String>(&extend).await, standing);
            assert_eq!((fixture.value(&report).await, fixture.value(&end).await), (holds, holds), "{call}");
        }
        let job = fixture.job(id).await;
        assert_eq!((job.state(), job.attempt(), job.progress().unwrap()), (state, attempt, Some(0.5)), "{call}");
    }
}

#[tokio::test]
async fn a_huge_output_or_error_is_cut_and_the_outcome_stands() {
    let fixture = Fixture::new().await;
    let (id, held) = claim(&fixture, "acme").await;
    fixture.execute(&format!("select evenkeel.complete({held}, to_jsonb(repeat('x', 1048576)))")).await;
    let job = fixture.job(id).await;
    assert_eq!(job.state(), JobState::Succeeded);
    assert!(job.output::<Value>().unwrap_err().to_string().contains("1048576"), "{job:?}");
    assert!(fixture.value::<bool>("select output is null and output_error like '%1 MiB%' from evenkeel.jobs").await);

    let (id, held) = claim(&fixture, "acme").await;
    fixture.execute(&format!("select evenkeel.give_up({held}, repeat('€', 10000))")).await;
    assert_eq!(fixture.job(id).await.failures()[0].error(), "€".repeat(5461) + "… (cut from 30000 bytes)");
}

#[tokio::test]
async fn bad_arguments_are_refused_with_their_cause_and_change_nothing() {
    let fixture = Fixture::new().await;
    let (id, claim) = claim(&fixture, "acme").await;
    add(&fixture, "acme", 1).await;
    let connection = fixture.connection().await;
    for (call, cause) in [
        ("fetch(null)", "queue name is empty"),
        ("fetch('main', 0)", "1 to 1000"),
        ("fetch('main', 1001)", "1 to 1000"),
        ("fetch('main', null)", "not null"),
        ("fetch('main', lease => '0')", "longer than zero"),
        ("fetch('main', lease => null)", "longer than zero"),
        ("fetch('main', kinds => '{}')", "kinds is empty"),
        ("fetch('main', kinds => '{work,null}')", "kind name is empty"),
        ("extend(?, '-1 s')", "longer than zero"),
        ("complete(null, null)", "id or the claim is null"),
        ("fail(?, null)", "error is null"),
        ("give_up(?, null)", "error is null"),
        ("snooze(?, null)", "delay is null"),
        ("set_progress(?, null)", "progress is null"),
        ("set_progress(?, to_jsonb(repeat('x', 65535)))", "65536"),
        ("set_progress(?, (repeat('[', 65) || repeat(']', 65))::jsonb)", "64 levels"),
    ] {
        let sql = fixture.sql(&format!("select evenkeel.{}", call.replace('?', &claim)));
        let error = connection.batch_execute(&sql).await.unwrap_err();
        let error = error.as_db_error().unwrap();
        assert!(
            *error.code() == SqlState::INVALID_PARAMETER_VALUE && error.message().contains(cause),
            "{call}: {error}"
        );
    }
    assert_eq!(listed(&fixture.client.jobs().state(JobState::Running)).await, [id]);
}
