//! The servers that a connection string lists.

use std::net::{IpAddr, Ipv6Addr};
use std::path::Path;
use std::{fmt, io};

use super::{InvalidTarget, Settings};

const DEFAULT_PORT: u16 = 5432;

pub(super) struct Endpoint {
    /// A name, an IP address or a socket's directory. `verify-full` checks the certificate for it.
    pub(super) host: String,
    /// Where to connect instead of looking the host up.
    address: Option<IpAddr>,
    pub(super) port: u16,
}

impl Endpoint {
    pub(super) fn list(settings: &Settings) -> Result<Vec<Self>, InvalidTarget> {
        let list = |key| -> Vec<&str> {
            let items = settings.get(key).into_iter();
            items.flat_map(|text| text.split(',')).map(str::trim).collect()
        };
        let (hosts, addresses, mut ports) = (list("host"), list("hostaddr"), list("port"));
        if !hosts.is_empty() && !addresses.is_empty() && hosts.len() != addresses.len() {
            return Err(settings.invalid("hostaddr", "must list one address for each host"));
        }
        let count = hosts.len().max(addresses.len()).max(1);
        if let [port] = ports[..] {
            ports = vec![port; count];
        } else if !ports.is_empty() && ports.len() != count {
            return Err(settings.invalid("port", "must list one port, or one for each host"));
        }
        (0..count)
            .map(|index| {
                let [host, address, port] =
                    [&hosts, &addresses, &ports].map(|list| list.get(index).copied().filter(|item| !item.is_empty()));
                Self::new(settings, host, address, port)
            })
            .collect()
    }

    fn new(
        settings: &Settings,
        host: Option<&str>,
        address: Option<&str>,
        port: Option<&str>,
    ) -> Result<Self, InvalidTarget> {
        let host = host.or(address).unwrap_or_else(|| default_host());
        let address: Option<IpAddr> = address
            .map(str::parse)
            .transpose()
            .map_err(|_| settings.invalid("hostaddr", "must be an IP address; put names in `host`"))?;
        if !(is_directory(host) || is_name_or_address(host) || address.is_some() && is_label(host)) {
            return Err(
                settings.invalid("host", "must be a name, an IP address or the absolute path of a socket's directory")
            );
        }
        let port = port
            .map_or(Some(DEFAULT_PORT), |port| port.parse().ok())
            .filter(|&port| port != 0)
            .ok_or_else(|| settings.invalid("port", "must be a number from 1 to 65535"))?;
        Ok(Self { host: host.to_owned(), address, port })
    }

    pub(super) fn is_socket(&self) -> bool {
        self.address.is_none() && is_directory(&self.host)
    }

    pub(super) fn host_in_password_file(&self) -> &str {
        if self.host == default_host() { "localhost" } else { &self.host }
    }

    /// The addresses to try in turn. A Unix socket is tried once, with none.
    pub(super) async fn resolve(&self) -> io::Result<Vec<Option<IpAddr>>> {
        if self.address.is_some() || self.is_socket() {
            return Ok(vec![self.address]);
        }
        let found = tokio::net::lookup_host((self.host.as_str(), self.port)).await?;
        Ok(found.map(|address| Some(address.ip())).collect())
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port, .. } = self;
        if host.parse::<Ipv6Addr>().is_ok() { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

fn is_directory(host: &str) -> bool {
    cfg!(unix) && host.starts_with('/')
}

fn is_name_or_address(host: &str) -> bool {
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    host.bytes().all(in_name) || host.parse::<Ipv6Addr>().is_ok()
}

/// Beside an address, the host only says what the certificate must name, as Cloud SQL's `project:instance` does.
/// One with an `@` may be a piece of a URL, with its password.
fn is_label(host: &str) -> bool {
    !host.contains(|character: char| character == '@' || character.is_control())
}

/// libpq's default is fixed when it is built: Linux distributions choose the first directory.
fn default_host() -> &'static str {
    const PACKAGED: &str = "/var/run/postgresql";
    if !cfg!(unix) {
        "localhost"
    } else if Path::new(PACKAGED).is_dir() {
        PACKAGED
    } else {
        "/tmp"
    }
}
