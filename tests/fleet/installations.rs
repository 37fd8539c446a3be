//! One worker for several installations.

use std::time::Duration;

use evenkeel::{Client, Context, ErrorKind, JobState, Queue, Worker, WorkerBuilder};
use evenkeel_testing::faults::Link;
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, QUEUE, Work, assert_says, eventually, http, monotonic};

use crate::faults::kit::*;

/// Two installations, whose handlers write to the first one's journal.
async fn pair() -> (Fixture, Fixture) {
    let (first, mut second) = (Fixture::new().await, Fixture::new().await);
    second.journal = first.journal.clone();
    (first, second)
}

fn client(name: &str, url: &str, fixture: &Fixture) -> Client {
    Client::builder().url(url).schema(fixture.client.schema()).name(name).build().unwrap()
}

/// Of four slots.
fn worker(first: &Fixture, second: Client) -> WorkerBuilder {
    first.node().builder().also(second).metrics_addr(([127, 0, 0, 1], 0).into())
}

async fn add(fixture: &Fixture, group: &str, act: Act, jobs: usize) {
    fixture.client.enqueue_many(vec![Work::of(group, act); jobs]).await.unwrap();
}

async fn says(worker: &Worker, path: &str, text: &str) {
    eventually(&format!("{path} says {text}"), async || http::get(worker, path).await.body.contains(text)).await;
}

#[tokio::test]
async fn jobs_with_equal_ids_each_get_their_own_client_and_limit() {
    let (first, second) = pair().await;
    let name_of = async |_: Work, ctx: Context| anyhow::Ok(ctx.client().name().to_owned());
    let ids = [enqueue(&first, "acme", Act::Nothing).await, enqueue(&second, "acme", Act::Nothing).await];
    assert_eq!(ids[0], ids[1]);
    let worker = Worker::builder(first.client.clone()).also(client("eu", &second.url, &second));
    let worker = worker.handler(name_of).queue(Queue::new(QUEUE).group_concurrency(3)).start().await.unwrap();

    for (fixture, name) in [(&first, first.client.name()), (&second, "eu")] {
        assert_eq!(fixture.job_becomes(ids[0], JobState::Succeeded).await.output::<String>().unwrap().unwrap(), name);
        assert_eq!(fixture.client.queue(QUEUE).group("acme").get().await.unwrap().concurrency().get(), 3.into());
    }
    worker.shutdown().await.unwrap();
    second.workers_become(0).await;
}

#[tokio::test]
async fn installations_share_the_slots_by_time_and_a_queues_own_slots_too() {
    for most in [4, 2] {
        let (first, second) = pair().await;
        add(&first, "long", Act::Sleep(300), 200).await;
        add(&second, "short", Act::Sleep(30), 2000).await;
        let _worker = worker(&first, second.client.clone()).queue(Queue::new(QUEUE).slots(most)).start().await.unwrap();
        let ends = |group: &'static str| {
            first.journal.all(Event::Ended).into_iter().filter(move |end| end.group.as_deref() == Some(group))
        };
        eventually("both run", async || ends("long").count() >= 4 && ends("short").count() >= 1).await;

        let from = monotonic();
        let since = |group| ends(group).filter(|end| end.at > from).count();
        eventually("more long jobs end", async || since("long") >= 4 * most).await;
        // By turns it would be one for one.
        assert!((2..=20).contains(&(since("short") / since("long"))), "{} and {}", since("short"), since("long"));
        assert!(first.journal.peak_of(|_| true) <= most);
    }
}

#[tokio::test]
async fn a_silent_installation_keeps_no_slot_for_its_claims_or_its_reports() {
    let (first, second) = pair().await;
    let link = Link::to(&second.url);
    let spec = NodeSpec { lease: Some(HOUR), ..first.node() };
    let _worker = spec.builder().also(client("silent", link.url(), &second)).start().await.unwrap();
    add(&second, "far", until("silence"), 2).await;
    first.journal.wait_for(2, Event::Started).await;
    let claim = link.hold_reply_to(call::CLAIM);
    add(&second, "late", Act::Nothing, 2).await;
    claim.happened().await;
    link.silence();
    first.journal.open("silence");

    add(&first, "near", until("end"), 4).await;
    eventually("the first has every slot", async || first.journal.peak("near") == 4).await;

    // The jobs of the late reply find no slot, and so are handed back.
    link.resume();
    claim.release();
    eventually("the reports arrive", async || second.count(JobState::Running).await == 0).await;
    first.journal.open("end");
    second.count_becomes(4, JobState::Succeeded).await;
    assert_eq!(first.journal.peak_of(|_| true), 4);
}

