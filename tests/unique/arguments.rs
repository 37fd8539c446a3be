//! What a new job's options accept, from Rust and from SQL.

use std::time::{Duration, SystemTime};

use evenkeel::{ErrorKind, NewJob, Unique};
use evenkeel_tests::{Fixture, HOUR};

use crate::unique::common::{Note, add, keyed, note, rows};

fn json(payload: &str) -> NewJob {
    NewJob::from_json("note", "default", payload)
}

#[tokio::test]
async fn a_job_from_json_is_stored_as_it_is_written() {
    let fixture = Fixture::new().await;
    let payload = r#"{"big": 123456789012345678901234567890, "exact": 0.10000000000000000001, "face": "\ud83d\ude00"}"#;
    let job = NewJob::from_json(String::from("report"), "reports", &format!("\u{FEFF} {payload}\r\n")).group(42);
    let job = fixture.job(add(&fixture, job).await.id()).await;
    assert_eq!((job.kind(), job.queue(), job.group()), ("report", "reports", Some("42")));
    assert_eq!(fixture.value::<String>("select payload::text from evenkeel.jobs").await, payload);
}

#[tokio::test]
async fn an_enqueue_takes_the_options_of_a_new_job() {
    let fixture = Fixture::new().await;
    let one = fixture.client.enqueue(&Note(0)).sequence("order").deadline_after(HOUR).await.unwrap();
    let other = add(&fixture, NewJob::new(&Note(0)).sequence("order").deadline_after(HOUR)).await.id();
    let alike = format!(
        "select a.options ? 'deadline' and a.options - 'deadline' = b.options - 'deadline'
        from evenkeel._ready a, evenkeel._ready b where (a.id, b.id) = ({one}, {other})"
    );
    assert!(fixture.value::<bool>(&alike).await);
}

#[tokio::test]
async fn the_most_extreme_numbers_fail_no_filter() {
    let fixture = Fixture::new().await;
    let digits = "9".repeat(1000);
    add(&fixture, json(&format!("[true, 12345, {digits}.{digits}e+9999, -{digits}.{digits}E-9999, 7]"))).await;
    assert_eq!(fixture.client.jobs().payload_contains(&[7]).count().await.unwrap().get(), 1);
}

#[tokio::test]
async fn rust_and_sql_store_the_same_options() {
    let fixture = Fixture::new().await;
    let pairs = [
        (json("0").sequence(7), "sequence_key => '7'"),
        (note("a", Unique::until_finished(), 0), "unique_key => 'a', unique_until => 'finished'"),
        (note("b", Unique::for_period(HOUR), 0), "unique_key => 'b', unique_for => '1 hour'"),
    ];
    for (job, arguments) in pairs {
        let from_rust = add(&fixture, job).await.id();
        let from_sql: i64 =
            fixture.value(&format!("select evenkeel.enqueue('other', '0', 'default', null, {arguments})")).await;
        let alike = format!(
            "select a.options = b.options from evenkeel._ready a, evenkeel._ready b where (a.id, b.id) = ({from_rust}, {from_sql})"
        );
        assert!(fixture.value::<bool>(&alike).await, "{arguments}");
    }
}

#[tokio::test]
async fn the_longest_durations_are_capped() {
    let fixture = Fixture::new().await;
    let longest = [Unique::for_period(Duration::MAX), Unique::debounce(Duration::MAX, Duration::MAX)];
    for (key, unique) in ["a", "b"].into_iter().zip(longest) {
        for is_duplicate in [false, true] {
            let job = note(key, unique, 0).delay(Duration::MAX).deadline_after(Duration::MAX);
            assert_eq!(add(&fixture, job).await.is_duplicate(), is_duplicate);
        }
    }
}

#[tokio::test]
async fn rust_refuses_bad_options_and_says_why() {
    let fixture = Fixture::new().await;
    for (job, cause) in [
        (keyed(""), "the unique key is empty"),
        (keyed(&"k".repeat(513)), "the unique key has 513 bytes"),
        (keyed("a\0"), "has a NUL character"),
        (NewJob::new(&Note(0)).unique(Unique::until_finished()), "needs a key"),
        (note("a", Unique::for_period(Duration::ZERO), 0), "a unique period must be at least 1 ms"),
        (note("a", Unique::debounce(Duration::ZERO, HOUR), 0), "a debounce must be at least 1 ms"),
        (note("a", Unique::debounce(2 * HOUR, HOUR), 0), "must be at least the debounce"),
        (json("0").deadline_after(Duration::ZERO), "the deadline must be at least 1 ms"),
        (json("0").deadline(SystemTime::now() + HOUR * 24 * 365 * 9000), "the deadline is after the year 9999"),
        (json("0").sequence(""), "the sequence key is empty"),
        (json("0").group(""), "the group key is empty"),
        (NewJob::from_json("", "default", "0"), "the kind name is empty"),
        (NewJob::from_json("note", "a\tb", "0"), "the queue name \"a\\tb\" has a control character"),
        (json(""), "the payload is not JSON"),
        (json("{'a': 1}"), "at line 1 column 2"),
        (json("1 2"), "trailing characters"),
        (json(r#""\ud800""#), "the payload is not JSON"),
        (json(r#""\u0000""#), "has a NUL character"),
        (json(&("[".repeat(100_000) + &"]".repeat(100_000))), "nested deeper than the limit"),
        (json(r#"{"a": 1e999999}"#), "4 in its exponent"),
        (json("[true, 1E-99999]"), "4 in its exponent"),
        (json(&format!("0.{}", "1".repeat(1001))), "more than 1000 digits"),
        (json(&"1".repeat(1024 * 1024 + 1)), "larger than the limit"),
    ] {
        let error = fixture.client.enqueue_many([job]).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{cause:?}: {error}");
    }
    assert_eq!(rows(&fixture, "jobs").await, 0);
}

#[tokio::test]
async fn sql_refuses_bad_options_and_says_why() {
    let fixture = Fixture::new().await;
    let connection = fixture.connection().await;
    for (arguments, cause) in [
        ("unique_key => ''", "the unique key is empty"),
        ("unique_key => repeat('k', 513)", "the unique key has 513 bytes"),
        ("sequence_key => ''", "the sequence key is empty"),
        ("sequence_key => repeat('k', 513)", "the sequence key has 513 bytes"),
        ("unique_for => '1h'", "need a unique_key"),
        ("unique_key => 'a', unique_until => 'done'", "must be 'started' or 'finished'"),
        ("unique_key => 'a', unique_until => 'started', unique_for => '1h'", "only one of"),
        ("unique_key => 'a', unique_for => '-1h'", "unique_for must be at least 1 ms"),
        ("unique_key => 'a', debounce => '1s'", "go together"),
        ("unique_key => 'a', max_wait => '1s'", "go together"),
        ("unique_key => 'a', debounce => '0', max_wait => '1s'", "debounce must be at least 1 ms"),
        ("unique_key => 'a', debounce => '2s', max_wait => '1s'", "must be at least the debounce"),
        ("deadline => 'infinity'", "the deadline is after the year 9999"),
    ] {
        let enqueue = fixture.sql(&format!("select evenkeel.enqueue('note', '0', 'default', null, {arguments})"));
        let error = connection.batch_execute(&enqueue).await.unwrap_err();
        let error = error.as_db_error().unwrap();
        assert!(error.code().code() == "22023" && error.message().contains(cause), "{cause:?}: {error}");
    }
    assert_eq!(rows(&fixture, "jobs").await, 0);
}
