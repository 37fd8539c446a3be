//! Editing all the waiting jobs that match a filter.

use std::time::Duration;

use evenkeel::{JobEdit, JobId, JobState};
use evenkeel_tests::{Act, Fixture, Step, scene::add};
use fantoccini::key::Key;

use crate::dashboard::{
    browser::Browser,
    common::{Site, encode, enqueue},
};

const EDIT: &str = "/jobs?state=ready&ask=edit&filled=yes";

async fn priorities(fixture: &Fixture) -> Vec<i32> {
    fixture.value("select array(select priority::int from evenkeel.jobs order by id)").await
}

#[tokio::test]
async fn only_jobs_that_wait_are_offered_an_edit() {
    let fixture = Fixture::new().await;
    let ids = add(&fixture, "acme", 2).await;
    fixture.client.job(ids[0]).cancel().await.unwrap();
    fixture.client.enqueue(&Step(None, "s".into(), Act::Nothing)).after([ids[1]]).await.unwrap();
    let site = Site::mounted(&fixture.client).await;

    site.get("/jobs?state=ready").await.shows(200, "Edit all…").shows(200, "Cancel all…");
    site.get("/jobs").await.lacks("Edit all…");
    site.get("/jobs?state=cancelled").await.lacks("Edit all…");
    site.get("/jobs?state=cancelled&ask=edit").await.shows(400, "Only jobs that wait can be edited");
    site.get("/jobs?state=ready&ask=edit").await.shows(200, "Starts in");
    site.get("/jobs?state=suspended&ask=edit").await.shows(200, "Priority").lacks("Starts in");
}

#[tokio::test]
async fn an_edit_changes_the_jobs_that_were_counted_and_counts_once() {
    let fixture = Fixture::new().await;
    let ids = add(&fixture, "acme", 3).await;
    enqueue(&fixture, "birch").await;
    let site = Site::mounted(&fixture.client).await;

    let question = site.get(&format!("{EDIT}&group=acme&priority=-7&delay=2h")).await;
    question.shows(200, "Edit 3 jobs?").shows(200, "priority <b>-7</b>").shows(200, "<b>2h</b> after the change");
    assert_eq!(priorities(&fixture).await, [0; 4]);
    enqueue(&fixture, "acme").await;
    fixture.client.job(ids[0]).cancel().await.unwrap();
    site.agree(&question).await.shows(200, "Edited 2 jobs. 1 job no longer matched.");
    assert_eq!(priorities(&fixture).await, [0, -7, -7, 0, 0]);
    assert_eq!(fixture.count(JobState::Scheduled).await, 2);

    fixture.client.job(ids[1]).edit(JobEdit::new().priority(1).delay(Duration::ZERO)).await.unwrap();
    site.agree(&question).await.shows(200, "Edited 2 jobs.");
    assert_eq!(priorities(&fixture).await, [0, 1, -7, 0, 0]);
}

#[tokio::test]
async fn jobs_go_to_a_new_queue_only_if_that_is_meant_and_take_their_sequence_along() {
    let fixture = Fixture::new().await;
    let step = Step(Some("acme".into()), "s".into(), Act::Nothing);
    let ids: Vec<JobId> = fixture.client.enqueue_many([step.clone(), step]).await.unwrap();
    let site = Site::mounted(&fixture.client).await;
    let address = format!("{EDIT}&queue=main&id={}&to={}", ids[0], encode("<i>slow"));

    let refused = site.get(&address).await;
    refused.shows(404, "The queues are &#34;main&#34;. If you mean it, tick “Accept a new queue”.");
    refused.shows(404, "name=\"to\" value=\"&#60;i&#62;slow\"").lacks("<i>").lacks("Yes, ");
    let question = site.get(&format!("{address}&create=yes")).await;
    question.shows(200, "Edit 1 job?").shows(200, "No live worker serves").lacks("<i>").lacks("=\"/");
    site.agree(&question).await.shows(200, "Edited ").lacks("no longer matched");
    for id in ids {
        assert_eq!(fixture.job(id).await.queue(), "<i>slow");
    }
}

#[tokio::test]
async fn a_bad_edit_says_why_and_keeps_what_was_typed() {
    let fixture = Fixture::new().await;
    let id = enqueue(&fixture, "acme").await;
    let site = Site::mounted(&fixture.client).await;

    for (fields, cause, kept) in [
        ("", "Nothing is typed", "name=\"group\" value=\"acme\""),
        ("priority=high&delay=2h", "is not a priority", "value=\"2h\""),
        ("priority=40000", "from -32768 to 32767", "value=\"40000\""),
        ("delay=soon&create=yes", "&#34;soon&#34; ", " checked>Accept"),
        ("priority=1&to=main", "an edit of its own", "value=\"main\""),
        ("to=a%00b&create=yes", "control character", " checked>Accept"),
    ] {
        site.get(&format!("{EDIT}&group=acme&{fields}")).await.shows(400, cause).shows(400, kept).lacks("Yes, ");
        let answer = format!("action=edit&asked=1&jobs={id}&{fields}");
        site.submit("/jobs?state=ready&group=acme", &answer).await.shows(400, cause).shows(400, kept);
    }
    site.get("/jobs?state=ready&ask=edit&id=seven").await.shows(400, "is not a job").shows(400, "value=\"seven\"");
    assert_eq!(priorities(&fixture).await, [0]);
}

#[tokio::test]
async fn an_edit_keeps_to_the_typed_filter_and_can_be_corrected_after_going_back() {
    let fixture = Fixture::new().await;
    for group in ["acme", "birch"] {
        enqueue(&fixture, group).await;
    }
    let browser = Browser::open(&Site::mounted(&fixture.client).await, "/jobs?state=ready").await;
    browser.type_in("[name=group]", "birch").await;
    browser.press("Edit all").await;
    browser.shows("main", "1 job: ready, of the group \"birch\"").await;
    browser.type_in("[name=priority]", &format!("1{}", Key::Enter)).await;
    browser.shows("main", "the priority 1 within").await;

    browser.back().await.unwrap();
    browser.holds("document.querySelector('input[name=priority][placeholder]').value === '1'").await;
    browser.type_in("[name=priority]", &format!("{}2{}", Key::End, Key::Enter)).await;
    browser.shows("main", "the priority 12 within").await;
    browser.press("No, go back").await;
    browser.press("Continue").await;
    browser.press("Yes, edit 1 job").await;
    browser.shows("main", "Edited 1 job.").await;
    assert_eq!(priorities(&fixture).await, [0, 12]);
}
