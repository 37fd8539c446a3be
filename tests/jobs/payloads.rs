//! Payloads and keys come back exactly, or are refused before they are sent.

use std::collections::BTreeMap;

use evenkeel::{
    Context, ErrorKind, Job,
    JobState::{Dead, Running, Succeeded},
    Outcome,
};
use evenkeel_tests::{Fixture, scene::worker};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::jobs::common::{
    Echo, Keyed, MIB, Plain, assert_error, assert_invalid, assert_says, echo, enqueue_from_sql, fetch, nested,
    stored_jobs,
};

#[derive(Debug, Default, Serialize, Deserialize, Job)]
#[job(kind = "numbers")]
struct Numbers {
    unsigned: Vec<u64>,
    signed: Vec<i64>,
    wide: Vec<u128>,
    doubles: Vec<f64>,
    singles: Vec<f32>,
}

#[tokio::test]
async fn nul_is_refused_before_it_can_abort_the_callers_transaction() {
    let fixture = Fixture::new().await;
    let client = &fixture.client;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    client.enqueue(&Plain).on(&transaction).await.unwrap();
    for payload in [json!("a\0b"), json!({ "a\0b": 1 }), json!([["\\\0"]])] {
        assert_invalid(client.enqueue(&Echo(payload)).on(&transaction).await, &["the payload has a NUL", "\"echo\""]);
    }
    assert_invalid(client.enqueue(&Keyed("a\0b".into())).on(&transaction).await, &["the group key", "NUL"]);
    assert_invalid(client.queue("a\0b").fetch(1).on(&transaction).await, &["the queue name"]);
    assert_invalid(client.queue("default").group("a\0b").set_concurrency(1).await, &["the group key", "NUL"]);
    let spelt_out = client.enqueue(&Echo(json!(r"\u0000"))).on(&transaction).await.unwrap();
    transaction.commit().await.unwrap();
    assert_eq!(stored_jobs(&fixture).await, 2);
    assert_eq!(fixture.job(spelt_out).await.payload::<String>().unwrap(), r"\u0000");
}

#[tokio::test]
async fn large_integers_and_awkward_floats_come_back_exactly() {
    let sent = Numbers {
        unsigned: vec![(1 << 53) + 1, u64::MAX],
        signed: vec![-(1 << 53) - 1, i64::MIN],
        wide: vec![u128::MAX],
        doubles: vec![0.1 + 0.2, -0.0, 1.0, 1e23, 5e-324, f64::MIN_POSITIVE, f64::MAX, f64::MIN, f64::EPSILON],
        singles: vec![0.1, 16_777_216.0, f32::MAX, 1e-45],
    };
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&sent).await.unwrap();
    // `Debug` tells every float apart, the two zeros included.
    let assert_exact = |got: Numbers| assert_eq!(format!("{got:?}"), format!("{sent:?}"));

    let fetched = fetch(&fixture, 1).await.remove(0);
    assert_exact(fetched.payload().unwrap());
    fetched.finish(Outcome::snooze(std::time::Duration::ZERO)).await.unwrap();
    let _worker = worker(&fixture).handler(|job: Numbers| async { anyhow::Ok(job) }).start().await.unwrap();
    let job = fixture.job_becomes(id, Succeeded).await;
    assert_exact(job.payload().unwrap());
    assert_exact(job.output().unwrap().unwrap());
}

#[tokio::test]
async fn large_integers_from_sql_come_back_exactly() {
    let fixture = Fixture::new().await;
    let _worker = worker(&fixture).handler(echo).start().await.unwrap();
    let arguments = "'echo', '[9007199254740993, 18446744073709551615, 0.30000000000000004]', 'default', null";
    let job = fixture.job_becomes(enqueue_from_sql(&fixture, arguments).await, Succeeded).await;
    assert_eq!(job.output::<Value>().unwrap().unwrap(), json!([(1u64 << 53) + 1, u64::MAX, 0.1 + 0.2]));
}

#[tokio::test]
async fn a_payload_that_json_cannot_carry_is_refused() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "grid")]
    struct Grid(BTreeMap<(u8, u8), u8>);

    let fixture = Fixture::new().await;
    for float in [f64::NAN, f64::INFINITY] {
        let job = Numbers { doubles: vec![1.0, float], ..Numbers::default() };
        assert_invalid(fixture.client.enqueue(&job).await, &["doubles[1]", "NaN and infinity"]);
    }
    assert_invalid(fixture.client.enqueue(&Grid([((1, 2), 3)].into())).await, &["cannot be written as JSON"]);
}

