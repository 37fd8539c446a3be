//! The metrics and the worker's routes, as real scrapes show them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    net::{Ipv4Addr, SocketAddr},
    slice,
};

use evenkeel::{Batched, Client, GroupMetrics, JobState, Resource, Worker};
use evenkeel_dashboard::Dashboard;
use evenkeel_tests::{
    Act, Fixture, Other, QUEUE, Work, eventually,
    http::{Response, get_from},
    surface::compare,
};

const LOOPBACK: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 0);
/// Labels whose values are the application's names, and so no part of the surface.
const OPEN_LABELS: [&str; 5] = ["installation", "queue", "kind", "group", "resource"];

#[derive(Debug, Default, PartialEq)]
struct Metric<'a> {
    help: &'a str,
    sort: &'a str,
    labels: BTreeMap<&'a str, BTreeSet<&'a str>>,
}

/// No name in this test needs an escape.
fn metrics(scrape: &str) -> BTreeMap<&str, Metric<'_>> {
    let mut metrics = BTreeMap::<_, Metric<'_>>::new();
    let mut current = "";
    for line in scrape.lines() {
        match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
            ["#", "HELP", name, help] => metrics.entry(name).or_default().help = help,
            ["#", "TYPE", name, sort] => (current, metrics.entry(name).or_default().sort) = (name, sort),
            _ => {
                for (label, value) in line.split(['{', ',', '}']).filter_map(|part| part.split_once('=')) {
                    let values = metrics.get_mut(current).unwrap().labels.entry(label).or_default();
                    values.extend((!OPEN_LABELS.contains(&label)).then(|| value.trim_matches('"')));
                }
            }
        }
    }
    metrics
}

fn describe(name: &str, metric: &Metric<'_>) -> String {
    let mut line = format!("{name} {}", metric.sort);
    for (label, values) in &metric.labels {
        let mut values = Vec::from_iter(values.iter().copied());
        // Buckets go by their bounds, and words stay as they are.
        values.sort_by(|a, b| a.parse().unwrap_or(0.0_f64).total_cmp(&b.parse().unwrap_or(0.0)));
        write!(line, " {label}{}{}", if values.is_empty() { "" } else { "=" }, values.join("|")).unwrap();
    }
    line + "\n"
}

/// The status with the content type, and the body.
async fn get(addr: SocketAddr, path: &str) -> (String, String) {
    let Response { status, head, body } = get_from(addr, path).await;
    let content_type = head.lines().find_map(|line| line.strip_prefix("content-type: ")).unwrap_or_default();
    (format!("{status} {content_type}"), body)
}

/// A worker of these installations, with its scrape and that of `evenkeel serve`, once they have every metric.
async fn scrapes(fixture: &Fixture, others: &[Client]) -> (Worker, [String; 2]) {
    let worker = others.iter().cloned().fold(fixture.node().builder(), |worker, other| worker.also(other));
    let worker = worker.group_metrics(GroupMetrics::new(QUEUE).group("acme"));
    let worker = worker.handler(Batched::new(2, async |_: Vec<Other>| {}));
    let worker = worker.resource(Resource::new("host")).metrics_addr(LOOPBACK.into()).start().await.unwrap();
    let id = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).await.unwrap();
    fixture.job_becomes(id, JobState::Succeeded).await;
    let addr = worker.metrics_addr().unwrap();
    eventually("a census", async || get(addr, "/metrics").await.1.contains("evenkeel_resource_running")).await;
    let dashboard = others.iter().cloned().fold(Dashboard::new(fixture.client.clone()), Dashboard::also);
    let exporter = dashboard.server(LOOPBACK.into()).bind().await.unwrap();
    let exporter_addr = exporter.addr();
    tokio::spawn(exporter.run_until(std::future::pending()));
    (worker, [get(addr, "/metrics").await.1, get(exporter_addr, "/metrics").await.1])
}

#[tokio::test]
async fn the_metrics_and_the_workers_routes_are_as_recorded() {
    let (only, first, second) = (Fixture::new().await, Fixture::new().await, Fixture::new().await);
    let (worker, of_one) = scrapes(&only, &[]).await;
    let (_worker, of_several) = scrapes(&first, slice::from_ref(&second.client)).await;

    let mut text = "# A worker's routes\n".to_owned();
    for path in ["/healthz", "/metrics", "/readyz"] {
        writeln!(text, "GET {path} {}", get(worker.metrics_addr().unwrap(), path).await.0).unwrap();
    }
    for (case, scrapes) in [("", &of_one), (", with several installations", &of_several)] {
        for (source, scrape) in ["A worker's metrics", "The metrics of `evenkeel serve`"].into_iter().zip(scrapes) {
            writeln!(text, "\n# {source}{case}").unwrap();
            text.extend(metrics(scrape).iter().map(|(name, metric)| describe(name, metric)));
        }
    }
    compare("metrics.txt", &text);

    let [of_worker, of_exporter] = of_one.each_ref().map(|scrape| metrics(scrape));
    for (name, metric) in &of_exporter {
        assert_eq!(Some(metric), of_worker.get(name), "queries take {name} from either source");
    }
    let manual = include_str!("../../docs/metrics.md");
    let documented = manual.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let documented: BTreeSet<_> = documented.filter(|name| name.starts_with("evenkeel_")).collect();
    assert_eq!(documented, of_worker.into_keys().collect());
}