#[tokio::test]
async fn a_slow_installation_gets_its_turn_beside_a_flood() {
    let (first, second) = pair().await;
    let link = Link::to(&second.url);
    let _worker = worker(&first, client("slow", link.url(), &second)).start().await.unwrap();
    succeeds_at_first_attempt(&second, enqueue(&second, "far", Act::Nothing).await).await;
    add(&first, "near", Act::Sleep(200), 2000).await;
    link.set_delay(Duration::from_millis(300));
    add(&second, "far", Act::Nothing, 3).await;
    second.count_becomes(4, JobState::Succeeded).await;
    assert!(first.count(JobState::Ready).await > 0);
}

#[tokio::test]
async fn one_that_is_down_or_too_new_holds_up_no_other_and_is_named() {
    let ((first, second), third) = (pair().await, Fixture::new().await);
    let link = Link::to(&second.url);
    link.silence();
    third.execute("update evenkeel._migration set compatible_from = compatible_from + 100").await;
    let worker = worker(&first, client("down", link.url(), &second)).also(client("new", &third.url, &third));
    let worker = worker.start().await.unwrap();
    a_round_passes(&first).await;

    says(&worker, "/readyz", "new: stopped: ").await;
    assert_says(http::get(&worker, "/readyz").await.body, "down: waiting for the database");
    readiness_becomes(&worker, 200).await;
    let metrics = http::get(&worker, "/metrics").await.body;
    assert_says(&metrics, r#"evenkeel_installation_up{installation="down"} 0"#);
    let succeeded =
        format!(r#"{{installation="{}",queue="main",kind="work",outcome="succeeded"}} 1"#, first.client.name());
    assert_says(&metrics, &succeeded);
    assert_eq!(metrics.matches("# TYPE evenkeel_attempts_total").count(), 1);

    link.resume();
    third.execute("update evenkeel._migration set compatible_from = compatible_from - 100").await;
    a_round_passes(&second).await;
    a_round_passes(&third).await;
    worker.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_worker_ends_only_when_every_installation_has_failed() {
    let (first, second) = pair().await;
    let worker = worker(&first, client("second", &second.url, &second)).start().await.unwrap();
    a_round_passes(&second).await;
    let id = start(&first, "acme", until("end")).await;
    let make_too_new = "update evenkeel._migration set compatible_from = compatible_from + 100";
    second.execute(make_too_new).await;
    says(&worker, "/readyz", "second: stopped: ").await;
    first.journal.open("end");
    succeeds_at_first_attempt(&first, id).await;

    first.execute(make_too_new).await;
    assert_eq!(worker.stopped().await.unwrap_err().kind(), ErrorKind::Schema);
    let again = self::worker(&first, second.client.clone()).start().await;
    assert_eq!(again.unwrap_err().kind(), ErrorKind::Schema);
}

#[tokio::test]
async fn installations_are_added_and_removed_while_the_worker_runs() {
    let (first, second) = pair().await;
    let worker = first.node().builder().metrics_addr(([127, 0, 0, 1], 0).into()).start().await.unwrap();
    let unmigrated = Client::builder().url(&first.url).schema("absent").build().unwrap();
    assert_eq!(worker.also(unmigrated).await.unwrap_err().kind(), ErrorKind::Schema);
    assert_says(worker.also(first.client.clone()).await.unwrap_err(), "two installations named");
    assert_says(worker.remove("eu").await.unwrap_err(), "serves no installation");

    for round in 1..=2 {
        worker.also(client("eu", &second.url, &second)).await.unwrap();
        let id = enqueue(&second, "acme", until(&format!("end-{round}"))).await;
        let starts =
            || first.journal.all(Event::Started).into_iter().filter(|start| start.group.as_deref() == Some("acme"));
        eventually("it starts", async || starts().count() == round).await;
        let drain = async {
            eventually("it drains", async || second.client.workers().await.unwrap().items()[0].is_draining()).await;
            a_round_passes(&first).await;
            first.journal.open(&format!("end-{round}"));
        };
        tokio::join!(worker.remove("eu"), drain).0.unwrap();
        assert_eq!(second.job(id).await.state(), JobState::Succeeded);
        assert!(second.client.workers().await.unwrap().items().is_empty());
        assert!(!http::get(&worker, "/metrics").await.body.contains("installation"));
    }
    worker.shutdown().await.unwrap();
    assert_says(worker.also(second.client.clone()).await.unwrap_err(), "has stopped");
}

#[tokio::test]
async fn logs_name_the_installation() {
    if !is_own_process().await {
        return;
    }
    let (log, (first, second)) = (Log::capture(), pair().await);
    let link = Link::to(&second.url);
    let _worker = worker(&first, client("eu", link.url(), &second)).start().await.unwrap();
    let id = second.client.enqueue(&Work::of("acme", Act::Fail)).max_attempts(1).await.unwrap();
    second.job_becomes(id, JobState::Dead).await;
    link.sever();
    log.says("a database call failed").await;
    let text = log.text();
    let troubles: Vec<_> = text.lines().filter(|line| line.contains("WARN") || line.contains("ERROR")).collect();
    assert!(troubles.len() >= 2 && troubles.iter().all(|line| line.contains(r#"installation="eu""#)), "{text}");
}
