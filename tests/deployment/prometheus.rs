//! The form of `/metrics`, the number of its series, and an application's own recorder.

use std::collections::BTreeSet;

use evenkeel::{Job, JobState::Succeeded, Kind, Worker};
use evenkeel_testing::faults::Link;
use evenkeel_tests::{Act, Fixture, OfKind, QUEUE, Work, eventually, http::get, is_own_process, within_patience};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder};
use serde::{Deserialize, Serialize};

use crate::deployment::{
    routine::{client, worker},
    scrape::{Scrape, Series, assert_promtool_accepts, start_serving},
};

async fn wait_for_census(worker: &Worker) {
    eventually("a census", async || Scrape::of(worker).await.try_sum("evenkeel_demand_capped", &[]).is_some()).await;
}

#[tokio::test]
async fn an_idle_worker_serves_valid_metrics_with_its_counters_at_zero() {
    let fixture = Fixture::new().await;
    let worker = start_serving(worker(&fixture)).await;
    wait_for_census(&worker).await;
    let response = get(&worker, "/metrics").await;
    assert!(response.status == 200 && response.head.contains("text/plain; version=0.0.4"), "{}", response.head);
    assert!(!response.body.contains(" summary\n"));
    assert_eq!(Scrape::parse(&response.body).sum("evenkeel_attempts_total", &[]), 0.0);
    assert_promtool_accepts(&worker).await;
}

#[tokio::test]
async fn a_worker_reports_nothing_of_the_cluster_until_it_has_counted() {
    let mut fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    fixture.client = client(link.url(), fixture.client.schema());
    let census = link.hold_request("._read_gauge_figures(");
    let worker = start_serving(worker(&fixture)).await;
    within_patience("the census begins", census.happened()).await;

    let gauges = ["jobs", "oldest_wait_seconds", "groups_at_limit", "demand", "demand_capped"];
    let values = |scrape: Scrape| gauges.map(|gauge| scrape.try_sum(&format!("evenkeel_{gauge}"), &[]));
    assert_eq!(values(Scrape::of(&worker).await), [None; 5]);
    census.release();
    wait_for_census(&worker).await;
    assert_eq!(values(Scrape::of(&worker).await), [Some(0.0); 5]);
}

