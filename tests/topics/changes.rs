//! Subscriptions come, go, move and are renamed, and no message is delivered twice.

use std::time::Duration;

use evenkeel::{Job, JobState::Succeeded};
use evenkeel_tests::{Fixture, eventually, within_patience};
use serde::{Deserialize, Serialize};

use crate::topics::common::*;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "greet", queue = "mail", aliases = ["welcome"], subscribe)]
struct Renamed(SignedUp);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "welcome", queue = "letters", priority = -2, subscribe)]
struct Moved(SignedUp);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "onboard", queue = "mail", aliases = ["welcome", "bill"], subscribe)]
struct Merged(SignedUp);

const RENAME: &str = "select evenkeel.subscribe('user.signed_up', 'greet', 'mail', aliases => '{welcome}')";

#[tokio::test]
async fn a_worker_subscribes_only_the_kinds_that_it_serves_and_removes_none() {
    let fixture = Fixture::new().await;
    let both = || worker(&fixture).handler(welcome).handler(async |_: Bill| ()).handler(async |_: Note| ());
    let _mail = both().only_queues(["mail", "default"]).start().await.unwrap();
    assert_eq!(subscribers(&fixture).await, ["mail/welcome"]);
    let _billing = both().only_queues(["billing"]).start().await.unwrap();
    assert_eq!(subscribers(&fixture).await, ["billing/bill", "mail/welcome"]);
}

#[tokio::test]
async fn unsubscribing_keeps_earlier_jobs_and_stops_later_ones() {
    let fixture = subscribed().await;
    fixture.client.publish(&signed_up(1)).await.unwrap();
    assert!(!fixture.client.unsubscribe("another", "bill").await.unwrap());
    assert!(fixture.client.unsubscribe(TOPIC, "bill").await.unwrap());
    assert!(!fixture.client.unsubscribe(TOPIC, "bill").await.unwrap());
    fixture.client.publish(&signed_up(2)).await.unwrap();
    assert_eq!(stored(&fixture).await, ["billing/bill", "mail/welcome", "mail/welcome"]);
}

#[tokio::test]
async fn a_renamed_kind_gets_each_message_once_while_old_and_new_workers_start_in_turn() {
    let fixture = Fixture::new().await;
    for user in 0..2 {
        worker(&fixture).handler(welcome).start().await.unwrap().shutdown().await.unwrap();
        fixture.client.publish(&signed_up(user)).await.unwrap();
        worker(&fixture).handler(async |_: Renamed| ()).start().await.unwrap().shutdown().await.unwrap();
        fixture.client.publish(&signed_up(user)).await.unwrap();
    }
    assert_eq!(stored(&fixture).await, ["mail/welcome", "mail/greet", "mail/welcome", "mail/greet"]);

    let _worker = worker(&fixture).handler(async |_: Renamed| ()).start().await.unwrap();
    fixture.count_becomes(4, Succeeded).await;
}

#[tokio::test]
async fn a_subscription_that_a_canary_moved_or_renamed_goes_back_when_it_stops() {
    let fixture = Fixture::new().await;
    let _old = worker(&fixture).handler(welcome).handler(async |_: Bill| ()).start().await.unwrap();
    for (canary, with_canary) in [
        (worker(&fixture).handler(async |_: Moved| ()), &["billing/bill", "letters/welcome"][..]),
        (worker(&fixture).handler(async |_: Merged| ()), &["mail/onboard"]),
    ] {
        let canary = canary.start().await.unwrap();
        assert_eq!(subscribers(&fixture).await, with_canary);
        canary.shutdown().await.unwrap();
        assert_eq!(subscribers(&fixture).await, ["billing/bill", "mail/welcome"]);
    }

    fixture.client.unsubscribe(TOPIC, "bill").await.unwrap();
    worker(&fixture).handler(welcome).start().await.unwrap().shutdown().await.unwrap();
    assert_eq!(subscribers(&fixture).await, ["mail/welcome"]);
}

