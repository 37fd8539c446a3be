//! Migrating at once, without rights, and beside a dump or a replica.

use std::process::Stdio;

use evenkeel::{Client, ErrorKind, JobState::Succeeded};
use evenkeel_testing::Postgres;
use evenkeel_tests::{Act, Fixture, Other, Work, eventually, other};
use tokio::{io::AsyncWriteExt, process::Command};

use crate::deployment::routine::{client, everything_works, url, worker};

#[tokio::test]
async fn ten_migrations_at_once_all_succeed_whatever_the_default_isolation() {
    let postgres = Postgres::start();
    let observer = Fixture::on(postgres.url(), "observer").await;
    for isolation in ["read committed", "repeatable read", "serializable"] {
        observer.execute(&format!("alter database postgres set default_transaction_isolation = '{isolation}'")).await;
        // Whoever comes first waits for this schema, so all ten have seen that there is none.
        let mut connection = observer.connection().await;
        let obstacle = connection.transaction().await.unwrap();
        obstacle.batch_execute(&format!("create schema \"{isolation}\"")).await.unwrap();

        let clients = (0..10).map(|_| client(postgres.url(), isolation));
        let migrations: Vec<_> = clients.map(|client| tokio::spawn(async move { client.migrate().await })).collect();
        let waiting = "select count(*) from pg_locks where not granted";
        eventually("all ten wait", async || observer.value::<i64>(waiting).await == 10).await;
        obstacle.rollback().await.unwrap();

        for migration in migrations {
            migration.await.unwrap().unwrap();
        }
        client(postgres.url(), isolation).enqueue(&Work(None, Act::Nothing)).await.unwrap();
    }
}

#[tokio::test]
async fn everything_works_while_all_tables_are_published_for_logical_replication() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    fixture.execute("create publication everything for all tables").await;
    everything_works(&fixture, worker).await;
}

#[tokio::test]
async fn a_role_without_rights_is_told_so_and_can_migrate_a_schema_that_it_is_given() {
    let postgres = Postgres::start();
    let mut fixture = Fixture::on(postgres.url(), "theirs").await;
    fixture.execute("create role app login").await;
    let as_app = |schema| client(&url(&postgres, "app", "postgres"), schema);

    let error = as_app("ours").migrate().await.unwrap_err().to_string();
    assert!(error.contains("migrate the schema \"ours\"") && error.contains("permission denied"), "{error}");
    fixture.execute("create schema ours authorization app").await;
    fixture.client = as_app("theirs");
    let error = worker(&fixture).start().await.unwrap_err().to_string();
    assert!(error.contains("permission denied for schema theirs"), "{error}");

    fixture.client = as_app("ours");
    everything_works(&fixture, worker).await;
}

#[tokio::test]
async fn a_migration_that_fails_leaves_nothing_and_can_be_run_again() {
    let postgres = Postgres::start();
    let observer = Fixture::on(postgres.url(), "observer").await;
    observer.execute("create schema shared; create table shared.jobs ()").await;
    let client = client(postgres.url(), "shared");
    let error = client.migrate().await.unwrap_err().to_string();
    assert!(error.contains("migrate the schema \"shared\"") && error.contains("\"jobs\""), "{error}");
    assert_eq!(observer.value::<i64>("select count(*) from pg_tables where schemaname = 'shared'").await, 1);

    observer.execute("drop table shared.jobs").await;
    client.migrate().await.unwrap();
}

#[tokio::test]
async fn a_database_in_another_encoding_is_refused() {
    let postgres = Postgres::start();
    let observer = Fixture::on(postgres.url(), "observer").await;
    observer.execute("create database old encoding 'LATIN1' template template0").await;
    let error = Client::connect(&url(&postgres, "postgres", "old")).await.unwrap().migrate().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Schema);
    assert!(error.to_string().contains("LATIN1") && error.to_string().contains("UTF8"), "{error}");
}

