//! What Rust refuses before it reaches the database.

use std::time::{Duration, SystemTime};

use evenkeel::{Job, Kind, Message};
use evenkeel_tests::Fixture;
use serde::{Deserialize, Serialize};

use crate::topics::common::*;

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "measured")]
enum Measured {
    Text(String),
    Number(f64),
}

#[derive(Serialize, Deserialize)]
struct Nameless;

impl Message for Nameless {
    const TOPIC: &'static str = "";
}

impl Job for Nameless {
    const KIND: Kind = Kind::new("nameless").with_topic("");
}

#[tokio::test]
async fn a_refused_message_names_its_cause_and_leaves_the_transaction_usable() {
    let fixture = subscribed().await;
    let client = &fixture.client;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();

    for (message, cause) in [
        (Measured::Text("x".repeat(1024 * 1024)), "1 MiB"),
        (Measured::Text("\0".into()), "NUL"),
        (Measured::Number(f64::NAN), "NaN"),
    ] {
        assert_invalid(client.publish(&message).on(&transaction).await, &[r#"the topic "measured""#, cause]);
    }
    for (tenant, cause) in [(String::new(), "empty"), ("g".repeat(513), "512"), ("\0".into(), "NUL")] {
        assert_invalid(client.publish(&SignedUp { tenant, user: 1 }).on(&transaction).await, &["group key", cause]);
    }
    let never = SystemTime::UNIX_EPOCH + Duration::from_secs(300_000_000_000);
    assert_invalid(client.publish(&signed_up(1)).run_at(never).on(&transaction).await, &["9999"]);
    assert_invalid(client.publish(&Nameless).on(&transaction).await, &["the topic name is empty"]);

    client.publish(&signed_up(1)).on(&transaction).await.unwrap();
    transaction.commit().await.unwrap();
    assert_eq!(stored(&fixture).await.len(), 2);
}

#[tokio::test]
async fn a_subscription_needs_a_topic_with_a_valid_name() {
    let fixture = Fixture::new().await;
    assert_invalid(fixture.client.subscribe::<Note>().await, &[r#"the kind "note""#, "add `subscribe`"]);
    assert_invalid(fixture.client.subscribe::<Nameless>().await, &["the topic name is empty"]);
    assert_invalid(worker(&fixture).handler(async |_: Nameless| ()).start().await, &["the topic name is empty"]);
    assert_invalid(fixture.client.unsubscribe("a\0", "note").await, &["control character"]);
}
