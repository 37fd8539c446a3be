use std::time::Duration;

use evenkeel::{JobState, Limit, Rate, observe::LimitSource};
use evenkeel_tests::{Act, Fixture, Work};

use crate::dashboard::common::{Site, enqueue};

const GROUP: &str = "/group?queue=main&group=acme";
const QUEUE: &str = "/queue?queue=main";

#[tokio::test]
async fn a_groups_settings_are_set_and_cleared() {
    let fixture = Fixture::new().await;
    enqueue(&fixture, "birch").await;
    let site = Site::mounted(&fixture.client).await;
    let group = fixture.client.queue("main").group("acme");

    for form in ["concurrency&value=+4+", "rate&value=20+per+minute&burst=5", "weight&value=3"] {
        site.submit(GROUP, &format!("action=set&setting={form}")).await.shows(200, "Saved");
    }
    site.submit(GROUP, "action=pause").await.shows(200, "Resume").shows(200, "20/min, burst 5");
    let set = group.get().await.unwrap();
    assert_eq!(
        (set.concurrency().get(), set.rate().get(), set.weight().get(), set.is_paused()),
        (Limit::from(4), Rate::per_minute(20).with_burst(5), 3, true)
    );

    for setting in ["concurrency", "rate", "weight"] {
        site.submit(GROUP, &format!("action=clear&setting={setting}")).await.shows(200, "Saved");
    }
    site.submit(GROUP, "action=resume").await.shows(200, "Resumed");
    let cleared = group.get().await.unwrap();
    assert_eq!(
        [cleared.concurrency().source(), cleared.rate().source(), cleared.weight().source()],
        [LimitSource::Default; 3]
    );
    assert!(!cleared.is_paused());
}

#[tokio::test]
async fn a_queues_settings_are_set_and_cleared() {
    let fixture = Fixture::new().await;
    enqueue(&fixture, "acme").await;
    let site = Site::mounted(&fixture.client).await;
    let settings = async || {
        let queue = fixture.client.queue("main").get().await.unwrap().unwrap();
        let (limit, each_limit) = (queue.concurrency().get(), queue.group_concurrency().get());
        format!("{limit} {} {each_limit} {} {}", queue.rate().get(), queue.group_rate().get(), queue.is_paused())
    };

    let values = [("concurrency", "9"), ("rate", "8/s"), ("group-concurrency", "2"), ("group-rate", "1/h")];
    for (setting, value) in values {
        site.submit(QUEUE, &format!("action=set&setting={setting}&value={value}&burst=")).await.shows(200, "Saved");
    }
    site.submit(QUEUE, "action=pause").await.shows(200, "Paused");
    assert_eq!(settings().await, "9 8/s 2 1/h true");

    for (setting, _) in values {
        site.submit(QUEUE, &format!("action=clear&setting={setting}")).await.shows(200, "Saved");
    }
    site.submit(QUEUE, "action=resume").await.shows(200, "Resumed");
    assert_eq!(settings().await, "unlimited unlimited unlimited unlimited false");
}

#[tokio::test]
async fn a_refused_value_stays_in_its_form_with_the_reason() {
    let fixture = Fixture::new().await;
    enqueue(&fixture, "acme").await;
    let site = Site::mounted(&fixture.client).await;

    for (setting, value, reason) in [
        ("concurrency", "-1", "is not a limit"),
        ("concurrency", "3000000000", "at most 2147483646"),
        ("rate", "fast", "is not a rate"),
        ("rate", "5/1M", "minutes or months"),
        ("weight", "5000", "weight"),
        ("weight", "5000000000", "weight"),
    ] {
        let answer = site.submit(GROUP, &format!("action=set&setting={setting}&value={value}")).await;
        answer.shows(400, &format!("value=\"{value}\""));
        let error = answer.body.split(&format!("<p id=\"{setting}-error\"")).nth(1).unwrap();
        assert!(error.lines().next().unwrap().contains(reason), "{error}");
        assert_eq!(answer.body.matches("class=\"error\"").count(), 1);
    }
    site.submit(GROUP, "action=set&setting=rate&value=unlimited&burst=5").await.shows(400, "has no burst");
    site.submit(GROUP, "action=dance").await.shows(400, "no such action");
    site.submit("/workers", "action=pause").await.shows(400, "no such action");
}

