//! Changing all the jobs that match a filter, after a question that names it.

use evenkeel::{JobState, Outcome};
use evenkeel_testing::Postgres;
use evenkeel_tests::{
    Fixture, eventually,
    scene::{add, queue, take},
};
use fantoccini::key::Key;

use crate::dashboard::{
    browser::Browser,
    common::{Site, enqueue},
};

async fn fail_ready_jobs(fixture: &Fixture) {
    for job in take(&queue(fixture), 100).await {
        job.finish(Outcome::give_up("Out of paper")).await.unwrap();
    }
}

async fn ready_groups(fixture: &Fixture) -> Vec<String> {
    fixture.value("select array(select group_key from evenkeel.jobs where state = 'ready' order by id)").await
}

/// A browser on the page of dead jobs, of which three tenants have one each.
async fn three_dead_jobs(fixture: &Fixture) -> Browser {
    for group in ["acme", "birch", "cedar"] {
        enqueue(fixture, group).await;
    }
    fail_ready_jobs(fixture).await;
    let browser = Browser::start().await;
    browser.goto(&format!("{}/jobs?state=dead", Site::mounted(&fixture.client).await.url())).await.unwrap();
    browser
}

#[tokio::test]
async fn after_going_back_the_fields_the_list_and_the_question_agree() {
    let fixture = Fixture::new().await;
    let browser = three_dead_jobs(&fixture).await;
    browser.element("[name=group]").await.send_keys(&format!("acme{}", Key::Enter)).await.unwrap();
    browser.shows("#count", "1 job").await;

    browser.back().await.unwrap();
    browser.shows("#count", "3 jobs").await;
    assert_eq!(browser.element("[name=group]").await.prop("value").await.unwrap().unwrap(), "");
    browser.press("Retry all").await;
    browser.shows("main", "dead, of any group, in any queue").await;
}

#[tokio::test]
async fn text_that_is_typed_but_not_submitted_narrows_the_change() {
    let fixture = Fixture::new().await;
    let browser = three_dead_jobs(&fixture).await;
    browser.element("[name=group]").await.send_keys("birch").await.unwrap();
    browser.press("Retry all").await;
    browser.press("Yes, retry").await;
    browser.shows("main", "Retried").await;
    assert_eq!(ready_groups(&fixture).await, ["birch"]);
}

#[tokio::test]
async fn jobs_that_come_to_match_after_the_question_are_left_alone() {
    let fixture = Fixture::new().await;
    enqueue(&fixture, "old").await;
    let dies_later = take(&queue(&fixture), 1).await.remove(0);
    let browser = three_dead_jobs(&fixture).await;
    browser.press("Retry all").await;
    browser.shows("main", "Yes, retry").await;

    dies_later.finish(Outcome::give_up("Out of ink")).await.unwrap();
    add(&fixture, "new", 2).await;
    fail_ready_jobs(&fixture).await;
    browser.press("Yes, retry").await;
    browser.shows("main", "Retried").await;
    assert_eq!(ready_groups(&fixture).await, ["acme", "birch", "cedar"]);
}

#[tokio::test]
async fn a_change_keeps_to_the_filter_and_to_what_was_committed_when_it_asked() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    let producer = connection.transaction().await.unwrap();
    producer.batch_execute(&fixture.sql("select evenkeel.enqueue('work', '0', 'main', 'acme')")).await.unwrap();
    let mut ids = Vec::new();
    for group in ["acme", "acme", "birch", "acme", "acme"] {
        ids.push(enqueue(&fixture, group).await);
    }
    let site = Site::mounted(&fixture.client).await;

    let question = site.get("/jobs?group=acme&state=ready&ask=cancel").await;
    question.shows(200, "Cancel 4 jobs?").shows(200, "ready, of the group &#34;acme&#34;, in any queue");
    producer.commit().await.unwrap();
    fixture.client.job(ids[0]).delete().await.unwrap();
    site.agree(&question).await.shows(200, "Cancelled 3 jobs. 1 job no longer matched.");
    assert_eq!(ready_groups(&fixture).await, ["acme", "birch"]);
}

