use std::net::TcpListener;

use evenkeel_testing::Postgres;
use evenkeel_tests::{eventually, within_patience};

use crate::connections::server::{ask, assert_fails, connect};

fn url(ports: &[u16], query: &str) -> String {
    let hosts: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
    format!("postgres://postgres@{}/postgres?{query}", hosts.join(","))
}

async fn port_reached(url: &str) -> u16 {
    ask(&connect(url).await, "inet_server_port()").await.parse().unwrap()
}

#[tokio::test]
async fn a_unix_socket_ignores_sslmode() {
    let postgres = Postgres::start();
    let (directory, port) = (postgres.socket_dir().display().to_string(), postgres.port());
    for text in [
        format!("postgres://postgres@{}:{port}/postgres", directory.replace('/', "%2F")),
        format!("postgres://postgres@/postgres?host={directory}&port={port}&sslmode=verify-full"),
        format!("host={directory} port={port} user=postgres dbname=postgres sslmode=require"),
    ] {
        assert_eq!(ask(&connect(&text).await, "inet_client_addr() is null").await, "true");
    }
}

#[tokio::test]
async fn a_host_that_is_down_or_silent_is_passed_over() {
    let (down, up) = (Postgres::start(), Postgres::start());
    down.stop();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = listener.local_addr().unwrap().port();
    let all = url(&[down.port(), silent, up.port()], "connect_timeout=2");
    assert_eq!(port_reached(&all).await, up.port());
    assert_fails(&url(&[down.port()], ""), "refused").await;
    assert_fails(&url(&[silent], "connect_timeout=1"), "timed out").await;
}

#[tokio::test]
async fn a_silent_host_is_not_waited_out_and_the_next_is_tried_until_it_is_the_primary() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let next =
        Postgres::builder().setting("default_transaction_read_only", "on").setting("log_statement", "all").start();
    let both = url(&[silent.local_addr().unwrap().port(), next.port()], "connect_timeout=0");
    let promote = async {
        eventually("the next host is tried", async || next.log().contains("transaction_read_only")).await;
        let admin = connect(next.url()).await.pool().get().await.unwrap();
        admin.batch_execute("set default_transaction_read_only = off").await.unwrap();
        admin.batch_execute("alter database postgres set default_transaction_read_only = off").await.unwrap();
    };
    let (port, ()) = tokio::join!(within_patience("a connection", port_reached(&both)), promote);
    assert_eq!(port, next.port());
}

#[tokio::test]
async fn a_later_host_that_is_down_does_not_hide_a_refusal() {
    let (up, down) = (Postgres::start(), Postgres::start());
    down.stop();
    assert_fails(&url(&[up.port(), down.port()], "dbname=missing"), "does not exist").await;
}

#[tokio::test]
async fn target_session_attrs_chooses_among_hosts() {
    let reader = Postgres::builder().setting("default_transaction_read_only", "on").start();
    let writer = Postgres::start();
    let (reader, writer) = (reader.port(), writer.port());
    for (wanted, ports, expected) in [
        ("any", &[reader, writer][..], reader),
        ("read-write", &[reader, writer], writer),
        ("primary", &[reader, writer], writer),
        ("read-only", &[writer, reader], reader),
        ("prefer-standby", &[writer], writer),
    ] {
        let url = url(ports, &format!("target_session_attrs={wanted}"));
        assert_eq!(port_reached(&url).await, expected, "{wanted}");
    }
    assert_eq!(port_reached(&url(&[reader, writer], "")).await, writer);
    assert_eq!(port_reached(&url(&[reader], "")).await, reader);
}

#[tokio::test]
async fn options_and_the_application_name_reach_the_server() {
    let postgres = Postgres::start();
    let client = connect(&url(&[postgres.port()], "options=-c%20work_mem%3D7MB")).await;
    assert_eq!(ask(&client, "current_setting('work_mem')").await, "7MB");
    assert_eq!(ask(&client, "current_setting('application_name')").await, "evenkeel");
}
