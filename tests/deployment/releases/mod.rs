//! Every release leaves a dump of an installation in use, which each later one must open and run.
//!
//! `DUMP=overwrite scripts/test --test suite releases::a_live` writes this version's.

mod from_0_1;
mod opens;
mod runs;
mod scene;

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

use evenkeel_testing::Postgres;
use evenkeel_tests::Fixture;
use tokio::process::Command;

use crate::deployment::routine::{client, url};

const FINGERPRINT: &str = "-- Released: ";

fn dumps() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("deployment/releases/dumps")
}

fn this_releases_dump() -> PathBuf {
    dumps().join(concat!(env!("CARGO_PKG_VERSION"), ".sql"))
}

fn files_in(directory: &Path) -> BTreeSet<PathBuf> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// A line for each migration, with the hash of its text.
async fn fingerprints(fixture: &Fixture) -> String {
    let (connection, mut lines) = (fixture.connection().await, String::new());
    for path in files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/core/sql/migrations")) {
        let text = fs::read(&path).unwrap();
        let hash = connection.query_one("select encode(sha256($1), 'hex')", &[&text]).await.unwrap();
        lines += &format!("{FINGERPRINT}{} {}\n", path.file_name().unwrap().display(), hash.get::<_, &str>(0));
    }
    lines
}

/// Plain SQL that any supported server loads, without psql.
async fn dump(postgres: &Postgres) -> String {
    let mut command = Command::new(postgres.bin_dir().join("pg_dump"));
    command.args(["--schema=evenkeel", "--no-owner", "--column-inserts", "--rows-per-insert=100", postgres.url()]);
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let is_portable = |line: &&str| {
        !line.starts_with('\\')
            && !line.starts_with("SET transaction_timeout")
            && !line.ends_with("SET COMPRESSION lz4;\n")
    };
    String::from_utf8(output.stdout).unwrap().split_inclusive('\n').filter(is_portable).collect()
}

/// Loads a dump into a new database, as if it were ten minutes old, and returns its URL.
async fn load(postgres: &Postgres, database: &str, dump: &str) -> String {
    let execute = async |database: &str, sql: &str| {
        let client = client(&url(postgres, "postgres", database), "evenkeel");
        client.pool().get().await.unwrap().batch_execute(sql).await.unwrap();
    };
    execute("postgres", &format!("create database \"{database}\"")).await;
    execute(database, dump).await;
    execute(database, include_str!("as_released.sql")).await;
    url(postgres, "postgres", database)
}

/// The same, and migrates it.
async fn restore(postgres: &Postgres, database: &str, dump: &str) -> Fixture {
    Fixture::on(&load(postgres, database, dump).await, "evenkeel").await
}

async fn schema(fixture: &Fixture) -> BTreeSet<String> {
    fixture.value::<Vec<String>>(include_str!("schema.sql")).await.into_iter().collect()
}

#[tokio::test]
async fn a_live_installation_that_is_dumped_and_restored_opens_whole_and_runs() {
    let postgres = Postgres::start();
    let live = Fixture::on(postgres.url(), "evenkeel").await;
    let _worker = scene::set(&live).await;
    let dump = dump(&postgres).await;

    let restored = restore(&postgres, "restored", &dump).await;
    assert_ne!(restored.client.purge_lock_key().await.unwrap(), live.client.purge_lock_key().await.unwrap());
    opens::whole(&restored).await;
    runs::to_the_end(&restored).await;
    if env::var_os("DUMP").is_some_and(|mode| mode == "overwrite") {
        fs::write(this_releases_dump(), fingerprints(&live).await + &dump).unwrap();
    }
}

#[tokio::test]
async fn the_dump_of_each_release_migrates_to_todays_schema_and_opens_whole_and_runs() {
    assert!(this_releases_dump().exists(), "this version has no dump: {} says how to make it", file!());
    let postgres = Postgres::start();
    let today = schema(&Fixture::on(postgres.url(), "evenkeel").await).await;
    for path in files_in(&dumps()) {
        let release = path.file_stem().unwrap().to_str().unwrap();
        let restored = restore(&postgres, release, &fs::read_to_string(&path).unwrap()).await;
        let migrated = schema(&restored).await;
        let different: Vec<_> = migrated.symmetric_difference(&today).collect();
        assert!(different.is_empty(), "no migration brings these from {release} up to date: {different:#?}");
        opens::whole(&restored).await;
        runs::to_the_end(&restored).await;
    }
}

#[tokio::test]
async fn a_released_migration_never_changes() {
    let today = fingerprints(&Fixture::new().await).await;
    for path in files_in(&dumps()) {
        let dump = fs::read_to_string(&path).unwrap();
        let released: String = dump.split_inclusive('\n').take_while(|line| line.starts_with(FINGERPRINT)).collect();
        assert!(
            !released.is_empty() && today.starts_with(&released),
            "a migration has changed since {path:?}: undo that, and add a new one\n{released}is now\n{today}"
        );
    }
}
