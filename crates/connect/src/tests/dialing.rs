//! Which failures are worth waiting out, and the listener's connection.

use evenkeel_testing::Postgres;
use futures::StreamExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::parse;
use crate::is_refusal;

async fn is_refused(port: u16, keys: &str) -> bool {
    let target = parse(&format!("host=127.0.0.1 port={port} user=postgres dbname=postgres {keys}"));
    is_refusal(&target.connect().await.err().expect(keys))
}

#[tokio::test]
async fn only_what_waiting_cannot_cure_is_a_refusal() {
    let postgres = Postgres::builder()
        .hba(["host all postgres,crowd 127.0.0.1/32 trust", "host all app 127.0.0.1/32 scram-sha-256"])
        .start();
    let admin = parse(postgres.url()).manager();
    let admin = deadpool::managed::Manager::create(&admin).await.unwrap();
    let roles = "create role app login password 'right'; create role crowd login connection limit 0";
    admin.batch_execute(roles).await.unwrap();
    for keys in [
        "user=app",
        "user=app password=wrong",
        "user=stranger",
        "dbname=missing",
        "sslmode=require",
        "user=app password=right channel_binding=require",
        "options=--no_such_setting=1",
    ] {
        assert!(is_refused(postgres.port(), keys).await, "{keys}");
    }
    for keys in ["user=crowd", "target_session_attrs=read-only"] {
        assert!(!is_refused(postgres.port(), keys).await, "{keys}");
    }
    assert!(!is_refusal(&admin.batch_execute("selec").await.unwrap_err()));
    postgres.stop();
    assert!(!is_refused(postgres.port(), "").await);
}

#[tokio::test]
async fn a_link_that_breaks_or_stalls_in_the_handshake_is_no_refusal() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let hang_up = async {
        let (mut socket, _) = listener.accept().await.unwrap();
        socket.read_u64().await.unwrap();
        socket.write_all(b"S").await.unwrap();
    };
    assert!(!tokio::join!(is_refused(port, "sslmode=require"), hang_up).0);
    assert!(!is_refused(port, "connect_timeout=1").await);
}

#[tokio::test]
async fn notifications_arrive_until_the_connection_closes() {
    let postgres = Postgres::start();
    let (client, mut notifications) = parse(postgres.url()).connect().await.unwrap();
    let notify = client.batch_execute("listen jobs; notify jobs, 'ready'");
    let driver = tokio::spawn(async move {
        let first = notifications.next().await.unwrap().unwrap();
        (first, notifications.count().await)
    });
    notify.await.unwrap();
    postgres.stop();
    let (first, errors) = driver.await.unwrap();
    assert_eq!((first.payload(), errors), ("ready", 1));
}
