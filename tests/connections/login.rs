use std::fs;
use std::sync::Arc;

use evenkeel::{Client, ErrorKind};
use tempfile::NamedTempFile;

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
    evenkeel_tests::eventually("a refusal", async || kind(&bad_certificate).await == ErrorKind::Refused).await;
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
