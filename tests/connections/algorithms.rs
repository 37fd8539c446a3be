//! Each cipher, curve and kind of key against the server's OpenSSL, and what they ask of an application's rustls.

use std::process::Command;

use crate::connections::certificates::Certificates;
use crate::connections::server::{ESCAPED_PASSWORD, Server, ask, assert_fails, connect};

const TLS12: &str = "ssl_max_protocol_version=TLSv1.2";
const TLS13: &str = "ssl_min_protocol_version=TLSv1.3";
const RSA: &str = "rsa:2048";

fn curve(name: &str) -> String {
    format!("ec -pkeyopt ec_paramgen_curve:{name}")
}

/// Makes a certificate for `db.test` from `issuer`. `signing` is more options for `openssl x509`.
fn issue(certificates: &Certificates, name: &str, key: &str, issuer: &str, signing: &str) {
    certificates.write("extensions", "subjectAltName=DNS:db.test");
    certificates.openssl(&format!("req -new -nodes -newkey {key} -subj /CN={name} -keyout {name}.key -out {name}.csr"));
    let from = format!("-CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial -extfile extensions");
    certificates.openssl(format!("x509 -req -in {name}.csr -out {name}.crt {from} {signing}").trim());
}

#[tokio::test]
async fn every_usual_signature_verifies_and_binds_a_login() {
    let server = Server::start().await;
    let certificates = &server.certificates;
    let digests = ["-sha256", "-sha384", "-sha512"];
    let rsa_signings =
        ["-sha256", "-sha384", "-sha512", "-sha384 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:48"];
    for (key, signings) in [
        (curve("P-256"), &digests[..]),
        (curve("P-384"), &digests),
        (curve("P-521"), &digests),
        (RSA.to_owned(), &rsa_signings),
        ("ed25519".to_owned(), &[""]),
    ] {
        for root in ["root", "namesake"] {
            certificates
                .openssl(&format!("req -x509 -nodes -newkey {key} -subj /CN=root -keyout {root}.key -out {root}.crt"));
        }
        for signing in signings {
            // An RSA key takes long to make, and the ciphers' test has one.
            let own_key = if key == RSA { curve("P-256") } else { key.clone() };
            issue(certificates, "leaf", &own_key, "root", signing);
            server.reconfigure("leaf", &[]).await;
            // An Ed25519 signature has no digest to bind to, in PostgreSQL either.
            let binding = if signing.is_empty() { "prefer" } else { "require" };
            let url = |query: &str| {
                let query = format!("sslmode=verify-full&channel_binding={binding}&{query}");
                server.url(&format!("by_password:{ESCAPED_PASSWORD}"), &query)
            };
            for version in [TLS12, TLS13] {
                connect(&url(&format!("sslrootcert=$root.crt&{version}"))).await;
            }
            assert_fails(&url("sslrootcert=$namesake.crt"), "not from a trusted authority").await;
        }
    }
}

#[tokio::test]
async fn every_cipher_and_curve_carries_many_records_both_ways() {
    let server = Server::start().await;
    issue(&server.certificates, "rsa", RSA, "ca", "");
    let assert_carries = async |version: &str, cipher: &str| {
        let client =
            connect(&server.url("tls_only", &format!("sslmode=verify-full&sslrootcert=$ca.crt&{version}"))).await;
        let text: String = (0..20_000).map(|number| number.to_string()).collect();
        assert!(ask(&client, &format!("'{text}'")).await == text, "{cipher}");
        let used = ask(&client, "cipher").await;
        assert!(used.starts_with(cipher), "{used} is not {cipher}");
    };
    for (certificate, signer) in [("server", "ECDSA"), ("rsa", "RSA")] {
        for cipher in ["AES128-GCM-SHA256", "AES256-GCM-SHA384", "CHACHA20-POLY1305"] {
            let cipher = format!("ECDHE-{signer}-{cipher}");
            server.reconfigure(certificate, &[("ssl_ciphers", &cipher)]).await;
            assert_carries(TLS12, &cipher).await;
        }
    }
    for curve in ["X25519", "prime256v1", "secp384r1", "secp521r1"] {
        // Before 18, PostgreSQL takes only a curve that certificates can have too.
        if curve != "X25519" || major_version(&server).await >= 18 {
            server.reconfigure("rsa", &[("ssl_ecdh_curve", curve)]).await;
            assert_carries(TLS12, "ECDHE").await;
            assert_carries(TLS13, "TLS_").await;
        }
    }
    if major_version(&server).await >= 18 {
        for cipher in ["TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"] {
            server.reconfigure("rsa", &[("ssl_tls13_ciphers", cipher)]).await;
            assert_carries(TLS13, cipher).await;
        }
    }
}

async fn major_version(server: &Server) -> u32 {
    let client = connect(&server.url("plain_only", "sslmode=disable")).await;
    ask(&client, "current_setting('server_version_num')::int / 10000").await.parse().unwrap()
}

#[tokio::test]
async fn every_usual_client_key_logs_in_in_every_format() {
    let server = Server::start().await;
    for key in [curve("P-256"), curve("P-384"), curve("P-521"), RSA.to_owned(), "ed25519".to_owned()] {
        issue(&server.certificates, "by_certificate", &key, "ca", "");
        let traditional = if key == "ed25519" { "-outform PEM" } else { "-traditional" };
        // In TLS 1.2 the server takes only a key on the curve of its `ssl_ecdh_curve`.
        let oldest = if key.ends_with("384") || key.ends_with("521") { TLS13 } else { TLS12 };
        for (format, version) in [("-outform PEM", TLS13), (traditional, oldest), ("-outform DER", TLS13)] {
            server.certificates.openssl(&format!("pkey -in by_certificate.key {format} -out converted.key"));
            let query = format!("sslmode=require&sslcert=$by_certificate.crt&sslkey=$converted.key&{version}");
            let client = connect(&server.url("by_certificate", &query)).await;
            assert_eq!(ask(&client, "client_dn").await, "/CN=by_certificate", "{key} {format}");
        }
    }
    server.certificates.openssl("pkey -in by_certificate.key -aes128 -passout pass:secret -out converted.key");
    let encrypted = "sslcert=$by_certificate.crt&sslkey=$converted.key&sslpassword=secret";
    assert_fails(&server.url("by_certificate", encrypted), "decrypt it").await;
}

/// Cargo gives the application every feature that is on here, and rustls picks its default provider by them.
#[test]
fn the_choice_of_a_default_provider_is_left_to_the_application() {
    let arguments = "tree --offline --workspace --all-features --edges no-dev --prefix none --format {p}/{f}";
    let tree = Command::new(env!("CARGO")).args(arguments.split(' ')).output().unwrap();
    assert!(tree.status.success(), "{}", String::from_utf8_lossy(&tree.stderr));
    let tree = String::from_utf8(tree.stdout).unwrap();
    let rustls = tree.lines().find(|line| line.starts_with("rustls v")).unwrap();
    assert_eq!(rustls.trim_end_matches(" (*)").rsplit('/').next(), Some("std,tls12"));
}
