//! Reading a worker's HTTP endpoints as Prometheus would.

use std::{collections::BTreeMap, net::Ipv4Addr, process::Stdio};

use evenkeel::{Worker, WorkerBuilder};
use evenkeel_tests::{eventually, http::get};
use tokio::{io::AsyncWriteExt, process::Command};

pub(crate) async fn start_serving(worker: WorkerBuilder) -> Worker {
    worker.metrics_addr((Ipv4Addr::LOCALHOST, 0).into()).start().await.unwrap()
}

/// A metric's name, and its labels with their escapes undone.
pub(crate) type Series = (String, BTreeMap<String, String>);

#[derive(Debug)]
pub(crate) struct Scrape(pub(crate) BTreeMap<Series, f64>);

impl Scrape {
    pub(crate) async fn of(worker: &Worker) -> Self {
        Self::parse(&get(worker, "/metrics").await.body)
    }

    /// The first scrape in which the sum of these series is above zero.
    pub(crate) async fn once_positive(worker: &Worker, name: &str, labels: &[(&str, &str)]) -> Self {
        let is_positive = async || Self::of(worker).await.try_sum(name, labels).is_some_and(|sum| sum > 0.0);
        eventually(&format!("{name} {labels:?} is positive"), is_positive).await;
        Self::of(worker).await
    }

    pub(crate) fn parse(text: &str) -> Self {
        let samples = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
            let (series, value) = line.rsplit_once(' ').unwrap();
            let (name, labels) = series.split_once('{').unwrap_or((series, ""));
            ((name.to_owned(), parse_labels(labels)), value.parse().unwrap())
        });
        Self(samples.collect())
    }

    /// The sum of the series that have these labels, of which there must be one at least.
    #[track_caller]
    pub(crate) fn sum(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let sum = self.try_sum(name, labels);
        let alike = || self.0.keys().filter(|series| series.0 == name).collect::<Vec<_>>();
        assert!(sum.is_some(), "{name} has no series with {labels:?} among {:?}", alike());
        sum.unwrap()
    }

    pub(crate) fn try_sum(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let is_wanted = |(its_name, its_labels): &Series| {
            its_name == name
                && labels.iter().all(|&(label, value)| its_labels.get(label).is_some_and(|its| its == value))
        };
        let values = self.0.iter().filter(|(series, _)| is_wanted(series)).map(|(_, &value)| value);
        values.reduce(|sum, value| sum + value)
    }
}

fn parse_labels(mut text: &str) -> BTreeMap<String, String> {
    let mut labels = BTreeMap::new();
    while let Some((label, rest)) = text.split_once("=\"") {
        let (mut characters, mut value) = (rest.chars(), String::new());
        loop {
            match characters.next().unwrap() {
                '"' => break,
                '\\' => value.push(characters.next().map(|c| if c == 'n' { '\n' } else { c }).unwrap()),
                plain => value.push(plain),
            }
        }
        labels.insert(label.trim_start_matches(',').to_owned(), value);
        text = characters.as_str();
    }
    labels
}

pub(crate) async fn assert_promtool_accepts(worker: &Worker) {
    let mut promtool = Command::new("promtool");
    promtool.args(["check", "metrics"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut promtool = promtool.spawn().expect("promtool must be installed: it comes with Prometheus");
    promtool.stdin.take().unwrap().write_all(get(worker, "/metrics").await.body.as_bytes()).await.unwrap();
    let checked = promtool.wait_with_output().await.unwrap();
    assert!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stderr));
}
