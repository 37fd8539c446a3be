use evenkeel::JobState;
use evenkeel_tests::{Act, Fixture, NodeSpec, Work};
use fantoccini::key::Key;
use serde_json::json;

use crate::dashboard::{
    browser::Browser,
    common::{Site, enqueue},
};

const TENANT: &str = "acme/eu & co 🦀";

#[tokio::test]
async fn whoever_is_on_call_finds_the_tenant_sees_why_it_waits_and_raises_its_limit() {
    let fixture = Fixture::new().await;
    let worker = NodeSpec { limit: Some(1), ..fixture.node() }.builder().start().await.unwrap();
    let stuck = fixture.client.enqueue(&Work::of(TENANT, Act::Await("morning".into()))).await.unwrap();
    fixture.job_becomes(stuck, JobState::Running).await;
    let export = enqueue(&fixture, TENANT).await;
    let site = Site::mounted(&fixture.client).await;
    let browser = Browser::start().await;

    browser.goto(&site.url()).await.unwrap();
    browser.click("nav a[href=groups]").await;
    browser.shows("h1", "Groups").await;
    browser.element("[name=prefix]").await.send_keys(&format!("acme{}", Key::Enter)).await.unwrap();
    browser.shows("#groups", "All jobs of").await;
    browser.shows("#groups", "at limit").await;

    // A refresh keeps the focus on a link that it replaces.
    browser.execute("document.querySelector('td a').focus()", vec![]).await.unwrap();
    enqueue(&fixture, TENANT).await;
    browser.shows("td[data-label=Ready]", "2").await;
    assert_eq!(browser.execute("return document.activeElement.innerText", vec![]).await.unwrap(), TENANT);
    browser.click("td a").await;
    browser.shows("#why", &format!("at its limit of 1 (declared for the queue), with job {stuck} running")).await;

    browser.element("#concurrency [name=value]").await.send_keys(&format!("lots{}", Key::Enter)).await.unwrap();
    browser.shows("#concurrency .error", "\"lots\" is not a limit").await;

    // It also keeps what is being typed, and the error.
    let limit = browser.element("#concurrency [name=value]").await;
    limit.clear().await.unwrap();
    limit.send_keys("1").await.unwrap();
    enqueue(&fixture, TENANT).await;
    browser.shows("#figures dl > :nth-child(2)", "3").await;
    browser.shows("#concurrency .error", "is not a limit").await;
    let typed = "return [document.activeElement.name, document.activeElement.value]";
    assert_eq!(browser.execute(typed, vec![]).await.unwrap(), json!(["value", "1"]));

    limit.send_keys(&format!("0{}", Key::Enter)).await.unwrap();
    browser.shows("#concurrency-now", "10 set on the group").await;
    fixture.job_becomes(export, JobState::Succeeded).await;

    browser.click(&format!("#jobs a[href='job?id={stuck}']")).await;
    browser.click("button[value=cancel]").await;
    browser.shows("#badges", "cancelled").await;
    fixture.job_becomes(stuck, JobState::Cancelled).await;
    worker.shutdown().await.unwrap();
}
