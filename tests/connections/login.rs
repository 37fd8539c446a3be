use std::fs;
use std::sync::Arc;

use evenkeel::{Client, ErrorKind};
use evenkeel_tests::eventually;
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::server::{ESCAPED_PASSWORD, PASSWORD, Server, ask, assert_fails, connect, is_encrypted};

const IDENTITY: &str = "sslmode=require&sslcert=$client.crt&sslkey=$client.key";

#[tokio::test]
async fn an_escaped_password_logs_in() {
    let server = Server::start().await;
    connect(&server.url(&format!("by_password:{ESCAPED_PASSWORD}"), "")).await;
    let (port, quoted) = (server.postgres.port(), PASSWORD.replace('\'', r"\'"));
    connect(&format!("host=127.0.0.1 port={port} dbname=postgres user=by_password password='{quoted}'")).await;
    assert_fails(&server.url("by_password:wrong", ""), "password authentication failed").await;
    assert_fails(&server.url("by_password", "password="), "password missing").await;
}

#[tokio::test]
async fn required_channel_binding_needs_scram_over_tls() {
    let server = Server::start().await;
    let url = |user: &str, mode: &str| {
        let credentials = format!("{user}:{ESCAPED_PASSWORD}");
        server.url(&credentials, &format!("channel_binding=require&sslmode={mode}"))
    };
    for mode in ["allow", "prefer", "require"] {
        assert!(is_encrypted(&url("by_password", mode)).await);
    }
    assert_fails(&url("by_password", "disable"), "channel binding").await;
    assert_fails(&url("tls_only", "require"), "channel binding").await;
}

#[tokio::test]
async fn a_client_certificate_logs_in() {
    let server = Server::start().await;
    for extensions in ["", "extendedKeyUsage=clientAuth"] {
        server.certificates.issue("client", "by_certificate", "ca", extensions);
        let client = connect(&server.url("by_certificate", IDENTITY)).await;
        assert_eq!(ask(&client, "client_dn").await, "/CN=by_certificate");
    }
    assert_fails(&server.url("by_certificate", "sslmode=require"), "client certificate").await;
    let mismatched = server.url("by_certificate", &format!("{IDENTITY}&sslkey=$ca.key"));
    assert_fails(&mismatched, "matching pair").await;

    server.certificates.self_signed("client", "by_certificate");
    let untrusted = format!("{IDENTITY}&ssl_max_protocol_version=TLSv1.2");
    assert_fails(&server.url("by_certificate", &untrusted), "TLS handshake").await;
}

#[tokio::test]
async fn a_failed_verification_is_a_refusal_but_an_outage_is_not() {
    let server = Server::start().await;
    server.certificates.self_signed("client", "by_certificate");
    let kind = async |query: &str| Client::connect(&server.url("postgres", query)).await.unwrap_err().kind();
    let verified = "sslmode=verify-full&sslrootcert=$ca.crt";
    for query in ["sslmode=verify-ca&sslrootcert=$client.crt", &format!("{verified}&host=wrong.test")] {
        assert_eq!(kind(query).await, ErrorKind::Refused, "{query}");
    }
    // The server hangs up on a bad client certificate while the client still writes, so the reset can
    // overtake the alert. That try looks like an outage, and a worker tries again.
    let bad_certificate = format!("{IDENTITY}&ssl_max_protocol_version=TLSv1.2");
    eventually("a refusal", async || kind(&bad_certificate).await == ErrorKind::Refused).await;
    server.postgres.stop();
    assert_eq!(kind(verified).await, ErrorKind::Unavailable);
}

#[tokio::test]
async fn new_connections_use_a_renewed_certificate() {
    let server = Server::start().await;
    server.certificates.issue("client", "old", "ca", "");
    let client = connect(&server.url("tls_only", IDENTITY)).await;
    let subject_after_reconnecting = async || {
        let _ = client.pool().retain(|_, _| false);
        ask(&client, "client_dn").await
    };
    fs::write(server.certificates.path("client.key"), "half written").unwrap();
    assert_eq!(subject_after_reconnecting().await, "/CN=old");
    server.certificates.issue("client", "new", "ca", "");
    assert_eq!(subject_after_reconnecting().await, "/CN=new");
}

