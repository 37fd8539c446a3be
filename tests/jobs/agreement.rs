//! Seeded properties: Rust and SQL accept the same jobs, and payloads come back exactly.

use evenkeel::{Error, ErrorKind, JobState::Succeeded};
use evenkeel_tests::{Fixture, scene::worker};
use proptest::{collection, prelude::*, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};
use tokio_postgres::{error::SqlState, types::Type};

use crate::jobs::common::{Echo, Keyed, echo};

fn samples<S: Strategy>(count: usize, strategy: S) -> Vec<S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// Text with awkward characters at its ends, either short or close to `limit` bytes. SQL cannot be sent NUL.
fn text_around(limit: usize) -> impl Strategy<Value = String> {
    let end = || "[a \t\n\u{1}\u{1f}~\u{7f}\u{80}\u{85}\u{9f}\u{a0}\u{ad}é\u{2003}\u{2028}\u{feff}🦀'\"\\\\]?";
    let filling = prop_oneof![Just(0), 0..3usize, limit - 5..=limit];
    (end(), filling, end()).prop_map(|(first, filling, last)| first + &"x".repeat(filling) + &last)
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof![r#"(\\|u0000|"|\[|\{|\]|\}|,|null|NULL|\n|é|🦀){0,6}"#, r"[^\x00]{0,8}"]
}

fn json_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(|bits| f64::from_bits(bits).into()),
        any::<f64>().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn rust_accepts<T>(result: Result<T, Error>) -> bool {
    result.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Invalid, "{error}")).is_ok()
}

async fn sql_accepts(fixture: &Fixture, [kind, payload, queue, key]: [&str; 4]) -> bool {
    let sql = fixture.sql("select evenkeel.enqueue($1, $2::jsonb, $3, $4)");
    let params = [&kind, &payload, &queue, &key].map(|text| (text as _, Type::TEXT));
    let result = fixture.connection().await.query_typed(&sql, &params).await;
    result.inspect_err(|error| assert_eq!(error.code(), Some(&SqlState::INVALID_PARAMETER_VALUE), "{error:?}")).is_ok()
}

#[track_caller]
fn assert_both_verdicts_occur(verdicts: &[bool]) {
    let accepted = verdicts.iter().filter(|&&accepted| accepted).count();
    assert!(accepted >= 10 && verdicts.len() - accepted >= 10, "{accepted} of {} were accepted", verdicts.len());
}

#[tokio::test]
async fn rust_and_sql_accept_the_same_names() {
    let (fixture, mut verdicts) = (Fixture::new().await, Vec::new());
    for name in samples(200, text_around(128)) {
        let in_rust = rust_accepts(fixture.client.queue(&name).set_group_concurrency(1).await);
        assert_eq!(sql_accepts(&fixture, ["k", "1", &name, "g"]).await, in_rust, "the queue {name:?}");
        assert_eq!(sql_accepts(&fixture, [&name, "1", "q", "g"]).await, in_rust, "the kind {name:?}");
        verdicts.push(in_rust);
    }
    assert_both_verdicts_occur(&verdicts);
}

#[tokio::test]
async fn rust_and_sql_accept_the_same_keys_and_store_them_alike() {
    let (fixture, mut verdicts, mut expected) = (Fixture::new().await, Vec::new(), Vec::new());
    for key in samples(200, text_around(512)) {
        let in_rust = rust_accepts(fixture.client.enqueue(&Keyed(key.clone())).await);
        assert_eq!(sql_accepts(&fixture, ["k", "1", "q", &key]).await, in_rust, "{key:?}");
        verdicts.push(in_rust);
        if in_rust {
            expected.extend([key.clone(), key]);
        }
    }
    assert_both_verdicts_occur(&verdicts);
    assert_eq!(
        fixture.value::<Vec<String>>("select array_agg(group_key order by id) from evenkeel.jobs").await,
        expected
    );
}

#[tokio::test]
async fn rust_and_sql_accept_the_same_nesting() {
    let (fixture, mut verdicts) = (Fixture::new().await, Vec::new());
    for (core, wrappers) in samples(150, (json_value(), collection::vec(any::<bool>(), 60..=66))) {
        let wrap = |inner, in_array| if in_array { json!(["]", inner, []]) } else { json!({ "{": inner }) };
        let payload = wrappers.into_iter().fold(core, wrap);
        let text = payload.to_string();
        let in_rust = rust_accepts(fixture.client.enqueue(&Echo(payload)).await);
        assert_eq!(sql_accepts(&fixture, ["k", &text, "q", "g"]).await, in_rust, "{text}");
        verdicts.push(in_rust);
    }
    assert_both_verdicts_occur(&verdicts);
}

#[tokio::test]
async fn any_payload_reaches_its_handler_and_comes_back_as_its_output_exactly() {
    let fixture = Fixture::new().await;
    let payloads = samples(300, json_value());
    let ids = fixture.client.enqueue_many(payloads.iter().cloned().map(Echo)).await.unwrap();
    let _worker = worker(&fixture).handler(echo).start().await.unwrap();
    for (id, sent) in ids.into_iter().zip(&payloads) {
        let job = fixture.job_becomes(id, Succeeded).await;
        assert_eq!(job.payload::<Value>().unwrap().to_string(), sent.to_string());
        assert_eq!(job.output::<Value>().unwrap().unwrap_or_default().to_string(), sent.to_string());
    }
}
