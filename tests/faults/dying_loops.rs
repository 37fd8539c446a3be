//! The application's recorder or subscriber panics inside the worker, which must not stay alive but idle.

use std::sync::Arc;

use evenkeel::{ErrorKind, JobState, Worker};
use evenkeel_testing::faults::Link;
use evenkeel_tests::{Act, Event, Fixture, within_patience};
use metrics::{Counter, CounterFn, Gauge, GaugeFn, Histogram, HistogramFn, Key, KeyName, Metadata, SharedString, Unit};
use tokio::sync::watch;

use crate::faults::kit::*;

/// Panics at each use of the series that match, once it is armed.
#[derive(Clone)]
struct FaultyRecorder {
    name: &'static str,
    label: Option<&'static str>,
    is_armed: watch::Sender<bool>,
    has_panicked: watch::Sender<bool>,
}

impl FaultyRecorder {
    fn new(name: &'static str, label: Option<&'static str>) -> Self {
        Self { name, label, is_armed: watch::Sender::new(false), has_panicked: watch::Sender::new(false) }
    }

    fn series(&self, key: &Key) -> Option<Arc<Self>> {
        let has_label = self.label.is_none_or(|value| key.labels().any(|label| label.value() == value));
        (key.name() == self.name && has_label).then(|| Arc::new(self.clone()))
    }

    fn touch(&self) {
        if *self.is_armed.borrow() {
            self.has_panicked.send_replace(true);
            panic!("the application's recorder failed");
        }
    }
}

impl metrics::Recorder for FaultyRecorder {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        self.series(key).map_or_else(Counter::noop, |series| Counter::from_arc(series))
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        self.series(key).map_or_else(Gauge::noop, |series| Gauge::from_arc(series))
    }

    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
        self.series(key).map_or_else(Histogram::noop, |series| Histogram::from_arc(series))
    }
}

impl CounterFn for FaultyRecorder {
    fn increment(&self, _: u64) {
        self.touch();
    }

    fn absolute(&self, _: u64) {
        self.touch();
    }
}

impl GaugeFn for FaultyRecorder {
    fn increment(&self, _: f64) {
        self.touch();
    }

    fn decrement(&self, _: f64) {
        self.touch();
    }

    fn set(&self, _: f64) {
        self.touch();
    }
}

impl HistogramFn for FaultyRecorder {
    fn record(&self, _: f64) {
        self.touch();
    }
}

async fn stops_with_an_error(worker: &Worker) {
    let error = within_patience("the worker stops", worker.stopped()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Worker, "{error}");
    assert!(error.to_string().contains("died"), "{error}");
}

/// Each loop counts its own failed calls, which is where the recorder gets it.
async fn the_worker_stops_with(task: &'static str, call: &str) {
    if !is_own_process().await {
        return;
    }
    let recorder = FaultyRecorder::new("evenkeel_database_errors_total", Some(task));
    metrics::set_global_recorder(recorder.clone()).unwrap();
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let worker = through(&link, strict(&fixture)).builder().start().await.unwrap();
    let id = start(&fixture, "acme", until("done")).await;

    recorder.is_armed.send_replace(true);
    let _lost = link.lose_reply_to(call);
    if call == call::LISTEN {
        link.sever();
    }
    enqueue(&fixture, "globex", Act::Nothing).await;
    stops_with_an_error(&worker).await;
    assert_eq!(records(&fixture, id, Event::Dropped).len(), records(&fixture, id, Event::Started).len());

    recorder.is_armed.send_replace(false);
    fixture.journal.open("done");
    let _successor = steady(&fixture).spawn();
    fixture.count_becomes(2, JobState::Succeeded).await;
}

#[tokio::test]
async fn a_worker_stops_if_its_claims_die() {
    the_worker_stops_with("claim", call::CLAIM).await;
}

#[tokio::test]
async fn a_worker_stops_if_its_renewal_dies() {
    the_worker_stops_with("lease", call::RENEW).await;
}

#[tokio::test]
async fn a_worker_stops_if_its_upkeep_dies() {
    the_worker_stops_with("upkeep", call::UPKEEP).await;
}

#[tokio::test]
async fn a_worker_stops_if_its_listener_dies() {
    the_worker_stops_with("listen", call::LISTEN).await;
}

/// The worker may go on or stop, but it may not renew a lease on a job that nothing runs.
async fn no_job_is_stranded_by_a_panic_in(metric: &'static str) {
    if !is_own_process().await {
        return;
    }
    let recorder = FaultyRecorder::new(metric, None);
    metrics::set_global_recorder(recorder.clone()).unwrap();
    let fixture = Fixture::new().await;
    let worker = strict(&fixture).builder().start().await.unwrap();

    recorder.is_armed.send_replace(true);
    let id = enqueue(&fixture, "acme", Act::Nothing).await;
    within_patience("the panic", recorder.has_panicked.subscribe().wait_for(|&has| has)).await.unwrap();
    recorder.is_armed.send_replace(false);

    let _rescuer = steady(&fixture).spawn();
    fixture.job_becomes(id, JobState::Succeeded).await;
    if let Err(error) = within_patience("the shutdown", worker.shutdown()).await {
        assert_eq!(error.kind(), ErrorKind::Worker, "{error}");
    }
}

#[tokio::test]
async fn a_panic_in_the_worker_just_before_a_handler_strands_no_job() {
    no_job_is_stranded_by_a_panic_in("evenkeel_job_wait_duration_seconds").await;
}

#[tokio::test]
async fn a_panic_in_the_worker_just_after_a_handler_strands_no_job() {
    no_job_is_stranded_by_a_panic_in("evenkeel_attempts_total").await;
}

#[tokio::test]
async fn run_returns_the_error_when_a_subscriber_kills_a_loop() {
    if !is_own_process().await {
        return;
    }
    let faulty = tracing_subscriber::fmt::format::debug_fn(|_, field, _| {
        assert!(field.name() != "task", "the application's subscriber failed");
        Ok(())
    });
    tracing_subscriber::fmt().fmt_fields(faulty).with_test_writer().init();
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let _lost = link.lose_reply_to(call::UPKEEP);

    let error = within_patience("`run` returns", through(&link, steady(&fixture)).builder().run()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Worker);
    assert!(error.to_string().contains("the application's subscriber failed"), "{error}");
}