#[tokio::test]
async fn no_error_debug_output_or_event_shows_the_password() {
    let log = NamedTempFile::new().unwrap();
    tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_writer(Arc::new(log.reopen().unwrap())).init();
    let server = Server::start().await;
    let credentials = format!("by_password:{ESCAPED_PASSWORD}");
    let client = connect(&server.url(&credentials, "")).await;
    let mut shown = format!("{client:?} {:?}", client.pool());
    for url in [
        server.url("by_password:zq9wrong", ""),
        server.url(&format!("by_password:{PASSWORD}"), ""),
        server.url(&credentials, "dbname=missing"),
        server.url(&credentials, "sslmode=verify-full"),
        server.url(&credentials, "colour=red"),
    ] {
        let error = Client::connect(&url).await.unwrap_err();
        shown += &format!("{error} {error:?}");
    }
    server.postgres.crash();
    let error = client.migrate().await.unwrap_err();
    shown += &format!("{error} {error:?} {}", fs::read_to_string(&log).unwrap());
    let as_bytes = format!("{:?}", b"zq9").replace(['[', ']'], "");
    assert!(!shown.contains("zq9") && !shown.contains(&as_bytes), "{shown}");
}

fn refused_logins(server: &Server) -> usize {
    server.postgres.log().matches("password authentication failed").count()
}

#[tokio::test]
async fn all_connections_of_a_client_share_one_refused_login_and_try_again_later() {
    let server = Server::start().await;
    let client = Client::builder().url(&server.url("by_password:next", "")).build().unwrap();
    let began_at = std::time::Instant::now();
    for _ in 0..5 {
        for refused in futures::future::join_all((0..10).map(|_| client.migrate())).await {
            let error = refused.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Refused, "{error}");
            assert!(error.to_string().contains("password authentication failed"), "{error}");
        }
    }
    assert!(refused_logins(&server) as u64 <= 1 + began_at.elapsed().as_secs(), "{}", refused_logins(&server));

    change_password(&server, "next").await;
    eventually("a login", async || client.pool().get().await.is_ok()).await;
}

async fn change_password(server: &Server, password: &str) {
    let admin = connect(server.postgres.url()).await.pool().get().await.unwrap();
    admin.batch_execute(&format!("alter role by_password superuser password '{password}'")).await.unwrap();
}

/// The error that a client gets from a pooler which reports `message` under XX000, at the login or after it.
async fn error_from_supavisor(message: &str, accepts_login: bool) -> evenkeel::Error {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("postgres://app@{}/app?sslmode=disable", listener.local_addr().unwrap());
    let serve = async {
        let (mut socket, _) = listener.accept().await.unwrap();
        let length = socket.read_u32().await.unwrap();
        socket.read_exact(&mut vec![0; length as usize - 4]).await.unwrap();
        if accepts_login {
            socket.write_all(b"R\0\0\0\x08\0\0\0\0Z\0\0\0\x05I").await.unwrap();
            socket.read_u8().await.unwrap();
        }
        let fields = format!("SFATAL\0VFATAL\0CXX000\0M{message}\0\0");
        let length = u32::try_from(fields.len() + 4).unwrap().to_be_bytes();
        socket.write_all(&[b"E", &length[..], fields.as_bytes()].concat()).await.unwrap();
        socket.shutdown().await.unwrap();
        socket
    };
    tokio::join!(Client::connect(&url), serve).0.unwrap_err()
}

#[tokio::test]
async fn supavisors_refusals_are_told_from_its_outages() {
    let unknown = error_from_supavisor("(ENOTFOUND) tenant/user app.abc not found", false).await;
    assert_eq!(unknown.kind(), ErrorKind::Refused, "{unknown}");
    for message in ["(EDBHANDLEREXITED) DbHandler exited", "(ECHECKOUTTIMEOUT) unable to check out connection"] {
        for accepts_login in [false, true] {
            let error = error_from_supavisor(message, accepts_login).await;
            assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
            assert!(error.to_string().contains(message), "{error}");
        }
    }
}