/// Dumps a database and restores it as a new one, with this option of `pg_restore`.
pub(crate) async fn restore_as(postgres: &Postgres, from: &str, to: &str, option: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (path, from, to_url) =
        (file.path().to_str().unwrap(), url(postgres, "postgres", from), url(postgres, "postgres", to));
    for (program, arguments) in [
        ("pg_dump", &["--format=custom", "--file", path, &from][..]),
        ("createdb", &["--maintenance-db", &from, to]),
        ("pg_restore", &["--exit-on-error", option, "--dbname", &to_url, path]),
    ] {
        let output = Command::new(postgres.bin_dir().join(program)).args(arguments).output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[tokio::test]
async fn a_schema_that_is_restored_without_its_data_is_of_the_version_that_was_dumped() {
    let postgres = Postgres::start();
    let execute = async |database: &str, sql: &str| {
        let client = client(&url(&postgres, "postgres", database), "evenkeel");
        client.pool().get().await.unwrap().batch_execute(sql).await.unwrap();
    };
    let printed = evenkeel_core::migration_sql("evenkeel").unwrap();
    execute("postgres", "create database old").await;
    execute("old", include_str!("releases/dumps/0.1.0.sql")).await;
    execute("postgres", &printed).await;

    for (from, to) in [("postgres", "current"), ("old", "migrated"), ("old", "printed")] {
        restore_as(&postgres, from, to, "--schema-only").await;
        let restored_url = url(&postgres, "postgres", to);
        let schema = Client::connect(&restored_url).await.unwrap().diagnose().await.unwrap().swap_remove(1);
        assert_eq!(schema.summary().contains("is at version 1, and"), from == "old", "{}", schema.summary());
        if to != "migrated" {
            execute(to, &printed).await;
        }
        let restored = Fixture::on(&restored_url, "evenkeel").await;
        let _worker = worker(&restored).start().await.unwrap();
        restored.job_becomes(restored.client.enqueue(&Work(None, Act::Nothing)).await.unwrap(), Succeeded).await;
    }

    // Any other row that a migration stored would be missing from such a schema.
    let with_rows = "select array(select relname::text from pg_class
        where relnamespace = 'evenkeel'::regnamespace and relkind = 'r' and pg_relation_size(oid) > 0)";
    assert_eq!(Fixture::on(postgres.url(), "evenkeel").await.value::<Vec<String>>(with_rows).await, ["_migration"]);

    execute(
        "current",
        "alter table evenkeel._migration alter version set default 99, alter compatible_from set default 99",
    )
    .await;
    let error = Client::connect(&url(&postgres, "postgres", "current")).await.unwrap_err();
    assert!(error.to_string().contains("at version 99, which is too new"), "{error}");
}

#[tokio::test]
async fn everything_works_during_a_dump_and_the_dumped_jobs_run_once_restored() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    let large = Other(None, Act::Await("x".repeat(500_000)));
    let cancelled = fixture.client.enqueue(&large).await.unwrap();
    fixture.client.job(cancelled).cancel().await.unwrap();
    let dumped = fixture.client.enqueue(&Other(Some("acme".into()), Act::Nothing)).await.unwrap();

    // Nothing reads its output yet, so it stays at the large job with all its locks.
    let mut dump = Command::new(postgres.bin_dir().join("pg_dump"));
    let mut dump = dump.arg(postgres.url()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let has_locks = "select exists (
        select from pg_locks join pg_stat_activity using (pid)
        where application_name = 'pg_dump' and relation = 'evenkeel._failure'::regclass)";
    eventually("the dump has its locks", async || fixture.value(has_locks).await).await;
    everything_works(&fixture, worker).await;
    assert!(dump.try_wait().unwrap().is_none() && fixture.value::<bool>(has_locks).await);
    let dump = dump.wait_with_output().await.unwrap();
    assert!(dump.status.success());

    fixture.execute("create database restored").await;
    let restored_url = url(&postgres, "postgres", "restored");
    let mut restore = Command::new(postgres.bin_dir().join("psql"));
    restore.args(["--no-psqlrc", "--set=ON_ERROR_STOP=1", &restored_url]).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut restore = restore.spawn().unwrap();
    restore.stdin.take().unwrap().write_all(&dump.stdout).await.unwrap();
    assert!(restore.wait().await.unwrap().success());

    let restored = Fixture::on(&restored_url, "evenkeel").await;
    let _worker = worker(&restored).handler(other).start().await.unwrap();
    restored.job_becomes(dumped, Succeeded).await;
    let later = restored.client.enqueue(&Work(None, Act::Nothing)).await.unwrap();
    assert!(restored.job_becomes(later, Succeeded).await.id() > dumped);
}
