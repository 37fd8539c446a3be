//! Subscriptions come, go, move and are renamed, and no message is delivered twice.

use std::time::Duration;

use evenkeel::{Job, JobState::Succeeded, Kind, observe::Severity};
use evenkeel_tests::{Fixture, Log, eventually, is_own_process, within_patience};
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

/// As another crate would derive it.
#[derive(Serialize, Deserialize)]
struct Namesake(SignedUp);

impl Job for Namesake {
    const KIND: Kind = Kind::new("welcome").with_queue("chat").with_topic(TOPIC).with_owner("chat_service::jobs");
}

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
async fn two_services_with_one_kind_each_get_every_message_once_also_while_one_moves() {
    let fixture = Fixture::new().await;
    let _mail = worker(&fixture).handler(welcome).start().await.unwrap();
    let _chat = worker(&fixture).handler(async |_: Namesake| ()).start().await.unwrap();
    fixture.client.publish(&signed_up(1)).await.unwrap();
    let canary = worker(&fixture).handler(async |_: Moved| ()).start().await.unwrap();
    fixture.client.publish(&signed_up(2)).await.unwrap();
    fixture.count_becomes(4, Succeeded).await;
    canary.shutdown().await.unwrap();

    assert_eq!(stored(&fixture).await, ["chat/welcome", "mail/welcome", "chat/welcome", "letters/welcome"]);
    assert_eq!(subscribers(&fixture).await, ["chat/welcome", "mail/welcome"]);
    let owners: Vec<String> = fixture.value("select array_agg(owner order by queue) from evenkeel.subscriptions").await;
    assert_eq!(owners, ["chat_service", env!("CARGO_CRATE_NAME")]);
}

#[tokio::test]
async fn a_kind_that_two_queues_get_is_unsubscribed_from_one_at_a_time() {
    let fixture = Fixture::new().await;
    fixture.client.subscribe::<Welcome>().await.unwrap();
    fixture.execute("select evenkeel.subscribe('user.signed_up', 'welcome', 'chat')").await;
    assert_invalid(fixture.client.unsubscribe(TOPIC, "welcome").await, &[r#"["chat","mail"]"#, "Name the one"]);
    assert!(!fixture.client.queue("letters").unsubscribe(TOPIC, "welcome").await.unwrap());
    assert!(fixture.client.queue("chat").unsubscribe(TOPIC, "welcome").await.unwrap());
    assert_eq!(subscribers(&fixture).await, ["mail/welcome"]);
}

#[tokio::test]
async fn a_subscription_whose_owner_is_unknown_or_new_is_still_replaced() {
    let fixture = Fixture::new().await;
    fixture.execute("select evenkeel.subscribe('user.signed_up', 'welcome', 'mail', owner => 'former_crate')").await;
    fixture.client.subscribe::<Welcome>().await.unwrap();
    // As the upgrade from 0.1.0 leaves it.
    fixture.execute("update evenkeel._subscription set owner = null").await;
    fixture.client.subscribe::<Moved>().await.unwrap();
    assert_eq!(subscribers(&fixture).await, ["letters/welcome"]);
}

#[tokio::test]
async fn a_move_is_logged_and_reported_while_the_former_queue_has_a_worker() {
    if !is_own_process().await {
        return;
    }
    let (log, fixture) = (Log::capture(), Fixture::new().await);
    let finding =
        async || fixture.client.diagnose().await.unwrap().into_iter().find(|it| it.check() == "topics").unwrap();
    let old = worker(&fixture).handler(welcome).start().await.unwrap();
    let _new = worker(&fixture).handler(async |_: Moved| ()).start().await.unwrap();
    log.says("a subscription has moved").await;
    assert!(finding().await.summary().contains("\"welcome\" in the queue \"mail\", which gets no messages"));
    old.shutdown().await.unwrap();
    assert_eq!(finding().await.severity(), Severity::Ok);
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
