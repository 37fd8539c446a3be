//! The view of workers.

use std::time::Duration;

use evenkeel::JobState;
use evenkeel_tests::{Act, Fixture, HOUR, QUEUE, Work, elsewhere, other};

use crate::views::common::{assert_ahead, join_idle_worker, worker};

#[tokio::test]
async fn a_worker_is_listed_with_what_it_serves_and_runs_until_it_leaves() {
    let fixture = Fixture::new().await;
    let worker = worker(&fixture).handler(other).handler(elsewhere).name("one").slots(5).lease(HOUR);
    let worker = worker.start().await.unwrap();
    fixture.client.enqueue_many(vec![Work(None, Act::Await("go".into())); 3]).await.unwrap();
    fixture.count_becomes(3, JobState::Running).await;

    let [info] = fixture.client.workers().await.unwrap().into_items().try_into().unwrap();
    assert_eq!((info.name(), info.slots(), info.running(), info.is_live()), ("one", 5, 3, true));
    assert_eq!(info.queues().collect::<Vec<_>>(), ["elsewhere", QUEUE]);
    assert_eq!(info.kinds(QUEUE), ["other", "work"]);
    assert_ahead(info.started_at(), Duration::ZERO);
    assert_ahead(info.lease_expires_at(), HOUR);

    fixture.journal.open("go");
    worker.shutdown().await.unwrap();
    assert!(fixture.client.workers().await.unwrap().items().is_empty());
}

#[tokio::test]
async fn workers_that_share_a_name_are_paged_apart_and_a_silent_one_is_not_live() {
    let fixture = Fixture::new().await;
    join_idle_worker(&fixture).await;
    fixture.execute("update evenkeel._worker set expires_at = now()").await;
    join_idle_worker(&fixture).await;

    let first = fixture.client.workers().limit(1).await.unwrap();
    let second = fixture.client.workers().limit(1).after(first.cursor()).await.unwrap();
    assert_ne!(first.items()[0].is_live(), second.items()[0].is_live());
    assert_eq!(second.cursor(), None);
    assert!(fixture.client.workers().prefix("busy").await.unwrap().items().is_empty());
}

#[tokio::test]
async fn times_do_not_depend_on_the_sessions_time_zone() {
    let mut fixture = Fixture::new().await;
    join_idle_worker(&fixture).await;
    let one_connection = evenkeel::Client::builder().url(&fixture.url).schema(fixture.client.schema()).pool_size(1);
    fixture.client = one_connection.build().unwrap();
    fixture.execute("set time zone interval '-09:30' hour to minute").await;
    assert_ahead(fixture.client.workers().await.unwrap().items()[0].lease_expires_at(), HOUR);
}
