//! Every metric goes to the application's recorder, if it has one, and to the worker's own, if it serves
//! `/metrics`. The worker installs nothing globally, so neither gets in the other's way.

use std::{collections::BTreeMap, time::Duration};

use evenkeel_core::{Error, engine::Tally};
use metrics::{Counter, Gauge, Histogram, Key, Label, Level, Metadata, Recorder};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusRecorder};

use crate::error::worker_error;

const METADATA: Metadata<'static> = Metadata::new("evenkeel", Level::INFO, None);
const ENQUEUED_HELP: &str = "Jobs that this process enqueued, including those whose transaction then rolled back.";

/// The upper bounds, in seconds, of the buckets of Evenkeel's histograms.
///
/// The alerts, charts and example queries need these. A Prometheus recorder of your own makes summaries instead, unless
/// you give it them for the metrics whose names begin with `evenkeel_`.
pub const HISTOGRAM_BUCKETS: &[f64] =
    &[0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0, 900.0, 3600.0];

type Labels<'a> = &'a [(&'static str, &'a str)];

pub(crate) struct Recorders {
    own: Option<PrometheusRecorder>,
    /// Whether new series also go to the application's recorder, which keeps them for ever.
    pub(super) reaches_global: bool,
    /// A label of every series.
    installation: Option<String>,
}

impl Recorders {
    pub(crate) fn new(has_server: bool, installation: Option<&str>) -> Result<Self, Error> {
        let builder = PrometheusBuilder::new().set_buckets(HISTOGRAM_BUCKETS);
        let builder = builder.map_err(|error| worker_error(format!("cannot set up metrics: {error}")))?;
        let own = has_server.then(|| builder.build_recorder());
        Ok(Self { own, reaches_global: true, installation: installation.map(str::to_owned) })
    }

    pub(crate) fn describe_enqueues(&self) {
        self.each(Tally::METRIC, &[], |recorder, _| {
            recorder.describe_counter(Tally::METRIC.into(), None, ENQUEUED_HELP.into())
        });
    }

    /// For gauges that are rendered once.
    pub(super) fn transient(&self) -> Self {
        Self {
            own: Some(PrometheusBuilder::new().build_recorder()),
            reaches_global: false,
            installation: self.installation.clone(),
        }
    }

    pub(super) fn counter(&self, name: &'static str, help: &'static str, labels: Labels<'_>) -> Metric<Counter> {
        self.each(name, labels, |recorder, key| {
            recorder.describe_counter(name.into(), None, help.into());
            recorder.register_counter(key, &METADATA)
        })
    }

    pub(super) fn gauge(&self, name: &'static str, help: &'static str, labels: Labels<'_>) -> Metric<Gauge> {
        self.each(name, labels, |recorder, key| {
            recorder.describe_gauge(name.into(), None, help.into());
            recorder.register_gauge(key, &METADATA)
        })
    }

    pub(super) fn histogram(&self, name: &'static str, help: &'static str, labels: Labels<'_>) -> Metric<Histogram> {
        self.each(name, labels, |recorder, key| {
            recorder.describe_histogram(name.into(), None, help.into());
            recorder.register_histogram(key, &METADATA)
        })
    }

    pub(crate) fn database_errors(&self, task: &'static str) -> Metric<Counter> {
        let help = "Database calls of this worker that failed or timed out.";
        self.counter("evenkeel_database_errors_total", help, &[("task", task)])
    }

    /// The worker's own metrics, in Prometheus's text format.
    pub(super) fn render(&self) -> String {
        let Some(own) = &self.own else { return String::new() };
        for (queue, kind, jobs) in Tally::enqueued().iter() {
            let key = own_key(Tally::METRIC, &[("queue", &queue), ("kind", &kind)]);
            own.register_counter(&key, &METADATA).absolute(jobs);
        }
        self.render_own()
    }

    /// The same, of only what was registered here.
    pub(super) fn render_own(&self) -> String {
        self.own.as_ref().map(|own| own.handle().render()).unwrap_or_default()
    }

    /// Sorts samples into their buckets, which frees their memory when nobody scrapes.
    pub(super) fn tidy(&self) {
        if let Some(own) = &self.own {
            own.handle().run_upkeep();
        }
    }

    fn each<T>(
        &self,
        name: &'static str,
        labels: Labels<'_>,
        register: impl Fn(&dyn Recorder, &Key) -> T,
    ) -> Metric<T> {
        let installation = self.installation.as_deref().map(|name| ("installation", name));
        let labels = &installation.into_iter().chain(labels.iter().copied()).collect::<Vec<_>>();
        let own = self.own.as_ref().map(|own| register(own, &own_key(name, labels)));
        let key = Key::from_parts(
            name,
            labels.iter().map(|&(name, value)| Label::new(name, value.to_owned())).collect::<Vec<_>>(),
        );
        let global = self.reaches_global.then(|| metrics::with_recorder(|recorder| register(recorder, &key)));
        Metric(own.into_iter().chain(global).collect())
    }
}

/// Joins what several recorders have rendered. The format wants the series of a metric together, under one heading.
pub(super) fn merge(rendered: &[String]) -> String {
    let mut metrics: BTreeMap<&str, String> = BTreeMap::new();
    for metric in rendered.iter().flat_map(|text| text.split_terminator("\n\n")) {
        let heading_bytes = metric.split_inclusive('\n').take_while(|line| line.starts_with('#')).map(str::len).sum();
        let (heading, series) = metric.split_at(heading_bytes);
        metrics.entry(heading).or_default().extend([series, "\n"]);
    }
    metrics.into_iter().map(|(heading, series)| format!("{heading}{series}\n")).collect()
}

/// The exporter takes a backslash for the start of an escape, and would merge names that differ in one.
fn own_key(name: &'static str, labels: &[(&'static str, &str)]) -> Key {
    let labels = labels.iter().map(|&(name, value)| Label::new(name, value.replace('\\', r"\\")));
    Key::from_parts(name, labels.collect::<Vec<_>>())
}

/// One series, in each recorder.
#[derive(Clone)]
pub(crate) struct Metric<T>(Vec<T>);

impl Metric<Counter> {
    pub(crate) fn increment(&self, by: u64) {
        self.0.iter().for_each(|counter| counter.increment(by));
    }
}

impl Metric<Gauge> {
    pub(crate) fn increment(&self, by: f64) {
        self.0.iter().for_each(|gauge| gauge.increment(by));
    }

    pub(super) fn set(&self, value: f64) {
        self.0.iter().for_each(|gauge| gauge.set(value));
    }
}

impl Metric<Histogram> {
    pub(crate) fn record(&self, time: Duration) {
        self.0.iter().for_each(|histogram| histogram.record(time));
    }
}