#[tokio::test]
async fn nothing_changes_without_a_question_that_makes_sense() {
    let fixture = Fixture::new().await;
    enqueue(&fixture, "acme").await;
    let site = Site::mounted(&fixture.client).await;

    site.get("/jobs?group=acme&ask=cancel").await.shows(400, "lacks “state”");
    site.get("/jobs?state=redy&ask=cancel").await.shows(400, "is not a job");
    site.get("/jobs?state=ready&ask=dance").await.shows(400, "no such action");
    site.get("/jobs?state=ready&group=nobody&ask=cancel").await.shows(200, "No jobs match").lacks("Yes, ");
    site.submit("/jobs?state=ready", "action=cancel").await.shows(400, "lacks “jobs”");
    for jobs in ["x", "1-", "1.-5", "1-9223372036854775807", "9223372036854775807.2"] {
        site.submit("/jobs?state=ready", &format!("action=cancel&asked=1&jobs={jobs}")).await.shows(400, "damaged");
    }
    assert_eq!(fixture.count(JobState::Ready).await, 1);
}

#[tokio::test]
async fn an_answer_that_is_sent_twice_counts_once() {
    let fixture = Fixture::new().await;
    enqueue(&fixture, "acme").await;
    fail_ready_jobs(&fixture).await;
    let site = Site::mounted(&fixture.client).await;

    let question = site.get("/jobs?state=dead&ask=retry").await;
    site.agree(&question).await.shows(200, "Retried 1 job.");
    fail_ready_jobs(&fixture).await;
    site.agree(&question).await.shows(200, "Retried 1 job.");
    assert_eq!(fixture.count(JobState::Dead).await, 1);
}

#[tokio::test]
async fn a_job_that_still_runs_is_not_said_to_be_cancelled() {
    let fixture = Fixture::new().await;
    enqueue(&fixture, "acme").await;
    take(&queue(&fixture), 1).await;
    let site = Site::mounted(&fixture.client).await;

    let question = site.get("/jobs?state=running&ask=cancel").await;
    site.agree(&question).await.shows(200, "Told 1 running job to stop").lacks("Cancelled");
}

#[tokio::test]
async fn a_long_change_shows_its_progress_and_that_a_restart_cut_it_short() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    let ids = add(&fixture, "acme", 3).await;
    let site = Site::mounted(&fixture.client).await;
    let question = site.get("/jobs?state=ready&ask=cancel").await;
    let mut connection = fixture.connection().await;
    let holder = connection.transaction().await.unwrap();
    fixture.client.job(ids[0]).cancel().on(&holder).await.unwrap();

    site.agree_without_waiting(&question).await.shows(200, "is under way");
    let says = async |text| site.get("/workers").await.body.contains(text);
    eventually("the progress", async || says("is under way: 2 so far").await).await;
    postgres.crash();
    eventually("the failure", async || says("was cut short").await).await;
    postgres.restart();
    site.get("/jobs?state=ready").await.shows(200, "after changing 2 jobs").lacks("is under way");
}

#[tokio::test]
async fn a_second_click_in_the_same_place_undoes_nothing() {
    let fixture = Fixture::new().await;
    let id = enqueue(&fixture, "acme").await;
    let site = Site::mounted(&fixture.client).await;
    let browser = Browser::start().await;

    let middle =
        "const box = document.querySelector(arguments[0]).getBoundingClientRect(); return box.x + box.width / 2";
    let enabled_there = "return [...document.querySelectorAll('#actions button:enabled')].filter((button) => {
        const box = button.getBoundingClientRect();
        return box.left <= arguments[0] && arguments[0] <= box.right;
    }).length";
    for (page, action, notice) in [
        ("queue?queue=main", "pause", "Paused."),
        ("queue?queue=main", "resume", "Resumed."),
        ("group?queue=main&group=acme", "pause", "Paused."),
        (&format!("job?id={id}"), "cancel", "The job is cancelled."),
        (&format!("job?id={id}"), "retry", "The job is ready"),
    ] {
        browser.goto(&format!("{}/{page}", site.url())).await.unwrap();
        let button = format!("button[value={action}]");
        let place = browser.execute(middle, vec![button.as_str().into()]).await.unwrap();
        browser.click(&button).await;
        browser.shows("main", notice).await;
        assert_eq!(browser.execute(enabled_there, vec![place]).await.unwrap(), 0, "{action} on {page}");
    }
}
