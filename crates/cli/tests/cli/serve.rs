use evenkeel_tests::within_patience;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    process::{Child, Command},
};

use crate::kit::{Cli, run};

/// `on-call:hunter2`.
const LOGIN: &str = "Authorization: Basic b24tY2FsbDpodW50ZXIy\r\n";

/// The process, and its address.
async fn start(command: &mut Command) -> (Child, String) {
    let mut child = command.args(["--json", "--addr", "localhost:0"]).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let line = within_patience("its address", lines.next_line()).await.unwrap().unwrap();
    let url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().to_owned();
    (child, url.trim_start_matches("http://").trim_end_matches('/').to_owned())
}

async fn get(address: &str, path: &str, headers: &str) -> String {
    get_as(address, address, path, headers).await
}

async fn get_as(address: &str, host: &str, path: &str, headers: &str) -> String {
    let mut stream = TcpStream::connect(address).await.unwrap();
    let request = format!("GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n{headers}\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut response = String::new();
    within_patience("a response", stream.read_to_string(&mut response)).await.unwrap();
    response
}

#[tokio::test]
async fn the_dashboard_and_metrics_are_served_without_a_worker_until_a_signal() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 2).await;
    let (mut child, address) = start(&mut cli.command("serve")).await;
    assert!(get(&address, "/groups?queue=main", "").await.contains("acme"));
    assert!(get(&address, "/metrics", "").await.contains("evenkeel_demand{queue=\"main\"} 2"));
    cli.run(&format!("serve --addr {address}")).await.tells(1, &address);

    kill_process(Pid::from_raw(child.id().unwrap() as i32).unwrap(), Signal::TERM).unwrap();
    assert!(within_patience("its end", child.wait()).await.unwrap().success());
}

#[tokio::test]
async fn the_password_comes_from_the_environment_or_a_file() {
    let cli = Cli::new().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "hunter2\r\n").unwrap();
    let (mut from_variable, mut from_file) = (cli.command("serve"), cli.command("serve --password-file"));
    for command in [from_variable.env("EVENKEEL_DASHBOARD_PASSWORD", "hunter2"), from_file.arg(file.path())] {
        let (_child, address) = start(command).await;
        assert!(get(&address, "/queues", "").await.starts_with("HTTP/1.1 401"));
        assert!(get(&address, "/queues", LOGIN).await.starts_with("HTTP/1.1 200"));
    }
}

#[tokio::test]
async fn probes_need_no_password_nor_an_allowed_name_and_only_readiness_needs_the_database() {
    let cli = Cli::new().await;
    for (arguments, readiness) in [("", "HTTP/1.1 200"), (" --schema missing", "HTTP/1.1 503")] {
        let mut command = cli.command(&format!("serve --allow-host jobs.example{arguments}"));
        let (_child, address) = start(command.env("EVENKEEL_DASHBOARD_PASSWORD", "hunter2")).await;
        assert!(get_as(&address, "pod.internal", "/healthz", "").await.starts_with("HTTP/1.1 200"));
        let response = get_as(&address, "pod.internal", "/readyz", "").await;
        assert!(response.starts_with(readiness) && !response.contains("missing"), "{response}");
        assert!(get(&address, "/metrics", "").await.starts_with("HTTP/1.1 401"));
    }
}

#[tokio::test]
async fn it_does_not_start_unguarded_by_accident() {
    let cli = Cli::new().await;
    cli.run("serve --addr 0.0.0.0:0").await.tells(2, "set EVENKEEL_DASHBOARD_PASSWORD");
    cli.run("serve --addr 0 --password-file no-such-file").await.tells(2, "cannot read");
    run(cli.command("serve --addr 0").env("EVENKEEL_DASHBOARD_PASSWORD", ""), b"").await.tells(2, "empty");
}

#[tokio::test]
async fn only_an_allowed_name_reaches_the_dashboard() {
    let cli = Cli::new().await;
    let (_child, address) = start(&mut cli.command("serve --allow-host jobs.example")).await;
    assert!(get_as(&address, "Jobs.Example:8080", "/queues", "").await.starts_with("HTTP/1.1 200"));
    for host in ["other.example", "not a host"] {
        assert!(get_as(&address, host, "/queues", "").await.starts_with("HTTP/1.1 4"), "{host}");
    }
}
