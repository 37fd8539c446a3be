use evenkeel::JobState;
use evenkeel_dashboard::{Dashboard, ServeError};
use evenkeel_tests::{Fixture, within_patience};

use crate::dashboard::common::{LOOPBACK, Site, enqueue};

#[tokio::test]
async fn a_change_needs_a_post_from_the_dashboards_own_origin() {
    let fixture = Fixture::new().await;
    let id = enqueue(&fixture, "acme").await;
    let site = Site::mounted(&fixture.client).await;
    let path = format!("/job?id={id}");

    site.get(&format!("{path}&action=cancel")).await.shows(200, "ready");
    for header in [
        ("Sec-Fetch-Site", "cross-site"),
        ("Sec-Fetch-Site", "same-site"),
        ("Origin", "http://other.example"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
    ] {
        site.send("POST", &path, &[header], "action=cancel").await.shows(403, "own pages");
    }
    assert_eq!(fixture.job(id).await.state(), JobState::Ready);

    let own = [("Host", "jobs.example"), ("Origin", "http://jobs.example")];
    assert_eq!(site.send("POST", &path, &own, "action=cancel").await.status, 303);
    assert_eq!(fixture.job(id).await.state(), JobState::Cancelled);
}

#[tokio::test]
async fn read_only_shows_no_controls_and_refuses_changes() {
    let fixture = Fixture::new().await;
    let id = enqueue(&fixture, "acme").await;
    let site = Site::serve(Dashboard::new(fixture.client.clone()).read_only(true).server(LOOPBACK.into())).await;

    for (path, form) in [
        (format!("/job?id={id}").as_str(), "action=cancel"),
        ("/jobs?state=ready", "action=cancel"),
        ("/queue?queue=main", "action=pause"),
        ("/group?queue=main&group=acme", "action=pause"),
    ] {
        site.get(path).await.shows(200, "read-only").lacks("name=\"action\"");
        site.submit(path, form).await.shows(403, "This dashboard is read-only");
    }
    assert_eq!(fixture.job(id).await.state(), JobState::Ready);
    assert!(!fixture.client.queue("main").group("acme").get().await.unwrap().is_paused());
}

#[tokio::test]
async fn an_edit_a_move_and_a_rescue_are_refused_from_another_origin_and_when_read_only() {
    let fixture = Fixture::new().await;
    fixture.client.queue("main").pause().await.unwrap();
    let id = enqueue(&fixture, "acme").await;
    let worker = fixture.node().builder().start().await.unwrap();
    let site = Site::mounted(&fixture.client).await;
    let read_only = Site::serve(Dashboard::new(fixture.client.clone()).read_only(true).server(LOOPBACK.into())).await;

    let rescue = site.get("/workers").await.link("workers?ask=rescue");
    for (question, offer) in [
        ("/jobs?state=ready&ask=edit&filled=yes&priority=7", "Edit all…"),
        ("/queue?queue=main&ask=move&filled=yes&kinds=work&to=new&create=yes", "Move kinds…"),
        (rescue.as_str(), "Rescue…"),
    ] {
        let (address, form) = site.get(question).await.yes();
        let path = format!("/{address}");
        site.get(&path).await.shows(200, offer);
        site.send("POST", &path, &[("Sec-Fetch-Site", "cross-site")], &form).await.shows(403, "own pages");
        read_only.get(question).await.shows(200, "read-only").lacks(offer).lacks("Yes, ").lacks("Continue…");
        read_only.submit(&path, &form).await.shows(403, "This dashboard is read-only");
    }
    let job = fixture.job(id).await;
    assert_eq!((job.priority(), job.queue()), (0, "main"));
    worker.shutdown().await.unwrap();
}

#[tokio::test]
async fn an_address_beyond_loopback_needs_a_real_password() {
    let dashboard = Dashboard::new(Fixture::new().await.client);
    let refused = dashboard.clone().server(([0, 0, 0, 0], 0).into()).bind().await.unwrap_err();
    assert!(matches!(refused, ServeError::NeedsPassword { .. }), "{refused}");
    let refused = dashboard.clone().server(LOOPBACK.into()).password("").bind().await.unwrap_err();
    assert!(matches!(refused, ServeError::EmptyPassword), "{refused}");
    assert!(!format!("{:?}", dashboard.server(LOOPBACK.into()).password("sesame")).contains("sesame"));
}

#[tokio::test]
async fn the_password_guards_every_path() {
    let fixture = Fixture::new().await;
    let site = Site::serve(Dashboard::new(fixture.client.clone()).server(LOOPBACK.into()).password("a:b")).await;

    for path in ["/queues", "/metrics", "/style.css"] {
        assert!(site.get(path).await.shows(401, "password").header("www-authenticate").starts_with("Basic"));
        // `me:a`, `me:a:bc` and `a:b`
        for wrong in ["Basic bWU6YQ==", "Basic bWU6YTpiYw==", "Basic YTpi", "Basic !", "Bearer bWU6YTpi"] {
            assert_eq!(site.send("GET", path, &[("Authorization", wrong)], "").await.status, 401, "{wrong}");
        }
        // `me:a:b`
        assert_eq!(site.send("GET", path, &[("Authorization", "Basic bWU6YTpi")], "").await.status, 200);
    }
}

#[tokio::test]
async fn the_server_answers_only_to_its_own_names() {
    let fixture = Fixture::new().await;
    let server = Dashboard::new(fixture.client.clone()).server(LOOPBACK.into()).allow_host("jobs.example:443");
    let site = Site::serve(server).await;

    for (host, status) in [
        ("localhost:8080", 200),
        ("[::1]:8080", 200),
        ("Jobs.Example", 200),
        ("other.example", 403),
        ("localhost.other.example", 403),
        ("127.0.0.1.other.example", 403),
    ] {
        assert_eq!(site.send("GET", "/workers", &[("Host", host)], "").await.status, status, "{host}");
    }
}

#[tokio::test]
async fn a_server_holds_its_address_and_stops_when_told() {
    let dashboard = Dashboard::new(Fixture::new().await.client);
    let first = dashboard.clone().server(LOOPBACK.into()).bind().await.unwrap();
    let refused = dashboard.server(first.addr()).bind().await.unwrap_err();
    assert!(refused.to_string().contains("Choose another address"), "{refused}");
    within_patience("the server to stop", first.run_until(async {})).await;
}
