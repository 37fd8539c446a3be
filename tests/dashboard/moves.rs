//! Moving kinds to another queue.

use evenkeel::NewJob;
use evenkeel_tests::{Act, Fixture, Other, Step, Work, eventually, scene::add};

use crate::dashboard::{
    browser::Browser,
    common::{Site, encode, enqueue},
};

const MOVE: &str = "/queue?queue=main&ask=move&filled=yes";

async fn places(fixture: &Fixture) -> Vec<String> {
    fixture.value("select array(select kind || ' in ' || queue from evenkeel.jobs order by id)").await
}

#[tokio::test]
async fn a_kind_moves_after_a_question_until_the_move_is_ended() {
    let fixture = Fixture::new().await;
    add(&fixture, "acme", 2).await;
    fixture.client.enqueue(&Other(None, Act::Nothing)).await.unwrap();
    fixture.client.queue("slow").pause().await.unwrap();
    let site = Site::mounted(&fixture.client).await;

    let question = site.get(&format!("{MOVE}&kinds=work&to=slow")).await;
    question.shows(200, "Move 1 kind?").shows(200, "<b>2 jobs</b>").shows(200, "No live worker serves");
    assert_eq!(places(&fixture).await, ["work in main", "work in main", "other in main"]);
    site.agree(&question).await.shows(200, "Moved.");
    enqueue(&fixture, "acme").await;

    let target = site.get("/queue?queue=slow").await;
    let question = site.get(&target.shows(200, "Moved kinds").link("queue?queue=main")).await;
    site.agree(question.shows(200, "End the move of 1 kind?")).await.shows(200, "now stay in the queue");
    enqueue(&fixture, "acme").await;
    let expected = ["work in slow", "work in slow", "other in main", "work in slow", "work in main"];
    assert_eq!(places(&fixture).await, expected);
    site.get("/queue?queue=slow").await.lacks("Moved kinds");
}

#[tokio::test]
async fn a_mistyped_move_says_why_and_keeps_what_was_typed() {
    let fixture = Fixture::new().await;
    enqueue(&fixture, "acme").await;
    let site = Site::mounted(&fixture.client).await;

    for (fields, status, cause, kept) in [
        ("kinds=work&to=mian", 404, "The queues are &#34;main&#34;", ">work</textarea>"),
        ("kinds=+%0D%0A&to=main", 400, "No kind is named", "name=\"to\" value=\"main\""),
        ("kinds=work", 400, "No queue is named", ">work</textarea>"),
        ("kinds=work&to=a%09b&create=yes", 400, "control character", ">work</textarea>"),
        ("kinds=a%00b&to=new&create=yes", 400, "control character", "value=\"new\""),
    ] {
        site.get(&format!("{MOVE}&{fields}")).await.shows(status, cause).shows(status, kept).lacks("Yes, ");
        let answer = site.submit("/queue?queue=main", &format!("action=move&asked=1&{fields}")).await;
        answer.shows(status, cause).shows(status, kept);
    }
    let question = site.get(&format!("{MOVE}&kinds=wrok&to=new&create=yes")).await;
    site.agree(&question).await.shows(400, "never been known to have the kind").shows(400, ">wrok</textarea>");
    assert_eq!(places(&fixture).await, ["work in main"]);
}

#[tokio::test]
async fn kinds_that_share_a_sequence_move_together() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue(&Step(Some("acme".into()), "s".into(), Act::Nothing)).await.unwrap();
    fixture.client.enqueue(&Work::of("acme", Act::Nothing)).sequence("s").await.unwrap();
    let browser = Browser::open(&Site::mounted(&fixture.client).await, "/queue?queue=main").await;

    browser.press("Move kinds").await;
    browser.click("[name=create]").await;
    browser.type_in("[name=kinds]", "step").await;
    browser.type_in("[name=to]", "new").await;
    browser.press("Continue").await;
    browser.press("Yes, move 1 kind").await;
    browser.shows(".error", "also has jobs of the kind \"work\"").await;
    browser.type_in("[name=kinds]", "\nwork").await;
    browser.press("Continue").await;
    browser.press("Yes, move 2 kinds").await;
    browser.shows("main", "Moved.").await;
    assert_eq!(places(&fixture).await, ["step in new", "work in new"]);
}

#[tokio::test]
async fn a_long_move_reports_on_every_page_and_keeps_text_as_text() {
    let fixture = Fixture::new().await;
    let markup = "<i>\"', &";
    fixture.client.enqueue_many([NewJob::from_json(markup, markup, "{}")]).await.unwrap();
    let site = Site::mounted(&fixture.client).await;
    let name = encode(markup);
    let draft = format!("/queue?queue={name}&ask=move&kinds={name}&to={name}2&create=yes");
    site.get(&draft).await.shows(200, "&#60;i&#62;").lacks("<i>").lacks("=\"/");
    let question = site.get(&format!("{draft}&filled=yes")).await;
    question.lacks("<i>").lacks("=\"/");

    let mut connection = fixture.connection().await;
    let holder = connection.transaction().await.unwrap();
    let lock = "select pg_advisory_xact_lock('evenkeel._kind_move'::regclass::oid::int, 0)";
    holder.batch_execute(&fixture.sql(lock)).await.unwrap();
    site.agree_without_waiting(&question).await.shows(200, "is under way.").lacks("<i>");
    holder.commit().await.unwrap();
    eventually("the result", async || site.get("/workers").await.body.contains("is done. Moved.")).await;
    assert_eq!(places(&fixture).await, [format!("{markup} in {markup}2")]);
}
