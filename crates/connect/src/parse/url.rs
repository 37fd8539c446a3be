//! The `user:password@host:port,host:port/database?key=value` form.
//!
//! A general URL parser does not fit: libpq allows several hosts, an empty host after a user, and
//! a socket directory as the host, and it gives `+` and `#` no meaning.

use percent_encoding::percent_decode_str;

use super::{InvalidTarget, Pairs, keys};

const ESCAPING: &str = "in a user name, password or database name, write / as %2F, ? as %3F, \
                        @ as %40, & as %26 and % as %25";

/// Splits what follows the scheme.
pub(super) fn split(text: &str) -> Result<Pairs, InvalidTarget> {
    let (authority, rest) = text.split_at(authority_length(text));
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (credentials, servers) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (hosts, ports) = split_servers(servers)?;
    if path.contains('@') {
        return Err(stray_at_sign());
    }

    let mut pairs = Pairs::new();
    for (key, value) in [
        ("password", password),
        ("user", user),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", path.strip_prefix('/').unwrap_or(path)),
    ] {
        if !value.is_empty() {
            pairs.push((key.to_owned(), decode(value)?));
        }
    }
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (key, value) =
            parameter.split_once('=').ok_or_else(|| malformed("has a parameter that is not key=value"))?;
        let key = decode(key)?;
        if query.contains('@') && keys::find(&key).is_none() {
            return Err(stray_at_sign());
        }
        pairs.push((key, decode(value)?));
    }
    Ok(pairs)
}

/// As in libpq, a `?` in the password need not be escaped, unless it looks like a query's start.
fn authority_length(text: &str) -> usize {
    let before_path = text.split('/').next().unwrap_or(text);
    let credentials = before_path.split_once('@').map_or("", |(before, _)| before);
    let skipped = match credentials.split_once('?') {
        Some((before, after)) if before.contains(':') && !after.contains('=') => credentials.len(),
        _ => 0,
    };
    before_path.match_indices('?').map(|(index, _)| index).find(|&index| index >= skipped).unwrap_or(before_path.len())
}

/// Turns `a:1,[::1]:2` into the lists `a,::1` and `1,2`.
fn split_servers(servers: &str) -> Result<(String, String), InvalidTarget> {
    let (mut hosts, mut ports) = (Vec::new(), Vec::new());
    for server in servers.split(',') {
        let (host, port) = match server.strip_prefix('[') {
            Some(bracketed) => bracketed
                .split_once("]:")
                .or_else(|| Some((bracketed.strip_suffix(']')?, "")))
                .ok_or_else(|| malformed("has an IPv6 address that is not like [::1]:5432"))?,
            None => server.split_once(':').unwrap_or((server, "")),
        };
        if !port.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(malformed("has a port that is not a number, or an IPv6 address without brackets"));
        }
        hosts.push(host);
        ports.push(port);
    }
    Ok((hosts.join(","), ports.join(",")))
}

fn decode(text: &str) -> Result<String, InvalidTarget> {
    let starts_with_hex = |after: &str| after.bytes().take_while(u8::is_ascii_hexdigit).count() > 1;
    match percent_decode_str(text).decode_utf8() {
        Ok(decoded) if text.split('%').skip(1).all(starts_with_hex) => Ok(decoded.into_owned()),
        _ => Err(malformed("has a % that does not start a UTF-8 escape")),
    }
}

/// Most likely the password had a `/` or `?`, and its remainder was taken for something else.
fn stray_at_sign() -> InvalidTarget {
    malformed("has an @ after its host")
}

fn malformed(problem: &str) -> InvalidTarget {
    InvalidTarget::new(format!("the URL {problem}; {ESCAPING}"))
}
