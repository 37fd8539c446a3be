use evenkeel::{Fetched, NewJob, Schedule, Timing};
use evenkeel_tests::{Act, Fixture, Work, eventually};

use crate::dashboard::common::{AWKWARD_KEYS, Site, encode, enqueue};

#[tokio::test]
async fn every_page_works_under_a_prefix_and_keeps_text_as_text() {
    let fixture = Fixture::new().await;
    let (client, markup) = (&fixture.client, "<i>\"'");
    let job = NewJob::from_json(markup, markup, r#"{"note":"</pre><i>","big":12345678901234567890123,"no":[]}"#);
    let id = client.enqueue_many([job.clone().group(markup)]).await.unwrap()[0];
    client.assign_tier(markup, markup).await.unwrap();
    client.set_schedule(Schedule::new(markup, Timing::cron("0 0 29 2 *", "UTC").unwrap(), job)).await.unwrap();
    let Fetched::Jobs(fetched) = client.queue(markup).fetch(1).await.unwrap() else { panic!("no job was fetched") };
    fetched[0].fail(markup).await.unwrap();
    let worker = fixture.node().builder().name(markup).start().await.unwrap();
    let site = Site::mounted(client).await;

    assert_eq!(site.get("").await.header("location"), "./jobs/queues");
    let name = encode(markup);
    for path in [
        "/queues".to_owned(),
        format!("/queue?queue={name}&span=week"),
        format!("/groups?prefix={name}"),
        format!("/group?queue={name}&group={name}"),
        format!("/jobs?error={name}&done={name}"),
        format!("/job?id={id}"),
        "/workers".to_owned(),
        "/schedules".to_owned(),
    ] {
        let page = site.get(&path).await;
        page.shows(200, "&#60;i&#62;&#34;&#39;").lacks("<i>").lacks("=\"/").lacks("style=").lacks("<style");
        let policy = page.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    }
    site.get(&format!("/job?id={id}")).await.shows(200, ": 12345678901234567890123").shows(200, "Attempt 1 failed");
    worker.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_search_that_ends_in_a_space_links_to_the_jobs_of_both_keys() {
    let fixture = Fixture::new().await;
    let page = Site::mounted(&fixture.client).await.get("/groups?prefix=acme+").await;
    page.shows(200, "<bdi>acme</bdi>").shows(200, "<bdi>acme </bdi>");
}

#[tokio::test]
async fn any_key_is_found_linked_and_changed() {
    let fixture = Fixture::new().await;
    let site = Site::mounted(&fixture.client).await;
    for key in AWKWARD_KEYS {
        enqueue(&fixture, key).await;
        let group = site.get(&format!("/groups?prefix={}", encode(key))).await.link("group?");
        site.submit(&group, "action=pause").await.shows(200, "Its group is paused.");
        assert!(fixture.client.queue("main").group(key).get().await.unwrap().is_paused(), "{key}");
    }
}

#[tokio::test]
async fn many_groups_show_the_longest_waits_and_page_by_key() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many((0..1001).map(|_| Work::of("zeta", Act::Nothing))).await.unwrap();
    fixture.client.enqueue_many((0..60).map(|n| Work::of(format!("t{n:02}"), Act::Nothing))).await.unwrap();
    let site = Site::mounted(&fixture.client).await;

    let overview = site.get("/groups").await;
    assert_eq!(overview.shows(200, "1,000+").link("group?"), "/group?queue=main&group=zeta");
    let first = site.get(&overview.link("groups?")).await;
    first.shows(200, ">t49<").lacks(">t50<");
    site.get(&first.link("groups?")).await.shows(200, ">t50<").lacks(">t49<").lacks("Next page");
}

#[tokio::test]
async fn jobs_are_filtered_and_paged() {
    let fixture = Fixture::new().await;
    let jobs = (0..51).map(|n| NewJob::from_json("report", "main", &format!(r#"{{"n":{n}}}"#)).group("acme"));
    let ids = fixture.client.enqueue_many(jobs).await.unwrap();
    enqueue(&fixture, "birch").await;
    let site = Site::mounted(&fixture.client).await;

    let first = site.get("/jobs?group=acme").await;
    first.shows(200, "51 jobs").lacks("birch");
    let second = site.get(&first.link("jobs?group=acme&#38;after")).await;
    assert_eq!(second.link("job?"), format!("/job?id={}", ids[0]));
    let by_payload = site.get(&format!("/jobs?payload={}", encode(r#"{"n": 7}"#))).await;
    assert_eq!(by_payload.shows(200, ">1 job<").link("job?"), format!("/job?id={}", ids[7]));
    site.get("/jobs?kind=work&state=ready").await.shows(200, ">1 job<").shows(200, "birch");
}

#[tokio::test]
async fn a_bad_address_says_what_is_wrong() {
    let fixture = Fixture::new().await;
    let site = Site::mounted(&fixture.client).await;
    for (path, status, text) in [
        ("/job?id=7", 404, "There is no job 7"),
        ("/job?id=seven", 400, "give a whole number"),
        ("/queue?queue=mian", 404, "neither jobs nor settings"),
        ("/group?queue=main", 400, "lacks `group`"),
        ("/group?queue=main&group=%00", 400, "NUL"),
        ("/jobs?payload=%7B", 400, "is not JSON"),
    ] {
        site.get(path).await.shows(status, text);
    }
}

#[tokio::test]
async fn refreshes_share_a_reading_but_visits_and_changes_renew_it() {
    let fixture = Fixture::new().await;
    enqueue(&fixture, "acme").await;
    let site = Site::mounted(&fixture.client).await;
    let refresh = async || site.send("GET", "/jobs", &[("Evenkeel-Refresh", "1")], "").await;

    // A reading lives for at least 2 s, which a busy machine may let pass between two requests.
    eventually("a refresh misses a new job", async || {
        let before = refresh().await.link("job?");
        enqueue(&fixture, "acme").await;
        refresh().await.link("job?") == before
    })
    .await;

    let newest = format!("/job?id={}", enqueue(&fixture, "acme").await);
    assert_eq!(site.get("/jobs").await.link("job?"), newest);
    site.submit(&newest, "action=cancel").await.shows(200, "cancelled");
    refresh().await.shows(200, ">cancelled</bdi>");
}
