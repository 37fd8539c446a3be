//! The SQL function `enqueue`, and the views.

use std::time::{Duration, SystemTime};

use evenkeel::{
    Job,
    JobState::{Dead, Ready, Scheduled, Succeeded},
    Outcome,
};
use evenkeel_tests::{Fixture, scene::worker};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_postgres::error::{DbError, SqlState};

use crate::jobs::common::{Thrice, assert_says, enqueue_from_sql, stored_jobs};

async fn refusal(fixture: &Fixture, arguments: &str) -> DbError {
    let sql = fixture.sql(&format!("select evenkeel.enqueue({arguments})"));
    let error = fixture.connection().await.batch_execute(&sql).await.expect_err(arguments);
    error.as_db_error().unwrap().clone()
}

#[tokio::test]
async fn a_job_from_sql_reaches_its_typed_handler_and_shows_in_the_view() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "export", queue = "exports")]
    struct Export {
        #[job(group)]
        tenant: String,
        report: u64,
    }

    let fixture = Fixture::new().await;
    let export = |job: Export| async move { anyhow::Ok(format!("{}-{}.csv", job.tenant, job.report)) };
    let _worker = worker(&fixture).handler(export).start().await.unwrap();
    let arguments =
        r#"kind => 'export', payload => '{"tenant": "acme", "report": 7}', queue => 'exports', group_key => 'acme'"#;
    fixture.job_becomes(enqueue_from_sql(&fixture, arguments).await, Succeeded).await;

    let row = "select json_build_array(queue, kind, group_key, attempt, payload -> 'report', output)::text from evenkeel.jobs";
    let row: Value = serde_json::from_str(&fixture.value::<String>(row).await).unwrap();
    assert_eq!(row, json!(["exports", "export", "acme", 1, 7, "acme-7.csv"]));
}

#[tokio::test]
async fn options_are_stored_and_null_means_the_default() {
    let fixture = Fixture::new().await;
    let id = enqueue_from_sql(&fixture, "'k', '{}', 'q', null, priority => -9, run_at => to_timestamp(4e9)").await;
    let job = fixture.job(id).await;
    assert_eq!((job.state(), job.priority(), job.group()), (Scheduled, -9, None));
    assert_eq!(job.run_at(), SystemTime::UNIX_EPOCH + Duration::from_secs(4_000_000_000));

    for options in ["null, null, null, null, null", "run_at => '-infinity'"] {
        let job = fixture.job(enqueue_from_sql(&fixture, &format!("'k', '{{}}', 'q', null, {options}")).await).await;
        assert_eq!((job.state(), job.priority(), job.run_at()), (Ready, 0, job.created_at()));
    }
}

#[tokio::test]
async fn a_job_from_sql_has_the_attempts_of_its_kind_unless_it_has_its_own() {
    let fixture = Fixture::new().await;
    let fail = |_: Thrice| async { Outcome::retry_after(Duration::ZERO, "no") };
    let _worker = worker(&fixture).handler(fail).start().await.unwrap();
    for (option, attempts) in [("", 3), (", max_attempts => 1", 1), (", max_attempts => 5", 5)] {
        let id = enqueue_from_sql(&fixture, &format!("'thrice', 'null', 'default', null{option}")).await;
        assert_eq!(fixture.job_becomes(id, Dead).await.attempt(), attempts);
        let failed = format!("select array_agg(attempt order by failed_at) from evenkeel.failures where job_id = {id}");
        assert_eq!(fixture.value::<Vec<i32>>(&failed).await, Vec::from_iter(1..=attempts.cast_signed()));
    }
}

#[tokio::test]
async fn neither_the_queue_nor_the_group_can_be_left_out() {
    let fixture = Fixture::new().await;
    for given in ["queue => 'q'", "group_key => 'acme'"] {
        let error = refusal(&fixture, &format!("kind => 'k', payload => '{{}}', {given}")).await;
        assert_eq!(*error.code(), SqlState::UNDEFINED_FUNCTION);
    }
}

