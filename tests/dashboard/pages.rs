use std::time::Duration;

use evenkeel::{Fetched, JobState, NewJob, Schedule, Timing};
use evenkeel_tests::{
    Act, Fixture, Work, eventually,
    scene::{held, queue, started, take},
};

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
        format!("/usage?span=week&queue={name}"),
        format!("/usage?group={name}"),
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
        ("/group?queue=main", 400, "lacks “group”"),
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

#[tokio::test]
async fn a_search_finds_keys_in_another_case_or_after_a_space() {
    let fixture = Fixture::new().await;
    for key in ["acme", "ACME Inc", " Acme", "Ärger", "birch"] {
        enqueue(&fixture, key).await;
    }
    let site = Site::mounted(&fixture.client).await;
    let found = site.get("/groups?prefix=aCme").await;
    found.shows(200, ">acme<").shows(200, ">ACME Inc<").shows(200, "> Acme<").lacks("birch");
    site.get(&format!("/groups?prefix={}", encode(" är"))).await.shows(200, ">Ärger<");
}

#[tokio::test]
async fn a_queue_links_to_its_full_groups_and_says_what_holds_jobs_back() {
    let fixture = Fixture::new().await;
    queue(&fixture).group("full").set_concurrency(1).await.unwrap();
    fixture.client.enqueue_many(["full", "full", "roomy"].map(|key| Work::of(key, Act::Nothing))).await.unwrap();
    assert_eq!(take(&queue(&fixture), 5).await.len(), 2);
    queue(&fixture).pause().await.unwrap();
    let site = Site::mounted(&fixture.client).await;

    let page = site.get("/queue?queue=main").await;
    page.shows(200, "The queue is paused</dt><dd><bdi class=\"\">1<");
    site.get(&page.link("groups?queue=main&#38;only")).await.shows(200, ">full<").lacks("roomy");
}

#[tokio::test]
async fn all_of_a_job_can_be_read_and_nothing_in_it_is_invisible() {
    let fixture = Fixture::new().await;
    let payload = format!(r#"["\u202eab", "{}", "the end"]"#, "x".repeat(60_000)).replace(r"\u202e", "\u{202e}");
    let hour = Duration::from_secs(3600);
    let job = NewJob::from_json("work", "main", &payload)
        .max_attempts(60)
        .timeout(hour)
        .deadline(std::time::SystemTime::now() + hour)
        .unique_key("once");
    let id = fixture.client.enqueue_many([job]).await.unwrap()[0];
    for attempt in 1..=52 {
        let error = format!("\u{1b}[31m{} cause-{attempt}.", "long ".repeat(30));
        take(&queue(&fixture), 1).await[0].fail(error).await.unwrap();
        fixture.client.job(id).run_now().await.unwrap();
    }
    let site = Site::mounted(&fixture.client).await;

    let page = site.get(&format!("/job?id={id}")).await;
    page.shows(200, r"\u202eab").shows(200, r"\u{1b}[31m").lacks("\u{202e}").lacks("\u{1b}").lacks("the end");
    page.shows(200, "Deadline").shows(200, ">1h<").shows(200, ">once<").lacks("cause-2.");
    site.get(&page.link("job?id=1&#38;whole")).await.shows(200, "the end").shows(200, "cause-1.");
    site.get("/jobs?error=CAUSE-7.").await.shows(200, "Attempt 7: …").shows(200, "cause-7.");
}

#[tokio::test]
async fn a_worker_links_to_its_jobs_and_shows_that_it_drains() {
    let fixture = Fixture::new().await;
    enqueue(&fixture, "fetched").await;
    take(&queue(&fixture), 1).await;
    let worker = fixture.node().builder().start().await.unwrap();
    started(&fixture, fixture.client.enqueue(&Work::of("acme", held())).await.unwrap()).await;
    let site = Site::mounted(&fixture.client).await;

    let jobs = site.get("/workers").await.shows(200, ">live<").link("jobs?");
    site.get(&jobs).await.shows(200, ">1 job<").shows(200, "acme");
    drop(worker);
    eventually("the worker drains", async || site.get("/workers").await.body.contains(">draining<")).await;
}

#[tokio::test]
async fn a_schedule_says_that_it_is_overdue_and_that_its_last_job_is_gone() {
    let fixture = Fixture::new().await;
    let timing = Timing::every(Duration::from_secs(1)).unwrap();
    fixture.client.set_schedule(Schedule::new("tick", timing, Work::of("acme", Act::Nothing))).await.unwrap();
    let worker = fixture.node().builder().start().await.unwrap();
    eventually("a tick", async || fixture.count(JobState::Succeeded).await > 0).await;
    worker.shutdown().await.unwrap();
    let site = Site::mounted(&fixture.client).await;
    site.get(&site.get("/schedules").await.link("job?")).await.shows(200, "Payload");

    fixture.client.jobs().all().delete().await.unwrap();
    let earlier =
        "update evenkeel._schedule set settled_until = now() - interval '2 hours', due_at = now() - interval '1 hour'";
    fixture.execute(earlier).await;
    site.get("/schedules").await.shows(200, ">overdue<").shows(200, "no longer stored").lacks("job?");
}

#[tokio::test]
async fn usage_shows_who_has_used_most_and_on_what() {
    let fixture = Fixture::new().await;
    let jobs = [Work::of("light", Act::Nothing), Work::of("heavy", Act::Nothing), Work::of("heavy", Act::Nothing)];
    fixture.client.enqueue_many(jobs).await.unwrap();
    let fetched = take(&queue(&fixture), 3).await;
    fixture.execute("update evenkeel._running set started_at = now() - interval '10 minutes'").await;
    for job in fetched {
        job.complete().await.unwrap();
    }
    let site = Site::mounted(&fixture.client).await;

    let busiest = site.get("/usage?span=week").await;
    let heaviest = busiest.shows(200, "66.7%").link("usage?span=week&#38;group");
    site.get(&heaviest).await.shows(200, "What <bdi>heavy</bdi>").shows(200, ">20m").shows(200, ">work<");
}
