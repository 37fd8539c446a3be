//! Connection strings, read without connecting.

use std::time::Duration;

use super::{parse, parse_with};
use crate::tls::Mode;

#[test]
fn urls_in_the_shapes_that_providers_print_are_read() {
    use Mode::{Disable, Prefer, Require};
    for (url, shown, mode) in [
        (
            "postgresql://o:pw@ep-a-pooler.aws.neon.tech/neondb?sslmode=require&channel_binding=require",
            "o@ep-a-pooler.aws.neon.tech:5432/neondb",
            Require,
        ),
        (
            "postgres://o:pw@ep-a.neon.tech/db?sslmode=require&options=endpoint%3Dep-a",
            "o@ep-a.neon.tech:5432/db",
            Require,
        ),
        (
            "postgres://postgres.ref:pw@pooler.supabase.com:6543/postgres?sslmode=require&supa=base-pooler.x&pgbouncer=true",
            "postgres.ref@pooler.supabase.com:6543/postgres",
            Require,
        ),
        ("postgres://u:pw@ec2-1.compute-1.amazonaws.com:5432/d1", "u@ec2-1.compute-1.amazonaws.com:5432/d1", Prefer),
        ("postgres://u:pw@a.rds.amazonaws.com/app?sslmode=no-verify", "u@a.rds.amazonaws.com:5432/app", Require),
        (
            "postgres://me@srv:pw@srv.postgres.database.azure.com/app?ssl=true",
            "me@srv@srv.postgres.database.azure.com:5432/app",
            Require,
        ),
        (
            "postgresql://srv.azure.com:5432/app?user=me@srv&password=p@w&sslmode=require",
            "me@srv@srv.azure.com:5432/app",
            Require,
        ),
        (
            "host=srv.azure.com port=5432 dbname=app user=me password=pw sslmode=require",
            "me@srv.azure.com:5432/app",
            Require,
        ),
        (
            "postgresql://doadmin:pw@a.db.ondigitalocean.com:25060/defaultdb?sslmode=require",
            "doadmin@a.db.ondigitalocean.com:25060/defaultdb",
            Require,
        ),
        ("postgresql://u:pw@dpg-abc-a/app", "u@dpg-abc-a:5432/app", Prefer),
        (
            "postgres://avnadmin:pw@a.aivencloud.com:12691/defaultdb?sslmode=require",
            "avnadmin@a.aivencloud.com:12691/defaultdb",
            Require,
        ),
        ("postgres://u:pw@app-db.flycast:5432/app?sslmode=disable", "u@app-db.flycast:5432/app", Disable),
        ("\"postgresql://u:pw@db/app?schema=public&connection_limit=5&pool_timeout=0\"\r\n", "u@db:5432/app", Prefer),
    ] {
        let target = parse(url);
        assert_eq!((target.to_string().as_str(), target.0.tls.mode), (shown, mode));
    }
}

#[test]
fn hosts_are_read_in_every_form() {
    for (text, shown) in [
        ("  'PostgreSQL://db/app'\n", "db:5432/app"),
        ("postgres://[::1]:6000,[fe80::2],b:1/app", "[::1]:6000,[fe80::2]:5432,b:1/app"),
        ("postgres://%2Frun%2Fpg/my%20app", "/run/pg:5432/my app"),
        ("postgres://me@/app?host=/cloudsql/a:b:c&port=7", "me@/cloudsql/a:b:c:7/app"),
        ("postgres://a/app?host=b&", "b:5432/app"),
        ("host = a,b port = 7", "a:7,b:7"),
        ("hostaddr=::1 dbname='my app'", "[::1]:5432/my app"),
    ] {
        assert_eq!(parse(text).to_string(), shown);
    }
}

