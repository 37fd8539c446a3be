//! Revocation lists, beside what the real psql makes of them.

use evenkeel::{Client, ErrorKind};

use crate::connections::certificates::Certificates;
use crate::connections::psql::assert_both;
use crate::connections::server::{Server, assert_fails, connect};

const LEAF: &str = "subjectAltName=DNS:db.test";
const VERIFY: &str = "sslmode=verify-full&sslrootcert=$ca.crt";
const REVOKED: Result<(), &str> = Err("is revoked");
const NO_LIST: Result<(), &str> = Err("no current revocation list");

fn publish(certificates: &Certificates, authority: &str, file: &str) {
    certificates.as_authority(authority, &format!("-gencrl -crldays 1 -out {file}"));
}

#[tokio::test]
async fn a_revoked_certificate_is_refused_wherever_libpq_looks_for_lists() {
    let server = Server::start().await;
    let (certificates, url) = (&server.certificates, server.url("tls_only", VERIFY));
    for expected in [Ok(()), REVOKED] {
        publish(certificates, "ca", "ca.crl");
        certificates.as_authority("ca", "-gencrl -crldays 1 -crlexts version2 -out version2.crl");
        certificates.join(".postgresql/root.crl", &["ca.crl"]);
        certificates.join("lists/ca.crl", &["ca.crl"]);
        certificates.openssl("rehash lists");

        assert_both(&server, &url, &[], expected);
        assert_both(&server, &server.url("tls_only", "sslmode=require&sslrootcert=$ca.crt"), &[], expected);
        for (key, variable, path) in [("sslcrl", "PGSSLCRL", "$version2.crl"), ("sslcrldir", "PGSSLCRLDIR", "$lists")] {
            assert_both(&server, &server.url("tls_only", &format!("{VERIFY}&{key}={path}")), &[], expected);
            assert_both(&server, &url, &[(variable, path)], expected);
        }
        if expected.is_ok() {
            certificates.as_authority("ca", "-revoke server.crt");
        }
    }
    // A named file takes the place of the default, and without roots nothing is checked.
    assert_both(&server, &url, &[("PGSSLCRL", "$missing.crl")], Ok(()));
    assert_both(&server, &server.url("tls_only", "sslmode=require"), &[], Ok(()));
}

#[tokio::test]
async fn only_a_current_list_from_the_issuer_lets_a_certificate_pass() {
    let server = Server::start().await;
    let (certificates, url) = (&server.certificates, server.url("tls_only", VERIFY));
    certificates.self_signed("namesake", "authority");
    publish(certificates, "namesake", "forged.crl");
    certificates.as_authority("ca", "-gencrl -crl_lastupdate 200101000000Z -crl_nextupdate 200102000000Z -out old.crl");
    for list in ["$forged.crl", "$old.crl"] {
        assert_both(&server, &url, &[("PGSSLCRL", list)], NO_LIST);
    }
    assert_both(&server, &url, &[("PGSSLCRLDIR", "$")], NO_LIST);
    assert_fails(&server.url("tls_only", &format!("{VERIFY}&sslcrl=$ca.key")), "no usable revocation").await;
}

#[tokio::test]
async fn every_authority_of_the_chain_is_checked() {
    let certificates = Certificates::new();
    certificates.issue("middle", "middle", "ca", "basicConstraints=CA:TRUE");
    certificates.issue("server", "db.test", "middle", LEAF);
    certificates.join("server.crt", &["server.crt", "middle.crt"]);
    certificates.join("both.crt", &["middle.crt", "ca.crt"]);
    publish(&certificates, "middle", "middle.crl");
    publish(&certificates, "ca", "before.crl");
    certificates.as_authority("ca", "-revoke middle.crt");
    publish(&certificates, "ca", "after.crl");
    let server = Server::with(certificates).await;
    for roots in ["ca.crt", "both.crt"] {
        let url = server.url("tls_only", &format!("sslmode=verify-full&sslrootcert=${roots}&sslcrl=$all.crl"));
        for (lists, expected) in [
            (&["middle.crl", "before.crl"][..], Ok(())),
            (&["middle.crl", "after.crl"], REVOKED),
            (&["middle.crl"], NO_LIST),
            (&["before.crl"], NO_LIST),
        ] {
            server.certificates.join("all.crl", lists);
            assert_both(&server, &url, &[], expected);
        }
    }
}

#[tokio::test]
async fn a_list_that_appears_later_refuses_new_connections() {
    let certificates = Certificates::new();
    // Version 1, which is verified apart from others.
    certificates.issue("server", "db.test", "ca", "");
    let server = Server::with(certificates).await;
    let url = server.url("tls_only", &format!("{VERIFY}&sslcrl=$ca.crl"));
    let client = connect(&url).await;
    server.certificates.as_authority("ca", "-revoke server.crt");
    publish(&server.certificates, "ca", "ca.crl");

    let _ = client.pool().retain(|_, _| false);
    let error = client.migrate().await.unwrap_err();
    assert!(error.to_string().contains("is revoked"), "{error}");
    assert_eq!(Client::connect(&url).await.unwrap_err().kind(), ErrorKind::Refused);
}
