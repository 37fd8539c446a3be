use std::process::Command;

use evenkeel::Client;
use evenkeel_testing::Postgres;

use crate::connections::certificates::Certificates;
use crate::connections::server::{Server, ask, assert_fails, connect, is_encrypted};

const VERIFY_CA: &str = "sslmode=verify-ca&sslrootcert=$ca.crt";
const VERIFY_FULL: &str = "sslmode=verify-full&sslrootcert=$ca.crt";
const VERSIONS: [&str; 2] = ["ssl_max_protocol_version=TLSv1.2", "ssl_min_protocol_version=TLSv1.3"];

#[tokio::test]
async fn each_sslmode_does_what_it_does_in_psql() {
    let server = Server::start().await;
    server.certificates.self_signed("other", "authority");
    for mode in ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] {
        for user in ["postgres", "tls_only", "plain_only"] {
            for root in ["", "&sslrootcert=$ca.crt", "&sslrootcert=$other.crt"] {
                let url = server.url(user, &format!("sslmode={mode}{root}"));
                let psql = Command::new("psql")
                    .args(["-XAtwc", "select ssl::text from pg_stat_ssl where pid = pg_backend_pid()", &url])
                    .output()
                    .expect("this test needs psql");
                let encrypted = match Client::connect(&url).await {
                    Ok(client) => ask(&client, "ssl").await,
                    Err(_) => String::new(),
                };
                assert_eq!(encrypted, String::from_utf8_lossy(&psql.stdout).trim(), "{url}");
            }
        }
    }
}

#[tokio::test]
async fn prefer_and_allow_fall_back_when_their_first_choice_is_refused() {
    let server = Server::start().await;
    assert!(is_encrypted(&server.url("postgres", "sslmode=prefer")).await);
    assert!(!is_encrypted(&server.url("plain_only", "sslmode=prefer")).await);
    assert!(!is_encrypted(&server.url("postgres", "sslmode=allow")).await);
    assert!(is_encrypted(&server.url("tls_only", "sslmode=allow")).await);
    assert_fails(&server.url("tls_only", "sslmode=disable"), "pg_hba.conf").await;
}

#[tokio::test]
async fn require_fails_on_a_server_without_tls() {
    let postgres = Postgres::start();
    assert!(!is_encrypted(&format!("{}?sslmode=prefer", postgres.url())).await);
    assert_fails(&format!("{}?sslmode=require", postgres.url()), "does not support TLS").await;
}

#[tokio::test]
async fn the_schema_migrates_over_a_verified_connection() {
    let server = Server::start().await;
    let client = connect(&server.url("postgres", VERIFY_FULL)).await;
    client.migrate().await.unwrap();
    assert_eq!(ask(&client, "ssl").await, "true");
}

#[tokio::test]
async fn a_wrong_authority_fails_verification() {
    let server = Server::start().await;
    server.certificates.self_signed("other", "stranger");
    for mode in ["require", "verify-ca", "verify-full"] {
        let url = server.url("postgres", &format!("sslmode={mode}&sslrootcert=$other.crt"));
        assert_fails(&url, "not from a trusted authority").await;
    }
    assert_fails(&server.url("postgres", "sslrootcert=system"), "certificate").await;
    assert_fails(&server.url("postgres", "sslmode=verify-full"), "certificate").await;
}

#[tokio::test]
async fn a_wrong_host_name_fails_only_verify_full() {
    let server = Server::start().await;
    // The common name does not count beside an alternative name.
    for host in ["wrong.test", "common.test"] {
        assert!(is_encrypted(&server.url("postgres", &format!("{VERIFY_CA}&host={host}"))).await);
        let url = server.url("postgres", &format!("{VERIFY_FULL}&host={host}"));
        assert_fails(&url, "not for the host").await;
    }
    assert!(is_encrypted(&server.url("postgres", &format!("{VERIFY_FULL}&host=127.0.0.1"))).await);
}

#[tokio::test]
async fn an_unusable_root_file_is_an_error_even_for_require() {
    let server = Server::start().await;
    let url = |file| server.url("postgres", &format!("sslmode=require&sslrootcert=${file}"));
    assert_fails(&url("missing.crt"), "missing.crt cannot be read").await;
    assert_fails(&url("ca.key"), "no usable certificate").await;
}

/// Checks a certificate that has `db.test` only as its common name, against the file `root`.
async fn assert_verifies_by_common_name(certificates: Certificates, root: &str, subject: &str) {
    certificates.self_signed("namesake", subject);
    let server = Server::with(certificates).await;
    for version in VERSIONS {
        let url = |query: &str| server.url("postgres", &format!("{version}&{query}"));
        let verify = format!("sslmode=verify-full&sslrootcert=${root}");
        assert!(is_encrypted(&url("sslmode=require")).await);
        assert!(is_encrypted(&url(&verify)).await);
        assert_fails(&url(&format!("{verify}&host=wrong.test")), "not for the host").await;
        let namesake = url("sslmode=verify-ca&sslrootcert=$namesake.crt");
        assert_fails(&namesake, "not from a trusted authority").await;
    }
}

#[tokio::test]
async fn a_self_signed_version_1_certificate_is_its_own_root() {
    let certificates = Certificates::new();
    certificates.issue("server", "db.test", "server", "");
    assert_verifies_by_common_name(certificates, "server.crt", "db.test").await;
}

#[tokio::test]
async fn a_self_signed_authority_is_its_own_root() {
    let certificates = Certificates::new();
    certificates.openssl("req -x509 -nodes -newkey rsa:2048 -subj /CN=db.test -keyout server.key -out server.crt");
    assert_verifies_by_common_name(certificates, "server.crt", "db.test").await;
}

#[tokio::test]
async fn a_version_1_certificate_from_an_authority_verifies() {
    let certificates = Certificates::new();
    certificates.issue("server", "db.test", "ca", "");
    assert_verifies_by_common_name(certificates, "ca.crt", "authority").await;
}

#[tokio::test]
async fn an_expired_certificate_fails_verification() {
    let certificates = Certificates::new();
    certificates.issue("server", "db.test", "ca", "");
    // Only `openssl ca` takes explicit dates in every version.
    certificates.as_authority(
        "ca",
        "-outdir . -notext -startdate 200101000000Z -enddate 200102000000Z -in server.csr -out server.crt",
    );
    let server = Server::with(certificates).await;
    assert!(is_encrypted(&server.url("postgres", "sslmode=require")).await);
    assert_fails(&server.url("postgres", VERIFY_CA), "xpired").await;
}

#[tokio::test]
async fn direct_negotiation_works_from_postgresql_17() {
    let server = Server::start().await;
    let client = connect(server.postgres.url()).await;
    let supported = ask(&client, "current_setting('server_version_num')::int >= 170000").await;
    let url = server.url("postgres", &format!("{VERIFY_FULL}&sslnegotiation=direct"));
    if supported == "true" {
        assert!(is_encrypted(&url).await);
    } else {
        assert_fails(&url, "TLS handshake").await;
    }
}
