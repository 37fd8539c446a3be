//! The alerts, the Grafana dashboard and the autoscaling example, against a real Prometheus.

use evenkeel::{GroupMetrics, JobState::Succeeded, Kind, Queue};
use evenkeel_tests::{Act, Fixture, OfKind, QUEUE, Work, eventually};
use serde_json::Value;
use tokio::process::Command;

use crate::deployment::{
    promql::Names,
    routine::worker,
    scrape::{Scrape, start_serving},
    scraper::{MONITORING, Prometheus, items},
};

const DASHBOARD: &str = include_str!("../../monitoring/grafana.json");
const AUTOSCALER: &str = include_str!("../../monitoring/keda.yml");

#[tokio::test]
async fn the_alerts_pass_their_unit_tests_and_each_is_seen_to_fire() {
    let tested = Command::new("promtool").args(["test", "rules", "alerts.test.yml"]).current_dir(MONITORING).output();
    let tested = tested.await.expect("promtool must be installed: it comes with Prometheus");
    assert!(tested.status.success(), "{}", String::from_utf8_lossy(&[tested.stdout, tested.stderr].concat()));

    for alert in include_str!("../../monitoring/alerts.yml").lines().filter_map(|line| line.split_once("- alert: ")) {
        let expectation = format!("alertname=\"{}\"", alert.1);
        assert!(include_str!("../../monitoring/alerts.test.yml").contains(&expectation), "{} has no test", alert.1);
    }
}

#[tokio::test]
async fn every_query_fits_two_workers_of_one_installation() {
    check_queries(&[Fixture::new().await]).await;
}

#[tokio::test]
async fn every_query_fits_two_workers_of_several_installations() {
    check_queries(&[Fixture::new().await, Fixture::new().await]).await;
}

/// Every query is valid, names only what the workers export, and counts each job once.
async fn check_queries(installations: &[Fixture]) {
    let (fixture, others) = installations.split_first().unwrap();
    let jobs = (0..5).map(|_| Work::of("acme", Act::Await("never".into())));
    fixture.client.enqueue_many(jobs).await.unwrap();
    for each in installations {
        // Two jobs of this kind could start, but have no handler.
        each.execute("select evenkeel.enqueue('unserved', '1', 'exports', null) from generate_series(1, 2)").await;
    }
    let demand = 2 * installations.len();
    let done = fixture.client.enqueue(&Work::of("globex", Act::Nothing)).await.unwrap();
    let builder = || {
        let worker = others.iter().fold(worker(fixture), |worker, other| worker.also(other.client.clone()));
        let worker = worker.handler(OfKind(Kind::new("export").with_queue("exports")));
        worker.queue(Queue::new(QUEUE).group_concurrency(2)).group_metrics(GroupMetrics::new(QUEUE).group("acme"))
    };
    let workers = [start_serving(builder()).await, start_serving(builder()).await];
    fixture.job_becomes(done, Succeeded).await;
    for worker in &workers {
        let reported = async || Scrape::of(worker).await.try_sum("evenkeel_demand", &[("queue", "exports")]);
        eventually("a census of each installation", async || reported().await == Some(demand as f64)).await;
    }
    let prometheus = Prometheus::scraping(&workers).await;
    let has_rates = async || prometheus.query("rate(evenkeel_slots[1m])").await.len() == workers.len();
    eventually("both workers are scraped twice", has_rates).await;

    let are_several = !others.is_empty();
    let rules = prometheus.api("rules").await;
    let rules: Vec<_> = items(&rules["groups"]).iter().flat_map(|group| items(&group["rules"])).collect();
    assert!(!rules.is_empty());
    for rule in rules.into_iter().filter(|rule| are_several || rule["name"] != "EvenkeelInstallationDown") {
        let [summary, advice] = ["summary", "description"].map(|name| text(&rule["annotations"][name]));
        let query = text(&rule["query"]);
        let shown = format!("{summary} {advice}");
        let shown = shown.split("$labels.").skip(1).filter_map(|rest| rest.split(' ').next());
        assert_names_exist(&prometheus, are_several, query, shown).await;
    }

    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let variables = &items(&dashboard["templating"]["list"])[1..];
    for variable in variables {
        let (selector, label) = text(&variable["query"]).trim_start_matches("label_values(").split_once(", ").unwrap();
        assert_names_exist(&prometheus, are_several, selector, [label.trim_end_matches(')')]).await;
    }
    let query_of = |target: &Value, queue| {
        let query = text(&target["expr"]).replace("$installation", text(&variables[0]["allValue"]));
        query.replace("$queue", queue).replace("$__rate_interval", "1m")
    };
    let targets: Vec<_> = items(&dashboard["panels"]).iter().flat_map(|panel| items(&panel["targets"])).collect();
    assert_eq!(targets.len(), DASHBOARD.matches("\"expr\"").count());
    for target in &targets {
        let query = query_of(target, QUEUE);
        let legend = target["legendFormat"].as_str().unwrap_or_default();
        let shown = legend.split("{{").skip(1).filter_map(|rest| rest.split("}}").next());
        assert_names_exist(&prometheus, are_several, &query, shown).await;
        assert!(!prometheus.query(&query).await.is_empty(), "no data for {query}");
    }

    let wanted_slots = AUTOSCALER.lines().find_map(|line| line.trim().strip_prefix("query: ")).unwrap();
    assert_names_exist(&prometheus, are_several, wanted_slots, []).await;
    for query in [wanted_slots, &query_of(targets[0], "exports")] {
        assert_eq!(prometheus.query(query).await[0]["value"][1], demand.to_string(), "{query}");
    }
}

/// The query runs, each of its selectors finds series, and those have the labels that it groups by or that are shown.
async fn assert_names_exist<'a>(
    prometheus: &Prometheus,
    are_several: bool,
    query: &'a str,
    shown: impl IntoIterator<Item = &'a str>,
) {
    prometheus.query(query).await;
    let Names { selectors, mut labels } = Names::in_query(query);
    assert!(!selectors.is_empty(), "{query}");
    labels.extend(shown);
    labels.retain(|label| are_several || *label != "installation");
    for selector in selectors {
        let series = prometheus.query(selector).await;
        assert!(!series.is_empty(), "nothing matches {selector} in {query}");
        for label in &labels {
            assert!(series[0]["metric"][*label].is_string(), "{selector} has no label {label} in {query}");
        }
    }
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
