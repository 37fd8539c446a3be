//! What becomes of a published message.

use std::time::{Duration, SystemTime};

use evenkeel::{
    Context, Fetched, Job,
    JobState::{Dead, Ready, Scheduled, Succeeded},
    Message, Outcome,
};
use evenkeel_tests::{Fixture, within_patience};
use metrics_exporter_prometheus::PrometheusBuilder;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, watch};

use crate::topics::common::*;

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "order.changed")]
struct Changed {
    #[message(group)]
    shop: Option<u32>,
    #[message(sequence)]
    order: u64,
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "index", subscribe)]
struct Index(Changed);

#[tokio::test]
async fn each_subscriber_gets_a_job_with_its_own_queue_and_priority_in_the_messages_group() {
    let fixture = subscribed().await;
    fixture.client.subscribe::<Index>().await.unwrap();
    let ids = fixture.client.publish(&signed_up(u64::MAX)).await.unwrap();

    assert_eq!(stored(&fixture).await, ["billing/bill", "mail/welcome"]);
    assert_eq!(ids.len(), 2);
    for (id, (kind, priority)) in ids.into_iter().zip([("bill", 7), ("welcome", 0)]) {
        let job = fixture.job(id).await;
        assert_eq!((job.kind(), job.priority(), job.group()), (kind, priority, Some("acme")));
        assert_eq!(job.payload::<SignedUp>().unwrap(), signed_up(u64::MAX));
    }
}

#[tokio::test]
async fn a_message_without_a_subscriber_is_not_kept() {
    let fixture = Fixture::new().await;
    assert_eq!(fixture.client.publish(&signed_up(1)).await.unwrap(), []);
    fixture.client.subscribe::<Welcome>().await.unwrap();
    assert_eq!(stored(&fixture).await, [""; 0]);
}

#[tokio::test]
async fn a_subscriber_that_fails_is_retried_alone() {
    let fixture = Fixture::new().await;
    let decline = async |_: Bill| Outcome::retry_after(Duration::ZERO, "declined");
    let _worker = worker(&fixture).handler(welcome).handler(decline).start().await.unwrap();

    let ids = fixture.client.publish(&signed_up(5)).await.unwrap();
    assert_eq!(fixture.job_becomes(ids[0], Dead).await.attempt(), 2);
    assert_eq!(fixture.job_becomes(ids[1], Succeeded).await.attempt(), 1);
}

#[tokio::test]
async fn a_subscriber_that_is_down_misses_nothing() {
    let fixture = Fixture::new().await;
    worker(&fixture).handler(welcome).start().await.unwrap().shutdown().await.unwrap();
    for user in 0..3 {
        fixture.client.publish(&signed_up(user)).await.unwrap();
    }
    assert_eq!(fixture.count(Ready).await, 3);

    let _worker = worker(&fixture).handler(welcome).start().await.unwrap();
    fixture.count_becomes(3, Succeeded).await;
}

#[tokio::test]
async fn the_workers_of_one_subscriber_share_its_jobs() {
    let fixture = Fixture::new().await;
    let (started, mut starts) = mpsc::unbounded_channel();
    let (gate, is_open) = watch::channel(false);
    let mut workers = Vec::new();
    for _ in 0..2 {
        let (started, is_open) = (started.clone(), is_open.clone());
        let hold = move |Welcome(message): Welcome, _: Context| {
            started.send(message.user).unwrap();
            let mut is_open = is_open.clone();
            async move { is_open.wait_for(|is_open| *is_open).await.map(drop) }
        };
        workers.push(worker(&fixture).slots(1).handler(hold).start().await.unwrap());
    }
    for user in [1, 2] {
        assert_eq!(fixture.client.publish(&signed_up(user)).await.unwrap().len(), 1);
        assert_eq!(within_patience("a start", starts.recv()).await, Some(user));
    }
    gate.send_replace(true);
    fixture.count_becomes(2, Succeeded).await;
    assert!(starts.is_empty());
}

#[tokio::test]
async fn each_subscribers_queue_limits_the_messages_group() {
    let fixture = subscribed().await;
    let client = &fixture.client;
    client.queue("mail").group("acme").set_concurrency(1).await.unwrap();
    for user in 0..3 {
        client.publish(&signed_up(user)).await.unwrap();
    }
    for (queue, allowed) in [("mail", 1), ("billing", 3)] {
        let fetched = client.queue(queue).fetch(10).await.unwrap();
        assert!(matches!(&fetched, Fetched::Jobs(jobs) if jobs.len() == allowed), "{fetched:?}");
    }
}

