//! A Prometheus server on loopback, which ends with its test.

use std::{fs, net::SocketAddr};

use evenkeel::Worker;
use evenkeel_tests::{eventually, http::get_from};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

pub(crate) const MONITORING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../monitoring");

pub(crate) struct Prometheus {
    address: SocketAddr,
    _process: Child,
    _directory: TempDir,
}

impl Prometheus {
    /// It also loads the alerts.
    pub(crate) async fn scraping(workers: &[Worker]) -> Self {
        let directory = TempDir::new().unwrap();
        let targets: Vec<_> = workers.iter().map(|worker| worker.metrics_addr().unwrap()).collect();
        let config = json!({
            "global": { "scrape_interval": "1s" },
            "rule_files": [format!("{MONITORING}/alerts.yml")],
            "scrape_configs": [{ "job_name": "workers", "static_configs": [{ "targets": targets }] }],
        });
        fs::write(directory.path().join("config.yml"), config.to_string()).unwrap();
        let log_path = directory.path().join("log");
        let mut process = Command::new("prometheus")
            .args(["--config.file=config.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"])
            .current_dir(&directory)
            .stderr(fs::File::create(&log_path).unwrap())
            .kill_on_drop(true)
            .spawn()
            .expect("prometheus must be installed");

        let mut address = None;
        eventually("Prometheus is ready", async || {
            let has_ended = process.try_wait().unwrap().is_some();
            let log = fs::read_to_string(&log_path).unwrap();
            assert!(!has_ended, "{log}");
            let listening = log.lines().find(|line| line.contains("msg=\"Listening on\"")).unwrap_or_default();
            address = listening.split(' ').find_map(|field| field.strip_prefix("address=")?.parse::<SocketAddr>().ok());
            address.is_some() && log.contains("Server is ready")
        })
        .await;
        Self { address: address.unwrap(), _process: process, _directory: directory }
    }

    /// The `data` of an answer, which must be a success.
    pub(crate) async fn api(&self, path: &str) -> Value {
        let response = get_from(self.address, &format!("/api/v1/{path}")).await;
        assert_eq!(response.status, 200, "{path}: {}", response.body);
        serde_json::from_str::<Value>(&response.body).unwrap()["data"].take()
    }

    pub(crate) async fn query(&self, query: &str) -> Vec<Value> {
        let data = self.api(&format!("query?query={}", utf8_percent_encode(query, NON_ALPHANUMERIC))).await;
        items(&data["result"]).to_vec()
    }
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}