#[tokio::test]
async fn a_subscription_goes_back_once_an_open_change_has_ended() {
    let fixture = Fixture::new().await;
    let _old = worker(&fixture).handler(welcome).poll_interval(Duration::from_millis(50)).start().await.unwrap();
    let canary = worker(&fixture).handler(async |_: Moved| ()).start().await.unwrap();
    let mut connection = fixture.connection().await;
    let change = connection.transaction().await.unwrap();
    change.batch_execute(&fixture.sql("select evenkeel.subscribe('another', 'audit', 'logs')")).await.unwrap();

    canary.shutdown().await.unwrap();
    change.rollback().await.unwrap();
    eventually("the old subscription", async || subscribers(&fixture).await == ["mail/welcome"]).await;
}

#[tokio::test]
async fn a_kind_that_moves_takes_its_subscription_along() {
    let fixture = Fixture::new().await;
    fixture.client.subscribe::<Welcome>().await.unwrap();
    fixture.client.subscribe::<Moved>().await.unwrap();

    let [moved] = &fixture.client.subscriptions().await.unwrap()[..] else { panic!("not one subscription") };
    assert_eq!((moved.topic(), moved.kind(), moved.queue(), moved.priority()), (TOPIC, "welcome", "letters", -2));
}

#[tokio::test]
async fn a_kind_replaces_all_its_aliases_but_only_in_its_own_topic() {
    let fixture = subscribed().await;
    fixture.execute("select evenkeel.subscribe('user.upgraded', 'bill', 'billing')").await;
    fixture.client.subscribe::<Merged>().await.unwrap();
    assert_eq!(subscribers(&fixture).await, ["mail/onboard", "billing/bill"]);
}

#[tokio::test]
async fn old_and_new_names_that_subscribe_at_once_leave_one_subscription() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    let renaming = connection.transaction().await.unwrap();
    renaming.batch_execute(&fixture.sql(RENAME)).await.unwrap();

    let client = fixture.client.clone();
    let mut old = tokio::spawn(async move { client.subscribe::<Welcome>().await });
    tokio::select! {
        () = subscriptions_are_awaited(&fixture) => {}
        _ = &mut old => panic!("the old name did not wait"),
    }
    renaming.commit().await.unwrap();
    old.await.unwrap().unwrap();
    assert_eq!(subscribers(&fixture).await, ["mail/welcome"]);
}

#[tokio::test]
async fn an_open_change_holds_up_neither_a_publisher_nor_a_worker_that_changes_nothing() {
    let fixture = subscribed().await;
    let mut connection = fixture.connection().await;
    let renaming = connection.transaction().await.unwrap();
    renaming.batch_execute(&fixture.sql(RENAME)).await.unwrap();

    within_patience("the publisher", fixture.client.publish(&signed_up(1))).await.unwrap();
    let _worker = worker(&fixture).handler(async |_: Bill| ()).start().await.unwrap();
    fixture.count_becomes(1, Succeeded).await;

    renaming.commit().await.unwrap();
    fixture.client.publish(&signed_up(2)).await.unwrap();
    assert_eq!(stored(&fixture).await, ["billing/bill", "mail/welcome", "billing/bill", "mail/greet"]);
}

#[tokio::test]
async fn every_message_gets_one_job_whatever_versions_of_a_kind_subscribe_meanwhile() {
    let fixture = Fixture::new().await;
    let client = &fixture.client;
    client.subscribe::<Welcome>().await.unwrap();
    let deploys = (0..3).map(async |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..20 {
            let subscribed = match random.u8(0..4) {
                0 => client.subscribe::<Welcome>().await,
                1 => client.subscribe::<Renamed>().await,
                2 => client.subscribe::<Moved>().await,
                _ => client.subscribe::<Merged>().await,
            };
            subscribed.unwrap();
            assert_eq!(client.publish(&signed_up(seed)).await.unwrap().len(), 1);
        }
    });
    futures::future::join_all(deploys).await;
    assert_eq!(stored(&fixture).await.len(), 60);
}
