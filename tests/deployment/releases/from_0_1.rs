//! The migration of what 0.1.0 stored, in cases that its dump does not hold.

use evenkeel::ErrorKind;
use evenkeel_testing::Postgres;
use evenkeel_tests::{Fixture, PATIENCE, eventually, within_patience};
use serde_json::Value;

use super::load;
use crate::deployment::routine::client;

const DUMP: &str = include_str!("dumps/0.1.0.sql");

#[tokio::test]
async fn a_note_that_replaced_an_output_reads_as_an_omitted_output_and_its_lookalikes_stay() {
    let notes = [
        r#"{"omitted": "the output has 2000000 bytes, and the limit is 1048576 (1 MiB)"}"#,
        r#"{"omitted":"the output cannot be written as JSON: no \"such\" key"}"#,
    ];
    let lookalikes = [r#"{"omitted":"the output of step 2","kept":"the rest"}"#, r#"{"omitted":"rows"}"#, "[1]"];
    let postgres = Postgres::start();
    for setting in ["on", "off"] {
        let url = load(&postgres, setting, DUMP).await;
        let connection = client(&url, "evenkeel").pool().get().await.unwrap();
        let store = "insert into evenkeel._finished (
                id, output, finished_at, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, payload, state)
            values ($1, $2::text::json, now(), now(), now(), 1, 0, 0, 'main', 'task', '', '1', 'succeeded')";
        for (id, output) in (100_i64..).zip(notes.iter().chain(&lookalikes)) {
            connection.execute(store, &[&id, output]).await.unwrap();
        }
        let alter = format!("alter database \"{setting}\" set standard_conforming_strings = {setting}");
        connection.batch_execute(&alter).await.unwrap();

        let fixture = Fixture::on(&url, "evenkeel").await;
        for (id, note) in (100_i64..).zip(notes) {
            let note: Value = serde_json::from_str(note).unwrap();
            let read = fixture.job(id.into()).await.output::<Value>().unwrap_err();
            let waited = fixture.client.job(id).wait::<Value>(PATIENCE).await.unwrap_err();
            for error in [read, waited] {
                assert_eq!(error.kind(), ErrorKind::OutputOmitted, "{error}");
                assert!(error.to_string().contains(note["omitted"].as_str().unwrap()), "{error}");
            }
        }
        for (id, output) in (102_i64..).zip(lookalikes) {
            assert_eq!(fixture.job(id.into()).await.output::<Value>().unwrap(), serde_json::from_str(output).ok());
        }
    }
}

#[tokio::test]
async fn a_migration_that_waits_for_a_long_reader_lets_producers_pass() {
    let postgres = Postgres::start();
    let url = load(&postgres, "old", DUMP).await;
    let old = client(&url, "evenkeel");
    let (mut reader, producer) = (old.pool().get().await.unwrap(), old.pool().get().await.unwrap());
    let report = reader.transaction().await.unwrap();
    report.batch_execute("table evenkeel._failure").await.unwrap();

    let migration = tokio::spawn(async move { Fixture::on(&url, "evenkeel").await });
    let is_awaited = "select exists (select from pg_locks where not granted)";
    eventually("the migration waits", async || producer.query_one(is_awaited, &[]).await.unwrap().get(0)).await;
    let enqueue = "select evenkeel.enqueue('task', '\"meanwhile\"', 'main', null, unique_key => 'one')";
    let id: i64 = within_patience("the enqueue", producer.query_one(enqueue, &[])).await.unwrap().get(0);
    within_patience("a look at the queues", producer.batch_execute("table evenkeel._kind")).await.unwrap();
    assert!(!migration.is_finished());

    report.commit().await.unwrap();
    let migrated = within_patience("the migration", migration).await.unwrap();
    assert_eq!(migrated.job(id.into()).await.kind(), "task");
}
