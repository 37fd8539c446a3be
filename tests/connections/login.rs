use std::fs;
use std::sync::{Arc, Mutex};

use evenkeel::{Client, Credentials, ErrorKind, Worker};
use evenkeel_tests::{Act, Fixture, Work, eventually, is_own_process, work};
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::connections::server::{ESCAPED_PASSWORD, PASSWORD, Server, ask, assert_fails, connect, is_encrypted};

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
    if !is_own_process().await {
        return;
    }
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
    let builder = Client::builder().url(&server.url("by_password", ""));
    let refused = builder.credentials(|_| async { Ok(Credentials::password("zq9token")) }).build().unwrap();
    for _ in 0..2 {
        let error = refused.migrate().await.unwrap_err();
        shown += &format!("{error} {error:?} {refused:?} {:?}", Credentials::password("zq9token"));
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

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_and_its_listener_log_in_again_with_a_rotated_password() {
    let server = Server::start().await;
    let fixture = Fixture::on(server.postgres.url(), "evenkeel").await;
    change_password(&server, "first").await;
    let (vault, port) = (Arc::new(Mutex::new("first")), server.postgres.port());
    let builder = Client::builder().url(&server.url("nobody", "")).listen_url(&server.url("nobody", ""));
    let client = builder.credentials({
        let vault = Arc::clone(&vault);
        move |login| {
            assert_eq!((login.host(), login.port()), ("db.test", port));
            std::future::ready(Ok(Credentials::password(*vault.lock().unwrap()).user("by_password")))
        }
    });
    let worker = Worker::builder(client.connect().await.unwrap()).handler(work).share(fixture.journal.clone());
    let _worker = worker.start().await.unwrap();
    let listeners = "select array(select pid from pg_stat_activity where query like 'listen \"%')";
    eventually("the worker listens", async || !fixture.value::<Vec<i32>>(listeners).await.is_empty()).await;
    let first: Vec<i32> = fixture.value(listeners).await;

    change_password(&server, "second").await;
    fixture.execute("select pg_terminate_backend(pid) from pg_stat_activity where usename = 'by_password'").await;
    eventually("the old password is refused", async || refused_logins(&server) > 0).await;
    *vault.lock().unwrap() = "second";

    let is_new = async || fixture.value::<Vec<i32>>(listeners).await.iter().any(|pid| !first.contains(pid));
    eventually("the worker listens again", is_new).await;
    let id = fixture.client.enqueue(&Work(None, Act::Nothing)).await.unwrap();
    fixture.job_becomes(id, evenkeel::JobState::Succeeded).await;
}

#[tokio::test]
async fn a_callback_for_credentials_that_fails_is_named_in_the_error() {
    let server = Server::start().await;
    let builder = || Client::builder().url(&server.url("by_password", ""));
    let failed = builder().credentials(|_| async { Err("the vault is sealed".into()) }).connect().await;
    let panicked = builder().credentials(|_| async { panic!("told to panic") }).connect().await;
    for (connected, cause) in [(failed, "failed: the vault is sealed"), (panicked, "panicked")] {
        let error = connected.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
        assert!(error.to_string().ends_with(&format!("`credentials` callback {cause}")), "{error}");
    }

    let own_pool = Client::builder().pool(builder().build().unwrap().pool().clone());
    let unused = own_pool.credentials(|_| async { Ok(Credentials::password("unused")) }).build();
    assert_eq!(unused.unwrap_err().kind(), ErrorKind::Invalid);
}

#[tokio::test]
async fn a_listener_whose_login_is_refused_keeps_no_other_connection_from_being_opened() {
    let server = Server::start().await;
    let builder = Client::builder().url(server.postgres.url()).listen_url(&server.url("by_password:wrong", ""));
    let client = builder.build().unwrap();
    client.migrate().await.unwrap();
    let _worker = Worker::builder(client.clone()).handler(|_: Work| async {}).start().await.unwrap();
    eventually("the listener is refused", async || refused_logins(&server) > 1).await;
    futures::future::try_join_all((0..10).map(|_| client.pool().get())).await.unwrap();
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

#[tokio::test]
async fn a_call_that_is_dropped_while_it_waits_for_a_lock_is_cancelled_over_tls_too() {
    let server = Server::start().await;
    let fixture = Fixture::on(server.postgres.url(), "evenkeel").await;
    let client = connect(&server.url("postgres", "sslmode=verify-full&sslrootcert=$ca.crt")).await;
    let on_own_pool = Client::builder().pool(client.pool().clone()).build().unwrap();
    let mut connection = fixture.connection().await;
    let obstacle = connection.transaction().await.unwrap();
    obstacle.batch_execute("lock table evenkeel._migration").await.unwrap();

    let is_awaited = async || fixture.value::<bool>("select exists (select from pg_locks where not granted)").await;
    for client in [client, on_own_pool] {
        tokio::select! {
            result = client.migrate() => panic!("it ended with {result:?}"),
            () = eventually("the call waits", &is_awaited) => {}
        }
        eventually("the wait ends", async || !is_awaited().await).await;
    }
}
