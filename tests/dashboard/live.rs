//! Pages in a browser: while things change under them, and after Back.

use axum::{
    extract::Request,
    http::header::{COOKIE, SET_COOKIE},
    middleware::{self, Next},
    response::{IntoResponse, Redirect},
    routing::get,
};
use evenkeel::{JobState, Limit};
use evenkeel_tests::{Fixture, scene::queue};
use fantoccini::key::Key;

use crate::dashboard::{
    browser::Browser,
    common::{Site, enqueue},
};

#[tokio::test]
async fn one_button_saves_every_field_and_back_after_a_refusal_shows_the_page() {
    let fixture = Fixture::new().await;
    let acme = queue(&fixture).group("acme");
    acme.set_weight(5).await.unwrap();
    let browser = Browser::open(&Site::mounted(&fixture.client).await, "/group?queue=main&group=acme").await;

    browser.type_in("#concurrency [name=value]", "3").await;
    browser.type_in("#max-waiting [name=value]", "5x").await;
    browser.click("#concurrency [value=set]").await;
    browser.shows("#max-waiting .error", "is not a limit").await;
    browser.type_in("#max-waiting [name=value]", &format!("{}{}00", Key::End, Key::Backspace)).await;
    browser.click("#weight [value=clear]").await;
    browser.shows("#max-waiting-now", "500").await;
    let now = acme.get().await.unwrap();
    assert_eq!((now.concurrency().get(), now.weight().get()), (Limit::from(3), 1));

    browser.type_in("#weight [name=value]", &format!("heavy{}", Key::Enter)).await;
    browser.shows("#weight .error", "is not a weight").await;
    browser.click("nav a[href=workers]").await;
    browser.shows("h1", "Workers").await;
    browser.back().await.unwrap();
    browser.shows("#concurrency-now", "3").await;
}

#[tokio::test]
async fn a_notice_goes_with_its_truth_and_an_error_page_recovers() {
    let fixture = Fixture::new().await;
    let browser = Browser::open(&Site::mounted(&fixture.client).await, "/queue?queue=main").await;
    browser.shows("h1", "Not Found").await;
    enqueue(&fixture, "acme").await;
    browser.click("button[value=pause]").await;
    browser.shows("#notice", "Paused.").await;
    queue(&fixture).resume().await.unwrap();
    browser.holds("!document.getElementById('notice')").await;

    fixture.execute("alter view evenkeel.queues rename to _broken").await;
    browser.shows("#stale", "Not updated since").await;
    browser
        .holds("(scrollTo(0, 9999), scrollY > 0 && document.getElementById('stale').getBoundingClientRect().top >= 0)")
        .await;
}

#[tokio::test]
async fn a_bulk_change_is_offered_live_and_after_back_changes_only_what_is_listed() {
    let fixture = Fixture::new().await;
    let browser = Browser::open(&Site::mounted(&fixture.client).await, "/jobs?state=ready&group=acme").await;
    let (acme, spared) = (enqueue(&fixture, "acme").await, enqueue(&fixture, "acme2").await);
    browser.shows("#offer", "Cancel all").await;

    browser.type_in("[name=group]", &format!("2{}", Key::Enter)).await;
    browser.shows("#jobs", "acme2").await;
    browser.back().await.unwrap();
    browser.holds("document.querySelector('[name=group]').value === 'acme'").await;
    browser.press("Cancel all").await;
    browser.press("Yes, cancel 1 job").await;
    fixture.job_becomes(acme, JobState::Cancelled).await;
    assert_eq!(fixture.job(spared).await.state(), JobState::Ready);
}

#[tokio::test]
async fn the_router_works_under_a_path_behind_a_login_and_says_when_that_has_ended() {
    let fixture = Fixture::new().await;
    enqueue(&fixture, "acme").await;
    let require_login = async |request: Request, next: Next| match request.headers().get(COOKIE) {
        Some(_) => next.run(request).await,
        None => Redirect::to("/login").into_response(),
    };
    let login = async || ([(SET_COOKIE, "user=1")], Redirect::to("/admin/jobs"));
    let site =
        Site::within(&fixture.client, |app| app.layer(middleware::from_fn(require_login)).route("/login", get(login)))
            .await;

    let browser = Browser::open(&site, "/workers").await;
    browser.click("h2 a").await;
    browser.click("button[value=pause]").await;
    browser.shows("#badges", "paused").await;
    browser.holds("getComputedStyle(document.querySelector('.top')).display === 'flex'").await;

    browser.delete_all_cookies().await.unwrap();
    browser.shows("#stale", "Not updated since").await;
    browser.shows("#badges", "paused").await;
}

#[tokio::test]
async fn long_keys_break_no_other_word_and_large_text_fits_a_phone() {
    let fixture = Fixture::new().await;
    let id = enqueue(&fixture, &"0198c3f2a1b47c0d9e5f6a7b8c9d0e1f".repeat(4)).await;
    let site = Site::mounted(&fixture.client).await;
    let browser = Browser::open(&site, "/jobs").await;
    let words = "td:is([data-label=Job], [data-label=Kind], [data-label=Queue]) bdi";
    browser
        .holds(&format!("[...document.querySelectorAll('{words}')].every((it) => it.getClientRects().length === 1)"))
        .await;

    browser.set_window_size(500, 800).await.unwrap();
    for page in ["queues", "queue?queue=main", "groups", "jobs", &format!("job?id={id}"), "usage"] {
        browser.goto(&format!("{}/{page}", site.url())).await.unwrap();
        let enlarge = "document.documentElement.style.fontSize = document.body.style.fontSize = '32px'";
        browser.holds(&format!("({enlarge}, '{page}', document.documentElement.scrollWidth <= innerWidth)")).await;
    }
}
