use std::process::Stdio;

use evenkeel::{Client, JobState};
use evenkeel_testing::{Postgres, TestDatabase};
use evenkeel_tests::Fixture;
use tokio::process::Command;

use crate::kit::{Cli, command, run};

#[tokio::test]
async fn a_missing_schema_is_named_until_it_is_migrated() {
    let database = TestDatabase::new().await;
    let evenkeel = async |line: &str| {
        run(command(line).args(["--database-url", database.url(), "--schema", database.schema()]), b"").await
    };
    evenkeel("status").await.tells(5, "run `evenkeel migrate`");
    assert!(evenkeel("doctor").await.exits(8).stdout.contains("run `evenkeel migrate`"));
    for _ in 0..2 {
        evenkeel("migrate").await.says("is up to date");
    }
    evenkeel("status").await.says("0 live workers");
}

#[tokio::test]
async fn the_printed_sql_makes_a_schema_that_works_in_a_transaction_or_outside_one() {
    let postgres = Postgres::start();
    let psql = async |script: String| {
        let mut psql = Command::new(postgres.bin_dir().join("psql"));
        psql.args(["-XqAt", "-v", "ON_ERROR_STOP=1", postgres.url()]);
        run(psql.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()), script.as_bytes()).await
    };
    for (schema, begin, end) in [("evenkeel", "", ""), ("Odd \"name\"; --", "begin;", "commit;")] {
        let sql = run(command("migrate --print --schema").arg(schema), b"").await.exits(0).stdout;
        assert!(!sql.contains("${"), "Flyway would take that for a placeholder");
        psql(format!("begin; {sql} rollback;")).await.exits(0);
        let client = Client::builder().url(postgres.url()).schema(schema).build().unwrap();
        assert!(client.queues().await.is_err());

        let ran = psql(format!("{begin} {sql} show check_function_bodies; {sql} {end}")).await.exits(0);
        assert_eq!([ran.stdout.as_str(), ran.stderr.as_str()], ["on\n", ""]);
        assert!(client.queues().await.is_ok());

        let cli = Cli(Fixture::on(postgres.url(), schema).await);
        assert_eq!(cli.value::<i64>("select count(*) from evenkeel._migration").await, 2);
        let worker = cli.worker().await;
        cli.job_becomes(cli.jobs_of("acme", 1).await[0], JobState::Succeeded).await;
        worker.shutdown().await.unwrap();

        cli.execute("insert into evenkeel._migration (version, compatible_from) values (99, 99)").await;
        assert!(psql(sql).await.exits(3).stderr.contains("at version 99, which is too new"));
    }
    run(&mut command("migrate --print --schema a$b"), b"").await.tells(2, "the schema name");
}
