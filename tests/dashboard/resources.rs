use evenkeel::{NewJob, Rate, Use};
use evenkeel_tests::{
    Fixture,
    scene::{queue, take},
};

use crate::dashboard::common::{AWKWARD_KEYS, Site, encode};

const RESOURCE: &str = "/resource?resource=host";

#[tokio::test]
async fn a_resource_that_jobs_wait_for_is_set_and_watched() {
    let fixture = Fixture::new().await;
    let job = NewJob::from_json("work", "main", "{}").uses(Use::new("host").with_key("acme").with_cost(2));
    fixture.client.enqueue_many(vec![job; 3]).await.unwrap();
    assert!(take(&queue(&fixture), 3).await.is_empty());
    let site = Site::of(&fixture.client).await;
    assert_eq!(site.get("/resources").await.shows(200, "undefined").link("resource?"), RESOURCE);
    site.get(RESOURCE).await.shows(200, "Nobody has declared or set");

    site.submit(RESOURCE, "action=set&setting=concurrency&value=many").await.shows(400, "is not a limit");
    site.submit(RESOURCE, "action=set&setting=concurrency&value=4").await.shows(200, "set on the resource");
    while !take(&queue(&fixture), 3).await.is_empty() {}
    site.get(RESOURCE).await.shows(200, "4 of 4").shows(200, "at limit").lacks("Nobody has");
    site.get("/metrics")
        .await
        .shows(200, "evenkeel_resource_running{resource=\"host\"} 4")
        .shows(200, "evenkeel_resource_keys_at_limit{resource=\"host\"} 1")
        .shows(200, "evenkeel_resource_waiting_flows{resource=\"host\"} 1")
        .lacks("acme");

    fixture.client.resource("host").tier("pro").set_concurrency(17).await.unwrap();
    site.submit(RESOURCE, "action=pause").await.shows(200, "Paused.").shows(200, "set on its tier");
    site.get("/key?resource=host&key=acme").await.shows(200, "resource paused");
    site.get("/resource?resource=hots").await.shows(404, "has no settings");
}

#[tokio::test]
async fn any_key_is_found_and_changed() {
    let fixture = Fixture::new().await;
    let host = fixture.client.resource("host");
    host.set_concurrency(1).await.unwrap();
    let site = Site::of(&fixture.client).await;
    for key in AWKWARD_KEYS {
        let page = site.get(&format!("{RESOURCE}&prefix={}", encode(key))).await.link("key?");
        site.submit(&page, "action=set&setting=rate&value=5/s").await.shows(200, "set on the key").lacks("<b>bold");
        site.submit(&page, "action=pause").await.shows(200, "Paused.");
        let now = host.key(key).get().await.unwrap();
        assert_eq!((now.rate().get(), now.is_paused()), (Rate::per_second(5), true));
    }
    site.get(RESOURCE).await.shows(200, "paused").lacks("<b>bold");
}
