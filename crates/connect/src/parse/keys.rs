//! Every key that a connection string may have.

use super::{InvalidTarget, Settings};

/// Keys with the environment variable that libpq reads in their absence.
pub(super) const VARIABLES: &[(&str, &str)] = &[
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("gssencmode", "PGGSSENCMODE"),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("max_protocol_version", "PGMAXPROTOCOLVERSION"),
    ("min_protocol_version", "PGMINPROTOCOLVERSION"),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("requiressl", "PGREQUIRESSL"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslsni", "PGSSLSNI"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("user", "PGUSER"),
];

const WITHOUT_VARIABLE: &[&str] = &[
    "fallback_application_name",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_retries",
    "replication",
    "service",
    "ssl",
    "sslaccept",
    "tcp_user_timeout",
];

/// Hints to another driver or its pool. None bears on security or on which database is reached.
const IGNORED: &[&str] = &[
    "charset",
    "client_encoding",
    "connection_limit",
    "default_query_exec_mode",
    "encoding",
    "max_connection_lifetime",
    "max_idle_connection_lifetime",
    "pgbouncer",
    "pool",
    "pool_max_conns",
    "pool_min_conns",
    "pool_timeout",
    "prepareThreshold",
    "prepared_statements",
    "schema",
    "serverVersion",
    "socket_timeout",
    "sslcompression",
    "statement-cache-capacity",
    "statement_cache_size",
    "supa",
    "uselibpqcompat",
    "workaround",
];

/// libpq's keys for what never happens here: a login by Kerberos or OAuth, the decryption of a key, or a log of
/// TLS secrets. A server or a file that needs one of the first three gives an error of its own.
const UNUSED: &[&str] = &[
    "gssdelegation",
    "gsslib",
    "krbsrvname",
    "oauth_client_id",
    "oauth_client_secret",
    "oauth_issuer",
    "oauth_scope",
    "sslkeylogfile",
    "sslpassword",
];

/// To ignore one of these would drop a check or a credential that someone asked for.
const UNSUPPORTED: &[(&str, &str)] = &[
    ("require_auth", "use channel_binding=require to insist on SCRAM"),
    ("requirepeer", "restrict who may write to the socket's directory"),
    ("scram_client_key", "give the password"),
    ("scram_server_key", "give the password"),
    ("sslidentity", "give PEM files as sslcert and sslkey"),
];

fn all() -> impl Iterator<Item = &'static str> {
    let described = VARIABLES.iter().chain(UNSUPPORTED).map(|(key, _)| key);
    described.chain(WITHOUT_VARIABLE).chain(IGNORED).chain(UNUSED).copied()
}

pub(super) fn is_secret(key: &str) -> bool {
    ["password", "_secret", "_key"].iter().any(|ending| key.ends_with(ending))
}

pub(super) fn find(name: &str) -> Option<&'static str> {
    all().find(|key| *key == name)
}

/// Names the key, unless it may be a piece of a password that was not quoted or escaped.
pub(super) fn unknown(name: &str, follows_password: bool) -> InvalidTarget {
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    let lower_case = name.to_ascii_lowercase();
    let similar = all()
        .map(|key| (strsim::osa_distance(key, &lower_case), key))
        .filter(|(distance, key)| *distance <= key.len().min(8) / 4)
        .min();
    InvalidTarget::new(match similar {
        Some((_, key)) if is_word => format!("unknown key `{name}`; did you mean `{key}`?"),
        _ if follows_password => "the key after the password is unknown; remove it, or if it is \
                                  part of the password, quote or percent-encode the password"
            .to_owned(),
        _ if is_word => format!("unknown key `{name}`; remove it, or if it is a server setting, pass it in `options`"),
        _ => "a key has characters that no key has; give a postgres:// URL or key=value pairs".to_owned(),
    })
}

pub(super) fn refuse_unsupported(settings: &Settings) -> Result<(), InvalidTarget> {
    for (key, instead) in UNSUPPORTED {
        if settings.get(key).is_some() {
            let problem = format!("is not supported; remove it and {instead}");
            return Err(settings.invalid(key, &problem));
        }
    }
    // These may only ask for what is done anyway.
    for (key, values) in [
        ("gssencmode", &["disable", "prefer"][..]),
        ("max_protocol_version", &["3.0", "3.2", "latest"]),
        ("min_protocol_version", &["3.0"]),
        ("replication", &["0", "false", "no", "off"]),
    ] {
        settings.choice(key, &values.iter().map(|&value| (value, ())).collect::<Vec<_>>())?;
    }
    Ok(())
}