#[tokio::test]
async fn a_job_is_run_now_cancelled_and_retried() {
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).delay(Duration::from_secs(3600)).await.unwrap();
    let site = Site::mounted(&fixture.client).await;
    let path = format!("/job?id={id}");

    site.get(&path).await.shows(200, "It is not due until");
    site.submit(&path, "action=retry").await.shows(409, "Only a dead or cancelled job can be retried");
    site.submit(&path, "action=run-now").await.shows(200, "The job is due").lacks("It is not due until");
    for (action, state) in [("cancel", JobState::Cancelled), ("retry", JobState::Ready)] {
        // As after a double click.
        for _ in 0..2 {
            site.submit(&path, &format!("action={action}")).await.shows(200, &format!("The job is {state}"));
            assert_eq!(fixture.job(id).await.state(), state);
        }
    }
    site.submit(&path, "action=run-now").await.shows(200, "The job is ready");
}

#[tokio::test]
async fn a_group_is_held_and_released_by_name() {
    let fixture = Fixture::new().await;
    enqueue(&fixture, "acme").await;
    let (site, acme) = (Site::mounted(&fixture.client).await, fixture.client.group("acme"));
    acme.hold("<b>unpaid").await.unwrap();

    let held = site.submit(GROUP, "action=hold&setting=hold&name=+abuse+").await;
    held.shows(200, "Held in every queue").shows(200, "Its group has been held as").shows(200, "b&#62;unpaid");
    site.submit(GROUP, "action=hold&setting=hold&name=+").await.shows(400, "The hold name is empty");
    site.submit(GROUP, "action=release&name=abuse").await.shows(200, "That hold is released");
    assert!(acme.holds().await.unwrap().iter().map(|hold| hold.name()).eq(["<b>unpaid"]));
}

#[tokio::test]
async fn a_rate_and_its_burst_are_changed_apart() {
    let fixture = Fixture::new().await;
    let group = fixture.client.queue("main").group("acme");
    group.set_rate(Rate::per_minute(20).with_burst(5)).await.unwrap();
    let site = Site::mounted(&fixture.client).await;

    for (typed, rate) in [
        ("value=30/min&burst=", Rate::per_minute(30).with_burst(5)),
        ("value=&burst=7", Rate::per_minute(30).with_burst(7)),
        ("value=unlimited&burst=", Rate::UNLIMITED),
    ] {
        site.submit(GROUP, &format!("setting=rate&{typed}&action=set")).await.shows(200, "Saved");
        assert_eq!(group.get().await.unwrap().rate().get(), rate);
    }
    site.submit(GROUP, "setting=rate&value=&burst=&action=set").await.shows(400, "nothing to save");
}

#[tokio::test]
async fn a_mistyped_address_creates_nothing_and_an_unused_queue_is_removed() {
    let fixture = Fixture::new().await;
    let site = Site::mounted(&fixture.client).await;
    for page in ["/queue?queue=mian", "/group?queue=mian&group=acme", "/resource?resource=x", "/key?resource=x&key=y"] {
        assert_eq!(site.submit(page, "action=pause").await.status, 404, "{page}");
    }
    assert_eq!(fixture.value::<i64>("select count(*) from evenkeel._queue").await, 0);

    let id = enqueue(&fixture, "acme").await;
    site.submit(QUEUE, "action=pause").await.shows(200, "value=\"remove\" disabled");
    assert_eq!(site.submit(QUEUE, "action=remove").await.status, 400);
    fixture.client.job(id).delete().await.unwrap();
    site.submit(QUEUE, "action=remove").await.shows(200, "The queue is removed").shows(200, "no queues yet");
}

#[tokio::test]
async fn a_waiting_job_is_edited() {
    let fixture = Fixture::new().await;
    let id = enqueue(&fixture, "acme").await;
    fixture.client.queue("slow").set_concurrency(1).await.unwrap();
    let (site, path) = (Site::mounted(&fixture.client).await, format!("/job?id={id}"));
    let edit = async |fields| site.submit(&path, &format!("setting=edit&{fields}&action=edit")).await;

    edit("priority=high&delay=2h").await.shows(400, "is not a priority").shows(400, "value=\"2h\"");
    edit("queue=solw").await.shows(404, "neither jobs nor settings");
    edit("payload=%7B").await.shows(400, "JSON");
    edit("priority=7&delay=2h&queue=slow&payload=%5B1%5D").await.shows(200, "The job is changed");
    let job = fixture.job(id).await;
    assert_eq!((job.priority(), job.state(), job.queue()), (7, JobState::Scheduled, "slow"));
    assert_eq!(job.payload::<Vec<u8>>().unwrap(), [1]);
    edit("queue=new&create=yes").await.shows(200, "The job is changed");
    assert_eq!(fixture.job(id).await.queue(), "new");
}