#[tokio::test]
async fn each_bad_argument_is_refused_with_its_rule() {
    let fixture = Fixture::new().await;
    for (arguments, phrase) in [
        ("null, '1', 'q', null", "the kind name is empty"),
        ("'', '1', 'q', null", "the kind name is empty"),
        ("repeat('k', 129), '1', 'q', null", "the kind name has 129 bytes, and the limit is 128"),
        ("E'a\\nb', '1', 'q', null", "the kind name \"a\\nb\" has a control character"),
        ("'k', '1', null, null", "the queue name is empty"),
        ("'k', '1', repeat('é', 65), null", "the queue name has 130 bytes, and the limit is 128"),
        ("'k', '1', 'q ', null", "a space at one end"),
        ("'k', '1', 'q', ''", "the group key is empty: pass null"),
        ("'k', '1', 'q', repeat('g', 513)", "the group key has 513 bytes, and the limit is 512"),
        ("'k', null, 'q', null", "the payload is null: pass JSON"),
        ("'k', to_jsonb(repeat('x', 1048575)), 'q', null", "has 1048577 bytes, and the limit is 1048576"),
        ("'k', (repeat('[', 65) || repeat(']', 65))::jsonb, 'q', null", "the limit of 64 levels"),
        ("'k', (repeat('[', 2000) || repeat(']', 2000))::jsonb, 'q', null", "the limit of 64 levels"),
        ("'k', '1', 'q', null, priority => 32768", "must be from -32768 to 32767"),
        ("'k', '1', 'q', null, priority => -32769", "must be from -32768 to 32767"),
        ("'k', '1', 'q', null, run_at => '10000-01-01 00:00+00'", "after the year 9999"),
        ("'k', '1', 'q', null, run_at => 'infinity'", "after the year 9999"),
        ("'k', '1', 'q', null, max_attempts => 0", "must be from 1 to 1000000"),
        ("'k', '1', 'q', null, max_attempts => 1000001", "must be from 1 to 1000000"),
        ("'k', '1', 'q', null, timeout => '0'", "at least 1 ms"),
        ("'k', '1', 'q', null, timeout => '-1 day'", "at least 1 ms"),
    ] {
        let error = refusal(&fixture, arguments).await;
        assert_eq!(*error.code(), SqlState::INVALID_PARAMETER_VALUE, "{error}");
        assert_says(error.message(), &["cannot enqueue: ", phrase]);
    }
    assert_says(&refusal(&fixture, r#"'k', '"\u0000"', 'q', null"#).await.to_string(), &[r"\u0000"]);
    assert_eq!(stored_jobs(&fixture).await, 0);
}

#[tokio::test]
async fn values_at_each_limit_are_accepted() {
    let fixture = Fixture::new().await;
    let names = "repeat('k', 128), to_jsonb(repeat('x', 1048574)), repeat('q', 128), repeat('g', 512)";
    let options = "32767, '9999-12-31 23:59:59.999999+00', 1000000, '170000000 years'";
    let job = fixture.job(enqueue_from_sql(&fixture, &format!("{names}, {options}")).await).await;
    assert_eq!((job.kind().len(), job.queue().len(), job.group().unwrap().len()), (128, 128, 512));
    assert_eq!((job.state(), job.payload::<&str>().unwrap().len()), (Scheduled, 1_048_574));
}

#[tokio::test]
async fn arguments_may_come_from_columns_of_any_collation() {
    let caseless = "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)";
    for (evidence, collation) in [("POSIX", "(locale = 'POSIX')"), ("und-x-icu", caseless)] {
        let fixture = Fixture::new().await;
        // A server can be built without ICU. From 16 on it then still lists `unicode`, which has that provider.
        if !fixture.value::<bool>(&format!("select '{evidence}' in (select collname from pg_collation)")).await {
            continue;
        }
        let table = format!(
            "create collation evenkeel.theirs {collation};
            create table evenkeel.tenants as select 'Acme' collate evenkeel.theirs as name"
        );
        fixture.execute(&table).await;
        for (call, expected) in [
            ("count(evenkeel.subscribe(name, name, 'q'))", "1"),
            ("count(evenkeel.subscribe(name, name, name))", "1"),
            ("count(evenkeel.assign_tier(name, name))", "1"),
            ("evenkeel.publish(name, '1', name)", "{1}"),
            ("evenkeel.unsubscribe(name, name)", "true"),
            ("evenkeel.enqueue(name, '2', name, name, sequence_key => name, unique_key => name)", "2"),
            ("(select (tier, ready) from evenkeel.groups(name, prefix => name))", "(Acme,2)"),
            (
                "array(select evenkeel.give_up(id, claim, name) from evenkeel.fetch(name, 9, kinds => array[name]))",
                "{t,t}",
            ),
        ] {
            assert_eq!(fixture.value::<String>(&format!("select {call}::text from evenkeel.tenants")).await, expected);
        }
    }
}

#[tokio::test]
async fn an_interval_of_mixed_signs_is_never_stored_as_negative() {
    let fixture = Fixture::new().await;
    fixture.execute("select evenkeel.enqueue('k', '1', 'q', null, timeout => '-1 year 361 days')").await;
    assert_eq!(fixture.value::<String>("select options ->> 'timeout_ms' from evenkeel._ready").await, "1");
}
