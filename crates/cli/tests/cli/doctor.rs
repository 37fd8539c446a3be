use evenkeel_testing::{Postgres, faults::PgBouncer};
use evenkeel_tests::{Act, Elsewhere, Fixture, Other, eventually};

use crate::kit::{Cli, Ran};

/// The severity, summary and advice of each finding of one check.
fn findings(ran: &Ran, check: &str) -> String {
    let answer = ran.json();
    let found = answer["findings"].as_array().unwrap().iter().filter(|finding| finding["check"] == check);
    let parts = found.flat_map(|finding| ["severity", "summary", "advice"].map(|part| finding[part].as_str()));
    parts.flatten().collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub(crate) fn assert_finds(ran: &Ran, check: &str, phrases: &[&str]) {
    let found = findings(ran, check);
    assert!(phrases.iter().all(|phrase| found.contains(phrase)), "not all of {phrases:?} in: {found}");
}

#[tokio::test]
async fn queues_and_kinds_that_no_worker_serves_are_problems() {
    let cli = Cli::new().await;
    let worker = cli.worker().await;
    cli.run("doctor --listen-url ''").await.says("ok schema").says("ok queues");
    cli.client.enqueue(&Other(None, Act::Nothing)).await.unwrap();
    cli.client.enqueue(&Elsewhere(None, Act::Nothing)).await.unwrap();
    cli.client.queue("main").pause().await.unwrap();
    let ran = cli.run("doctor --json").await.exits(8);
    assert_finds(
        &ran,
        "queues",
        &["problem No live worker serves the queue \"elsewhere\"", "serves: \"other\"", "is paused"],
    );
    worker.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_schema_that_is_too_new_is_a_finding_and_stops_the_other_commands() {
    let cli = Cli::new().await;
    cli.execute("insert into evenkeel._migration (version, compatible_from) values (99, 99)").await;
    assert_finds(&cli.run("doctor --json").await.exits(8), "schema", &["problem", "upgrade `evenkeel-cli`"]);
    cli.run("status").await.tells(5, "too new");
}

#[tokio::test]
async fn a_pooler_that_swallows_notifications_is_found_out() {
    let postgres = Postgres::start();
    let pooler = PgBouncer::start(&postgres);
    let cli = Cli(Fixture::on(pooler.url(), "evenkeel").await);
    assert_finds(
        &cli.run("doctor --json --strict").await.exits(8),
        "listen",
        &["warning", "did not arrive", "listen_url"],
    );
    cli.run(&format!("doctor --listen-url {}", postgres.url())).await.says("ok listen");
}

#[tokio::test]
async fn old_snapshots_bloat_and_a_lack_of_vacuum_are_found_with_their_remedies() {
    let postgres = Postgres::builder().setting("max_prepared_transactions", "1").start();
    let cli = Cli(Fixture::on(postgres.url(), "evenkeel").await);
    cli.run("doctor --strict").await.says("ok snapshots").says("ok autovacuum").says("ok bloat");

    cli.execute("alter table evenkeel._failure set (autovacuum_enabled = off)").await;
    cli.execute("begin; select pg_current_xact_id(); prepare transaction 'forgotten'").await;
    let holder = cli.connection().await;
    holder.batch_execute("set application_name = report; begin isolation level repeatable read").await.unwrap();
    let pid: i32 = holder.query_one("select pg_backend_pid()", &[]).await.unwrap().get(0);
    let ran = cli.run("doctor --json --snapshot-age 0s").await.exits(8);
    let end_it = format!("pg_terminate_backend({pid})");
    assert_finds(
        &ran,
        "snapshots",
        &["application \"report\"", "idle in transaction", &end_it, "rollback prepared 'forgotten'"],
    );
    assert_finds(&ran, "autovacuum", &["problem", "alter table evenkeel._failure reset (autovacuum_enabled)"]);

    // A session reports its statistics when it ends, at the latest.
    let churn = "insert into evenkeel._failure select n, 1, now(), 1, '' from generate_series(1, 100001) n;
        delete from evenkeel._failure";
    Fixture::on(postgres.url(), "evenkeel").await.execute(churn).await;
    let is_bloated = async || findings(&cli.run("doctor --json").await, "bloat").contains("vacuum evenkeel._failure");
    eventually("the dead rows are reported", is_bloated).await;

    cli.execute("alter system set autovacuum = off").await;
    cli.execute("select pg_reload_conf()").await;
    let is_off = async || findings(&cli.run("doctor --json").await, "autovacuum").contains("the whole server");
    eventually("autovacuum is reported as off", is_off).await;
}

#[tokio::test]
async fn a_connection_that_takes_no_writes_is_a_problem() {
    let postgres = Postgres::start();
    let cli = Cli(Fixture::on(postgres.url(), "evenkeel").await);
    cli.execute("alter role current_user set default_transaction_read_only = on").await;
    assert_finds(&cli.run("doctor --json").await.exits(8), "server", &["problem", "takes no writes", "primary"]);
}
