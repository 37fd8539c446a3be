//! The SQL functions take keys and payloads of the types that applications have.

use evenkeel_tests::Fixture;
use serde_json::json;
use tokio_postgres::types::Type;

const UUID: &str = "0b2f6c1e-7d0a-4c55-9a57-0a3b1c9d8e7f";

#[tokio::test]
async fn a_key_may_be_an_integer_or_a_uuid_and_a_payload_json() {
    let fixture = Fixture::new().await;
    let uuid = format!("'{}'::uuid", UUID.to_uppercase());
    for (key, stored) in
        [("42", "42"), ("42::bigint", "42"), (&uuid, UUID), ("'a'", "a"), ("'a'::varchar", "a"), ("null", "")]
    {
        for payload in ["'[1]'", "'[1]'::jsonb", "'[1]'::json", "json_build_array(1)"] {
            for call in [
                format!("'work', {payload}, 'main', {key}"),
                format!("'work'::text, {payload}, queue => 'main', group_key => {key}, priority => 1"),
            ] {
                let id: i64 = fixture.value(&format!("select evenkeel.enqueue({call})")).await;
                let job = fixture.job(id.into()).await;
                assert_eq!((job.group().unwrap_or_default(), job.payload().unwrap()), (stored, json!([1])), "{call}");
            }
            fixture.execute(&format!("select evenkeel.publish('news', {payload}, {key})")).await;
        }
    }
    assert_eq!(fixture.value::<String>("select evenkeel.signal(1, 'go', '1'::json)").await, "delivered");
}

#[tokio::test]
async fn administration_takes_such_keys_too() {
    let fixture = Fixture::new().await;
    let calls = r#"select evenkeel.enqueue('work', '{}', 'main', 7), evenkeel.hold(7, 'unpaid'), evenkeel.assign_tier(7, 'pro'),
        evenkeel.pause('main', 7), evenkeel.change_limits('{"concurrency": 3}', queue => 'main', group_key => 7)"#;
    fixture.execute(calls).await;
    let group = fixture.client.queue("main").group(7).get().await.unwrap();
    assert_eq!(
        (group.holds().len(), group.tier(), group.is_paused(), group.concurrency().get()),
        (1, Some("pro"), true, 3.into())
    );
    fixture.execute("select evenkeel.release(7, 'unpaid'), evenkeel.resume('main', 7)").await;
    assert_eq!(fixture.value::<String>("select reason from evenkeel.explain_group('main', 7)").await, "queue_unserved");
}

#[tokio::test]
async fn a_driver_that_asks_for_the_types_is_told_text_and_jsonb() {
    let fixture = Fixture::new().await;
    let connection = fixture.connection().await;
    let statement = connection.prepare(&fixture.sql("select evenkeel.enqueue($1, $2, $3, $4)")).await.unwrap();
    assert_eq!(statement.params(), [Type::TEXT, Type::JSONB, Type::TEXT, Type::TEXT]);
}
