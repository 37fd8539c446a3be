use evenkeel::NewJob;
use evenkeel_tests::Fixture;

use crate::dashboard::common::Site;

#[tokio::test]
async fn every_queue_has_gauges_without_a_worker() {
    let fixture = Fixture::new().await;
    let queues = (0..101).map(|n| format!("q{n}")).chain([r#"z"a\b"#.to_owned()]);
    fixture.client.enqueue_many(queues.map(|queue| NewJob::from_json("work", queue, "{}"))).await.unwrap();

    let scrape = Site::of(&fixture.client).await.get("/metrics").await;
    scrape
        .shows(200, r#"evenkeel_jobs{queue="z\"a\\b",state="ready"} 1"#)
        .shows(200, r#"evenkeel_demand{queue="q0"} 1"#);
    assert_eq!(scrape.body.lines().filter(|line| !line.starts_with('#')).count(), 102 * 23);
}

#[tokio::test]
async fn a_failing_database_fails_the_scrape_and_the_pages() {
    let fixture = Fixture::new().await;
    let client = evenkeel::Client::builder().url(&fixture.url).schema("never_migrated").build().unwrap();
    let site = Site::of(&client).await;

    site.get("/metrics").await.shows(503, "schema is missing").lacks("evenkeel_jobs");
    site.get("/groups").await.shows(503, "schema is missing");
}
