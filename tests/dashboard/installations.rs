use evenkeel::Client;
use evenkeel_dashboard::Dashboard;
use evenkeel_tests::{Fixture, eventually};

use crate::dashboard::common::{LOOPBACK, Site, enqueue};

#[tokio::test]
async fn a_tenant_is_found_and_changed_in_any_installation_while_another_is_down() {
    let (first, second, no_server) = (Fixture::new().await, Fixture::new().await, tempfile::tempdir().unwrap());
    enqueue(&first, "birch").await;
    enqueue(&second, "acme").await;
    let named = |name, url: &str, fixture: &Fixture| {
        Client::builder().url(url).schema(fixture.client.schema()).name(name).build().unwrap()
    };
    let dashboard = Dashboard::new(named("us 1", &first.url, &first))
        .also(named("eu", &second.url, &second))
        .also(named("down", &format!("host={} user=nobody", no_server.path().display()), &first));
    let site = Site::serve(dashboard.server(LOOPBACK.into())).await;

    assert_eq!(site.get("/").await.header("location"), "us-1/queues");
    assert_eq!(site.get("/job?id=1").await.header("location"), "us-1/job?id=1");
    let search = site.get("/us-1/groups?prefix=Acme").await;
    search.shows(200, "not searched").shows(200, "href=\"../eu/groups?prefix=Acme\"").lacks("birch");
    let group = format!("/eu{}", site.get("/eu/groups?prefix=Acme").await.link("group?"));
    assert_eq!(site.send("POST", &group, &[], "action=pause").await.status, 303);
    assert!(second.client.queue("main").group("acme").get().await.unwrap().is_paused());

    site.get("/readyz").await.shows(200, "ready");
    site.get("/metrics")
        .await
        .shows(200, r#"evenkeel_jobs{installation="eu",queue="main",state="ready"} 1"#)
        .shows(200, r#"evenkeel_installation_up{installation="down"} 0"#);
}

#[tokio::test]
async fn a_question_and_its_answer_stay_in_their_installation() {
    let (first, second) = (Fixture::new().await, Fixture::new().await);
    let ids = [enqueue(&first, "acme").await, enqueue(&second, "acme").await];
    let named = |name, fixture: &Fixture| {
        Client::builder().url(&fixture.url).schema(fixture.client.schema()).name(name).build().unwrap()
    };
    let site =
        Site::serve(Dashboard::new(named("us", &first)).also(named("eu", &second)).server(LOOPBACK.into())).await;

    for question in [
        "jobs?state=ready&ask=edit&filled=yes&priority=7",
        "queue?queue=main&ask=move&filled=yes&kinds=work&to=new&create=yes",
    ] {
        let (address, form) = site.get(&format!("/eu/{question}")).await.yes();
        assert_eq!(site.send("POST", &format!("/eu/{address}"), &[], &form).await.status, 303);
        eventually("the end of the change", async || !site.get("/eu/workers").await.body.contains("under way")).await;
    }
    let (untouched, changed) = (first.job(ids[0]).await, second.job(ids[1]).await);
    assert_eq!((untouched.priority(), untouched.queue(), changed.priority(), changed.queue()), (0, "main", 7, "new"));

    let worker = second.node().builder().start().await.unwrap();
    let rescue = site.get("/eu/workers").await.link("workers?ask=rescue");
    let (address, form) = site.get(&format!("/eu{rescue}")).await.yes();
    site.send("POST", &format!("/us/{address}"), &[], &form).await.shows(404, "There is no worker");
    worker.shutdown().await.unwrap();
}
