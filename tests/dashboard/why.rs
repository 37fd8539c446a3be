//! The page of a group says why its jobs do not run.

use std::time::Duration;

use evenkeel::JobState;
use evenkeel_tests::{
    Act, Fixture, NodeSpec, Work, eventually,
    scene::{queue, take},
};

use crate::dashboard::{
    browser::Browser,
    common::{Site, enqueue},
};

const GROUP: &str = "/group?queue=main&group=acme";

#[tokio::test]
async fn jobs_that_back_off_are_failing_whatever_else_is_scheduled() {
    let fixture = Fixture::new().await;
    let month = Duration::from_secs(30 * 24 * 60 * 60);
    fixture.client.enqueue(&Work::of("acme", Act::Nothing)).delay(month).await.unwrap();
    fixture.client.enqueue_many(vec![Work::of("acme", Act::Nothing); 3]).await.unwrap();
    for job in take(&queue(&fixture), 3).await {
        job.fail("the token has expired").await.unwrap();
    }
    let site = Site::mounted(&fixture.client).await;

    let browser = Browser::open(&site, "/groups").await;
    browser.shows("td[data-label=Status]", "failing").await;
    browser.click("td a").await;
    browser.shows("#why", "3 jobs are failing. The next retry is of job").await;
    browser.shows("#why", "the token has expired").await;
    browser.holds("!document.body.innerText.includes('not due')").await;
}

#[tokio::test]
async fn short_jobs_at_a_limit_always_wait_for_that_limit() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many(vec![Work::of("acme", Act::Sleep(50)); 4000]).await.unwrap();
    let _node = NodeSpec { limit: Some(2), ..fixture.node() }.spawn();
    let site = Site::mounted(&fixture.client).await;
    let browser = Browser::start().await;
    eventually("jobs run", async || fixture.count(JobState::Succeeded).await > 4).await;

    browser.goto(&format!("{}{GROUP}", site.url())).await.unwrap();
    browser.shows("#why", "at its limit of 2").await;
    for _ in 0..20 {
        site.get(GROUP).await.shows(200, "at its limit of 2").lacks("has started").lacks("its turn and a slot");
    }
}

#[tokio::test]
async fn a_paused_queue_is_named_behind_any_number_of_other_jobs() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many((0..30_000).map(|_| Work::of("whale", Act::Nothing))).await.unwrap();
    enqueue(&fixture, "acme").await;
    queue(&fixture).pause().await.unwrap();

    let browser = Browser::open(&Site::mounted(&fixture.client).await, GROUP).await;
    browser.shows("#why", "Its queue is paused.").await;
    browser.shows("#badges", "queue paused").await;
}