#[test]
fn passwords_are_unescaped() {
    for (text, password) in [
        ("postgres://u:p%40%2F%25%C3%A9@db", "p@/%é"),
        ("postgres://u:a+b#c:d@e@db", "a+b#c:d@e"),
        ("postgres://u:a?b@db?sslmode=require", "a?b"),
        ("postgres://db:5432?password=a@b", "a@b"),
        (r"host=db password='a \'b\' \\'", r"a 'b' \"),
        (r"host=db password=a\ b://c", "a b://c"),
    ] {
        let target = parse(text);
        assert_eq!(target.0.session.get_password(), Some(password.as_bytes()));
        assert_eq!(target.0.endpoints[0].host, "db");
    }
}

#[test]
fn defaults_notice_a_dead_peer_within_a_minute() {
    let target = parse("postgres://db");
    let (session, seconds) = (&target.0.session, Duration::from_secs);
    assert_eq!(target.0.timeout, Some(seconds(10)));
    assert_eq!(session.get_keepalives_idle(), seconds(30));
    assert_eq!(session.get_keepalives_interval(), Some(seconds(10)));
    assert_eq!(session.get_keepalives_retries(), Some(3));
    assert_eq!(session.get_tcp_user_timeout(), Some(&seconds(60)));
    assert_eq!(session.get_application_name(), Some("evenkeel"));
    assert_eq!(session.get_options(), None);
}

#[test]
fn the_string_overrides_the_defaults() {
    let target = parse("host=db connect_timeout=0 keepalives=0 tcp_user_timeout=0 application_name=app");
    assert_eq!(target.0.timeout, None);
    assert!(!target.0.session.get_keepalives());
    assert_eq!(target.0.session.get_tcp_user_timeout(), None);
    assert_eq!(target.0.session.get_application_name(), Some("app"));
}

#[test]
fn variables_only_fill_gaps() {
    let variables = [("PGHOST", "other"), ("PGPORT", "7"), ("PGPASSWORD", "pw"), ("PGSSLMODE", "require")];
    let target = parse_with("postgres://me@db/app", &variables).unwrap();
    assert_eq!(target.to_string(), "me@db:7/app");
    assert_eq!(target.0.session.get_password(), Some(&b"pw"[..]));
    assert_eq!(target.0.tls.mode, Mode::Require);

    let target = parse_with("sslmode=disable password=''", &variables).unwrap();
    assert_eq!(target.0.session.get_password(), None);
    assert_eq!(target.0.tls.mode, Mode::Disable);
}

#[test]
fn a_bad_variable_is_named() {
    for (text, variable, value, named) in [
        ("host=db", "PGSSLMODE", "yes", "PGSSLMODE"),
        ("host=db", "PGMINPROTOCOLVERSION", "3.2", "PGMINPROTOCOLVERSION"),
        ("host=db", "PGSERVICE", "nowhere", "PGSERVICE"),
        ("host=db sslmode=verify-full", "PGSSLCRL", "revoked.pem", "PGSSLCRL"),
        ("host=db sslmode=require", "PGSSLROOTCERT", "missing.pem", "missing.pem"),
    ] {
        let error = parse_with(text, &[(variable, value)]).unwrap_err();
        assert!(error.to_string().contains(named), "{error}");
    }
}

#[test]
fn the_strongest_request_for_tls_wins() {
    for (keys, mode) in [
        ("ssl=false", Mode::Disable),
        ("ssl=false sslmode=require", Mode::Require),
        ("ssl=true sslmode=prefer", Mode::Require),
        ("requiressl=1", Mode::Require),
        ("ssl=true sslmode=verify-full", Mode::VerifyFull),
        ("sslmode=require sslaccept=strict", Mode::VerifyFull),
        ("sslrootcert=system", Mode::VerifyFull),
    ] {
        // On a Unix socket no roots are loaded, so the machine needs none.
        assert_eq!(parse(&format!("host=/run {keys}")).0.tls.mode, mode, "{keys}");
    }
}

#[test]
fn a_mistake_is_named_with_its_remedy() {
    for (text, words) in [
        (" \n", "is empty"),
        ("jdbc:postgresql://db/app", "must start with postgres://"),
        ("mydatabase", "key=value"),
        ("postgres://u:pw@db?colour=red", "unknown key `colour`"),
        ("password=pw sslmod=require", "did you mean `sslmode`"),
        ("DATABASE_URL=postgres://db", "`DATABASE_URL`"),
        ("sslmode=on", "verify-full"),
        ("host=db sslmode=verify-ca", "`sslrootcert`"),
        ("sslmode=require sslrootcert=system", "use sslmode=verify-full"),
        ("host=db sslnegotiation=direct", "sslmode=require"),
        ("replication=database", "`replication`"),
        ("require_auth=md5", "`require_auth` is not supported"),
        ("ssl_max_protocol_version=TLSv1.1", "allow TLSv1.2"),
        ("gssencmode=require", "`gssencmode`"),
        ("service=app", "PGSERVICEFILE"),
        ("host=a,b port=1,2,3", "one for each host"),
        ("host=a,b hostaddr=::1", "one address for each host"),
        ("postgres://db:65536", "1 to 65535"),
        ("postgres://::1/app", "brackets"),
        ("postgres://u:50%@db", "%25"),
        ("postgres://u:a%00@db", "NUL"),
        ("keepalives_idle=40000", "0 to 32767"),
        ("dbname='app", "closing quote"),
    ] {
        let error = parse_with(text, &[]).expect_err(text).to_string();
        assert!(error.contains(words), "{text}: {error}");
    }
}