#[tokio::test]
async fn keys_are_kept_as_typed_and_stay_distinct() {
    let keys = [
        "acme",
        "Acme",
        "ACME",
        "acme ",
        " acme",
        " ",
        "o'brien",
        "\"acme\"",
        "a\\b",
        "a\tb",
        "a\nb",
        "{a,b}",
        "NULL",
        "null",
        "%",
        "_",
        "1",
        "01",
        "\u{1}",
        "\u{e9}",
        "e\u{301}",
        "🦀",
        "🦞",
        "\u{10FFFF}",
        "evenkeel.jobs",
    ];
    let fixture = Fixture::new().await;
    let queue = fixture.client.queue("default");
    queue.set_group_concurrency(1).await.unwrap();
    queue.group("Acme").set_concurrency(2).await.unwrap();
    fixture.client.enqueue_many(keys.repeat(2).into_iter().map(|key| Keyed(key.into()))).await.unwrap();

    let fetched = fetch(&fixture, 100).await;
    let groups: Vec<_> = fetched.iter().map(|job| job.group().unwrap()).collect();
    assert_eq!(groups, [&keys[..], &["Acme"]].concat());
    for job in &fetched {
        job.finish(Outcome::output(&job.group())).await.unwrap();
    }

    let tell_group = |_: Keyed, ctx: Context| async move { Outcome::output(&ctx.group()) };
    let _worker = worker(&fixture).slots(2).handler(tell_group).start().await.unwrap();
    fixture.count_becomes(2 * keys.len() as i64, Succeeded).await;
    let seen: Vec<String> = fixture.value("select array_agg(output #>> '{}' order by id) from evenkeel.jobs").await;
    assert_eq!(seen, keys.repeat(2));
}

#[tokio::test]
async fn a_payload_that_no_longer_fits_fails_alone_names_the_field_and_runs_after_a_fix() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "invoice", max_attempts = 1)]
    struct Strict {
        lines: Vec<u32>,
    }
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "invoice")]
    struct Lenient {
        #[serde(default)]
        lines: Vec<Value>,
    }

    let fixture = Fixture::new().await;
    let mistyped = fixture.client.enqueue(&Lenient { lines: vec![json!(1), json!("two")] }).await.unwrap();
    let lacking = enqueue_from_sql(&fixture, "'invoice', '{}', 'default', null").await;
    let fitting = fixture.client.enqueue(&Strict { lines: vec![1] }).await.unwrap();
    let strict = worker(&fixture).handler(|_: Strict| async {}).start().await.unwrap();
    fixture.job_becomes(fitting, Succeeded).await;
    for (id, field) in [(mistyped, "lines[1]"), (lacking, "missing field `lines`")] {
        let job = fixture.job_becomes(id, Dead).await;
        assert_says(job.failures()[0].error(), &["the payload does not fit", "Strict", field]);
        assert_error(job.payload::<Strict>().map(drop), ErrorKind::Decode, &[field]);
    }
    strict.shutdown().await.unwrap();

    let _lenient = worker(&fixture).handler(|_: Lenient| async {}).start().await.unwrap();
    for id in [mistyped, lacking] {
        assert!(fixture.client.job(id).retry().await.unwrap());
        fixture.job_becomes(id, Succeeded).await;
    }
    assert_eq!(fixture.count(Running).await, 0);
}

#[tokio::test]
async fn a_job_past_a_size_is_refused_with_the_limit() {
    let fixture = Fixture::new().await;
    let client = &fixture.client;
    for bytes in [MIB + 1, 20 * MIB] {
        let job = Echo(json!("x".repeat(bytes - 2)));
        assert_invalid(client.enqueue(&job).await, &["the limit of 1048576 bytes", "store large data elsewhere"]);
    }
    assert_invalid(client.enqueue(&Echo(nested(65))).await, &["the limit of 64 levels"]);
    assert_invalid(client.enqueue(&Keyed("é".repeat(257))).await, &["has 514 bytes, and the limit is 512"]);
    assert_invalid(client.enqueue(&Keyed(String::new())).await, &["the group key is empty", "`None`"]);
    assert_invalid(client.queue("q".repeat(129)).fetch(1).await, &["has 129 bytes, and the limit is 128"]);
    assert_eq!(stored_jobs(&fixture).await, 0);
}

#[tokio::test]
async fn a_payload_without_end_is_refused_before_it_exhausts_the_stack() {
    #[derive(Deserialize, Job)]
    #[job(kind = "bottomless")]
    struct Bottomless;

    impl Serialize for Bottomless {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq([Self])
        }
    }
    assert_invalid(Fixture::new().await.client.enqueue(&Bottomless).await, &["the limit of 64 levels"]);
}

#[tokio::test]
async fn a_job_at_each_size_runs() {
    let fixture = Fixture::new().await;
    let _worker = worker(&fixture).handler(echo).handler(|_: Keyed| async {}).start().await.unwrap();
    for payload in [json!("x".repeat(MIB - 2)), nested(64)] {
        let id = fixture.client.enqueue(&Echo(payload.clone())).await.unwrap();
        assert!(fixture.job_becomes(id, Succeeded).await.output::<Value>().unwrap() == Some(payload));
    }
    fixture.job_becomes(fixture.client.enqueue(&Keyed("🦀".repeat(128))).await.unwrap(), Succeeded).await;
}
