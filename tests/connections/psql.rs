//! Keys, variables and files, beside what the real psql makes of them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use crate::connections::certificates::Certificates;
use crate::connections::server::{ESCAPED_PASSWORD, PASSWORD, Server, assert_fails, connect};

const URL: &str = "URL_TO_LOG_IN_WITH";

#[tokio::test]
#[ignore = "`assert_both` runs this, in an environment of its own"]
async fn a_process_logs_in() {
    connect(&std::env::var(URL).unwrap()).await;
}

/// Asserts that psql and Evenkeel both log in, or both fail, Evenkeel with these words. The certificates' directory
/// is their home, and `$` in a variable stands for it.
#[track_caller]
pub(crate) fn assert_both(server: &Server, url: &str, variables: &[(&str, &str)], expected: Result<(), &str>) {
    let home = server.certificates.path("");
    let run = |command: &mut Command| -> (bool, String) {
        let variables = variables.iter().map(|(name, value)| (name, value.replace('$', &home)));
        let Output { status, stdout, stderr } = command.env("HOME", &home).envs(variables).output().unwrap();
        (status.success(), String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned())
    };
    let (logged_in, said) = run(Command::new("psql").args(["-Xwc", "select", url]));
    assert_eq!(logged_in, expected.is_ok(), "psql, {url}, {variables:?}: {said}");

    let test = format!("{}::a_process_logs_in", module_path!().split_once("::").unwrap().1);
    let (_, said) =
        run(Command::new(std::env::current_exe().unwrap()).args(["--ignored", "--exact", &test]).env(URL, url));
    assert!(said.contains(expected.err().unwrap_or("1 passed")), "{url}, {variables:?}: {said}");
}

#[tokio::test]
async fn what_has_no_bearing_on_the_login_is_accepted() {
    let server = Server::start().await;
    for query in [
        "krbsrvname=postgres&gsslib=gssapi&gssencmode=disable",
        "replication=false",
        "sslpassword=unneeded",
        "sslcert=$missing.crt&sslkey=$missing.key",
        "sslkey=$ca.key",
        "sslrootcert=$missing.crt",
        "passfile=$missing",
        "ssl_min_protocol_version=tlsv1.2",
    ] {
        assert_both(&server, &server.url("tls_only", query), &[], Ok(()));
    }
    for variable in ["PGSSLCERT", "PGSSLKEY", "PGSSLCRL", "PGSSLCRLDIR", "PGPASSFILE", "PGSERVICEFILE"] {
        assert_both(&server, &server.url("tls_only", "sslmode=require"), &[(variable, "$missing")], Ok(()));
    }
    // An older psql does not know these.
    for query in [
        "gssdelegation=0&min_protocol_version=3.0&max_protocol_version=3.0",
        "gssdelegation=1&max_protocol_version=latest&sslkeylogfile=$log",
        "oauth_issuer=https://id.test&oauth_client_id=app&oauth_client_secret=s&oauth_scope=openid",
    ] {
        connect(&server.url("tls_only", query)).await;
    }
    assert_both(&server, &server.url("tls_only", "sslmode=require&sslcert=$ca.crt"), &[], Err("needs `sslkey`"));
}

#[tokio::test]
async fn beside_an_address_the_host_is_only_a_name_for_the_certificate() {
    let certificates = Certificates::new();
    certificates.issue("server", "project:instance", "ca", "basicConstraints=CA:FALSE");
    let server = Server::with(certificates).await;
    let url = |query: &str| server.url("tls_only", &format!("sslrootcert=$ca.crt&{query}"));
    for mode in ["prefer", "verify-ca", "verify-full"] {
        assert_both(&server, &url(&format!("host=project:instance&sslmode={mode}")), &[], Ok(()));
    }
    assert_both(&server, &url("host=project:other&sslmode=verify-full"), &[], Err("not for the host"));
    assert_fails(&url("host=project:instance&hostaddr="), "`host` must be a name").await;
}

#[tokio::test]
async fn the_password_file_gives_the_first_line_that_fits() {
    let server = Server::start().await;
    let (port, password) = (server.postgres.port(), PASSWORD.replace(':', r"\:"));
    let url = server.url("by_password", "");
    let others = "#*:*:*:*:a\nother.test:*:*:*:b\n*:1:*:*:c\n*:*:app:*:d\n*:*:*:by_pass:e\n\\*:*:*:*:f\n*:*:*:*\n";
    server.certificates.write(".pgpass", others);
    assert_both(&server, &url, &[], Err("password missing"));
    server
        .certificates
        .write(".pgpass", format!("{others}db.test:{port}:postgres:by_password:{password}:g\n*:*:*:*:h"));
    assert_both(&server, &url, &[], Ok(()));
    assert_both(&server, &server.url("by_password:wrong", ""), &[], Err("authentication failed"));

    server.certificates.write("rotated", "*:*:*:*:wrong\r\n");
    assert_both(&server, &url, &[("PGPASSFILE", "$rotated")], Err("authentication failed"));
    server.certificates.write("rotated", format!("*:*:*:*:{password}\r\n"));
    assert_both(&server, &server.url("by_password", "passfile=$rotated"), &[], Ok(()));

    fs::set_permissions(server.certificates.path(".pgpass"), fs::Permissions::from_mode(0o640)).unwrap();
    assert_both(&server, &url, &[], Err("password missing"));
}

#[tokio::test]
async fn a_service_comes_after_the_string_and_before_the_variables() {
    let server = Server::start().await;
    let port = server.postgres.port();
    let app = format!("[app]\n# The primary\nhost=127.0.0.1\n  port={port}\n\ndbname=postgres\nuser=by_password\n");
    let services = format!("[first]\nport=1\n{app}password={PASSWORD}\n[broken]\npassword: zq9\n");
    server.certificates.write(".pg_service.conf", services);
    server.certificates.write("etc/pg_service.conf", app.replace("[app]", "[shared]"));

    assert_both(&server, "service=app", &[("PGPASSWORD", "wrong")], Ok(()));
    assert_both(&server, "postgres://", &[("PGSERVICE", "app")], Ok(()));
    assert_both(&server, "service=app dbname=missing", &[], Err("does not exist"));
    let shared = format!("postgres://?service=shared&password={ESCAPED_PASSWORD}");
    assert_both(&server, &shared, &[("PGSYSCONFDIR", "$etc")], Ok(()));
    assert_both(&server, &shared, &[("PGSERVICEFILE", "$etc/pg_service.conf")], Ok(()));
    assert_both(&server, &shared, &[], Err("is in no service file"));
    assert_both(&server, "service=broken", &[], Err("in line 12"));
}