async fn assert_names_stay_text(names: &[&'static str]) {
    let fixture = Fixture::new().await;
    let handlers = names.iter().map(|name| OfKind(Kind::new(name).with_queue(name)));
    let worker = start_serving(handlers.fold(worker(&fixture), |worker, handler| worker.handler(handler))).await;
    for name in names {
        let enqueue = format!("select evenkeel.enqueue($n${name}$n$, '1', $n${name}$n$, null)");
        fixture.job_becomes(fixture.value::<i64>(&enqueue).await.into(), Succeeded).await;
    }
    assert_promtool_accepts(&worker).await;
    let scrape = Scrape::of(&worker).await;
    for name in names {
        assert_eq!(scrape.sum("evenkeel_attempts_total", &[("queue", name), ("kind", name)]), 1.0, "{name}");
    }
}

#[tokio::test]
async fn odd_names_stay_text_in_labels() {
    assert_names_stay_text(&["say \"hi\"", "a\",b=\"c", "x} 1 # {y", "é 🦀", "it's", "1.0"]).await;
}

#[tokio::test]
async fn names_with_backslashes_stay_text_and_distinct_in_labels() {
    assert_names_stay_text(&[r"App\Mail", r"App\\Mail", r"a\n", r"ends\", r#"a\"b"#, r#"a"b"#]).await;
}

/// Leaves out what other tests of this process enqueue.
async fn series(worker: &Worker) -> BTreeSet<Series> {
    wait_for_census(worker).await;
    let all = Scrape::of(worker).await.0.into_keys();
    all.filter(|(_, labels)| labels.get("kind").is_none_or(|kind| kind == "work")).collect()
}

#[tokio::test]
async fn a_hundred_thousand_groups_add_no_series() {
    let fixture = Fixture::new().await;
    let first = start_serving(worker(&fixture).slots(2)).await;
    fixture.job_becomes(fixture.client.enqueue(&Work::of("tenant", Act::Nothing)).await.unwrap(), Succeeded).await;
    let before = series(&first).await;
    first.shutdown().await.unwrap();

    // The first groups run to their end, and the next hold both slots.
    let act = |number| if number < 200 { Act::Nothing } else { Act::Await("never".into()) };
    let jobs = (0..100_000).map(|number| Work::of(format!("tenant-{number:06}"), act(number)));
    fixture.client.enqueue_many(jobs).await.unwrap();
    fixture.client.queue(QUEUE).group("tenant-000007").set_concurrency(3).await.unwrap();
    let second = start_serving(worker(&fixture).slots(2)).await;
    fixture.journal.wait_for(200, evenkeel_tests::Event::Started).await;
    Scrape::once_positive(&second, "evenkeel_jobs", &[("state", "ready")]).await;
    assert_eq!(series(&second).await, before);
    assert!(!get(&second, "/metrics").await.body.contains("tenant"));
}

#[tokio::test]
async fn an_applications_own_recorder_keeps_working_and_sees_the_workers_metrics() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "recorded", queue = "records")]
    struct Recorded;

    if !is_own_process().await {
        return;
    }
    let fixture = Fixture::new().await;
    // Installing fails if this worker has taken the place.
    start_serving(worker(&fixture)).await.shutdown().await.unwrap();
    let recorder = PrometheusBuilder::new().install_recorder().unwrap();

    let count = |_: Recorded| async { metrics::counter!("app_reports_total").increment(1) };
    for (runs, has_server) in [(1.0, false), (2.0, true)] {
        let worker = Worker::builder(fixture.client.clone()).handler(count);
        let worker = if has_server { start_serving(worker).await } else { worker.start().await.unwrap() };
        fixture.job_becomes(fixture.client.enqueue(&Recorded).await.unwrap(), Succeeded).await;

        let (theirs, labels) = (Scrape::parse(&recorder.render()), [("kind", "recorded")]);
        assert_eq!(theirs.sum("app_reports_total", &[]), runs);
        for name in ["jobs_enqueued_total", "attempts_total", "attempt_duration_seconds_count"] {
            assert_eq!(theirs.sum(&format!("evenkeel_{name}"), &labels), runs, "{name}");
        }
        assert_eq!(worker.metrics_addr().is_some(), has_server);
        if has_server {
            let ours = Scrape::of(&worker).await;
            assert_eq!(ours.sum("evenkeel_attempts_total", &labels), 1.0);
            assert_eq!(ours.sum("evenkeel_jobs_enqueued_total", &labels), 2.0);
        }
        worker.shutdown().await.unwrap();
    }
    assert!(recorder.render().contains("# HELP evenkeel_attempts_total "));
}

#[tokio::test]
async fn the_slots_of_the_workers_of_one_process_add_up_in_its_recorder() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let _installed = metrics::set_default_local_recorder(&recorder);
    let slots = || Scrape::parse(&recorder.handle().render()).sum("evenkeel_slots", &[]);
    let fixture = Fixture::new().await;
    let _staying = worker(&fixture).slots(3).start().await.unwrap();
    let leaving = worker(&fixture).slots(4).start().await.unwrap();
    assert_eq!(slots(), 7.0);
    drop(leaving);
    eventually("its slots are gone", async || slots() == 3.0).await;
}

#[tokio::test]
async fn with_the_buckets_an_applications_recorder_has_the_same_histograms_as_the_worker() {
    let builder = PrometheusBuilder::new();
    let builder = builder.set_buckets_for_metric(Matcher::Prefix("evenkeel_".into()), evenkeel::HISTOGRAM_BUCKETS);
    let recorder = builder.unwrap().build_recorder();
    let _installed = metrics::set_default_local_recorder(&recorder);
    let fixture = Fixture::new().await;
    let worker = start_serving(worker(&fixture)).await;
    fixture.job_becomes(fixture.client.enqueue(&Work(None, Act::Nothing)).await.unwrap(), Succeeded).await;

    let buckets =
        |scrape: Scrape| scrape.0.into_keys().filter(|(name, _)| name.ends_with("_bucket")).collect::<Vec<_>>();
    let theirs = buckets(Scrape::parse(&recorder.handle().render()));
    assert_eq!(theirs.len(), 3 * (evenkeel::HISTOGRAM_BUCKETS.len() + 1));
    assert_eq!(theirs, buckets(Scrape::of(&worker).await));
}