#[tokio::test]
async fn a_published_job_and_one_that_is_enqueued_directly_have_the_messages_keys() {
    let fixture = Fixture::new().await;
    fixture.client.subscribe::<Index>().await.unwrap();
    fixture.client.publish(&Changed { shop: Some(3), order: 1 }).await.unwrap();
    fixture.client.publish(&Changed { shop: None, order: 2 }).await.unwrap();
    fixture.client.enqueue(&Index(Changed { shop: Some(4), order: 3 })).await.unwrap();
    fixture.execute("select evenkeel.publish('order.changed', '{}', '5', sequence_key => '4')").await;

    let keys = "select array(select group_key || '/' || (options ->> 'sequence_key') from evenkeel._ready order by id)";
    assert_eq!(fixture.value::<Vec<String>>(keys).await, ["3/1", "/2", "4/3", "5/4"]);
}

#[tokio::test]
async fn messages_of_one_sequence_are_handed_out_one_at_a_time_in_order() {
    let fixture = Fixture::new().await;
    let client = &fixture.client;
    client.subscribe::<Index>().await.unwrap();
    let mut ids = Vec::new();
    for _ in 0..3 {
        ids.extend(client.publish(&Changed { shop: Some(1), order: 1 }).await.unwrap());
    }
    for id in ids {
        let Fetched::Jobs(jobs) = client.queue("default").fetch(10).await.unwrap() else { panic!("no job") };
        assert_eq!(jobs.iter().map(|job| job.id()).collect::<Vec<_>>(), [id]);
        jobs[0].complete().await.unwrap();
    }
}

#[tokio::test]
async fn a_message_can_wait_and_the_last_time_given_counts() {
    let fixture = subscribed().await;
    let client = &fixture.client;
    let later = SystemTime::UNIX_EPOCH + Duration::from_secs(100_000_000_000);
    let timed = client.publish(&signed_up(1)).delay(Duration::ZERO).run_at(later).await.unwrap();
    client.publish(&signed_up(2)).run_at(SystemTime::UNIX_EPOCH).delay(HOUR).await.unwrap();
    client.publish(&signed_up(3)).delay(Duration::MAX).await.unwrap();
    client.publish(&signed_up(4)).run_at(SystemTime::UNIX_EPOCH).await.unwrap();

    assert_eq!((fixture.count(Scheduled).await, fixture.count(Ready).await), (6, 2));
    assert_eq!(fixture.job(timed[1]).await.run_at(), later);
}

#[tokio::test]
async fn the_jobs_commit_or_roll_back_with_the_transaction() {
    let fixture = subscribed().await;
    let mut connection = fixture.connection().await;

    let transaction = connection.transaction().await.unwrap();
    fixture.client.publish(&signed_up(1)).on(&transaction).await.unwrap();
    transaction.rollback().await.unwrap();

    let transaction = connection.transaction().await.unwrap();
    fixture.client.publish(&signed_up(2)).on(&transaction).await.unwrap();
    assert_eq!(stored(&fixture).await, [""; 0]);
    transaction.commit().await.unwrap();
    assert_eq!(stored(&fixture).await, ["billing/bill", "mail/welcome"]);
}

#[tokio::test]
async fn a_publishers_open_transaction_blocks_nobody() {
    let fixture = subscribed().await;
    let client = &fixture.client;
    let mut connection = fixture.connection().await;
    let open = connection.transaction().await.unwrap();
    client.publish(&signed_up(1)).on(&open).await.unwrap();

    assert!(client.unsubscribe(TOPIC, "bill").await.unwrap());
    client.subscribe::<Index>().await.unwrap();
    let _worker = worker(&fixture).handler(welcome).start().await.unwrap();
    let ids = client.publish(&signed_up(2)).await.unwrap();
    fixture.job_becomes(ids[0], Succeeded).await;

    open.commit().await.unwrap();
    fixture.count_becomes(2, Succeeded).await;
    assert_eq!(stored(&fixture).await, ["billing/bill", "mail/welcome", "mail/welcome"]);
}

#[tokio::test]
async fn each_subscribers_job_counts_as_enqueued() {
    let fixture = subscribed().await;
    let recorder = PrometheusBuilder::new().build_recorder();
    let _installed = metrics::set_default_local_recorder(&recorder);
    for user in 0..3 {
        fixture.client.publish(&signed_up(user)).await.unwrap();
    }
    let text = recorder.handle().render();
    for labels in [r#"queue="mail",kind="welcome""#, r#"queue="billing",kind="bill""#] {
        assert!(text.contains(&format!("evenkeel_jobs_enqueued_total{{{labels}}} 3\n")), "{text}");
    }
}
