use std::fmt::Debug;

use evenkeel::{Error, ErrorKind, Job, Message};
use evenkeel_tests::{Fixture, eventually};
pub(crate) use evenkeel_tests::{HOUR, scene::worker};
use serde::{Deserialize, Serialize};
use sqlx::{Connection, PgConnection, postgres::PgConnectOptions};

pub(crate) const TOPIC: &str = "user.signed_up";

#[derive(Debug, PartialEq, Serialize, Deserialize, Message)]
#[message(topic = "user.signed_up")]
pub(crate) struct SignedUp {
    #[message(group)]
    pub(crate) tenant: String,
    pub(crate) user: u64,
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "welcome", queue = "mail", subscribe)]
pub(crate) struct Welcome(pub(crate) SignedUp);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "bill", queue = "billing", priority = 7, max_attempts = 2, subscribe)]
pub(crate) struct Bill(pub(crate) SignedUp);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "note")]
pub(crate) struct Note(pub(crate) String);

pub(crate) fn signed_up(user: u64) -> SignedUp {
    SignedUp { tenant: "acme".into(), user }
}

pub(crate) fn note() -> Note {
    Note("hello".into())
}

pub(crate) async fn welcome(Welcome(message): Welcome) -> anyhow::Result<u64> {
    Ok(message.user)
}

/// A schema in which `Welcome` and `Bill` subscribe.
pub(crate) async fn subscribed() -> Fixture {
    let fixture = Fixture::new().await;
    fixture.client.subscribe::<Welcome>().await.unwrap();
    fixture.client.subscribe::<Bill>().await.unwrap();
    fixture
}

/// Each job as `queue/kind`, in the order of the ids.
pub(crate) async fn stored(fixture: &Fixture) -> Vec<String> {
    fixture.value("select array(select queue || '/' || kind from evenkeel.jobs order by id)").await
}

/// Each subscription as `queue/kind`.
pub(crate) async fn subscribers(fixture: &Fixture) -> Vec<String> {
    let subscriptions = fixture.client.subscriptions().await.unwrap();
    subscriptions.iter().map(|each| format!("{}/{}", each.queue(), each.kind())).collect()
}

pub(crate) async fn subscriptions_are_awaited(fixture: &Fixture) {
    let awaited =
        "select exists (select from pg_locks where relation = 'evenkeel._subscription'::regclass and not granted)";
    eventually("a wait for the subscriptions", async || fixture.value(awaited).await).await;
}

pub(crate) async fn sqlx_connection(url: &str) -> PgConnection {
    // PgBouncer refuses this startup parameter, which sqlx sends by default.
    let options = url.parse::<PgConnectOptions>().unwrap().extra_float_digits(None);
    PgConnection::connect_with(&options).await.unwrap()
}

#[track_caller]
pub(crate) fn assert_invalid<T: Debug>(result: Result<T, Error>, phrases: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
    for phrase in phrases {
        assert!(error.to_string().contains(phrase), "{phrase:?} is not in: {error}");
    }
}
