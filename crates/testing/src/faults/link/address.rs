use std::net::{SocketAddr, ToSocketAddrs};

use crate::error::{Error, Result};

/// A connection URL, cut around its host and port.
pub(super) struct ServerUrl<'a> {
    before: &'a str,
    address: &'a str,
    after: &'a str,
}

impl<'a> ServerUrl<'a> {
    pub(super) fn parse(url: &'a str) -> Result<Self> {
        Self::cut(url).filter(Self::has_one_tcp_host).ok_or_else(|| {
            Error::new(
                "a link needs a URL with one TCP host. Write it as \
                 postgres://user@host:port/database, with no host or port after the `?`.",
            )
        })
    }

    fn cut(url: &'a str) -> Option<Self> {
        let authority = url.find("://")? + "://".len();
        let end = url[authority..].find(['/', '?']).map_or(url.len(), |at| authority + at);
        let start = url[..end].rfind('@').map_or(authority, |at| at + 1);
        Some(Self { before: &url[..start], address: url.get(start..end)?, after: &url[end..] })
    }

    fn has_one_tcp_host(&self) -> bool {
        // These parameters would lead a client around the relay.
        let is_address = |part: &str| matches!(part.split_once('='), Some(("host" | "hostaddr" | "port", _)));
        !self.address.is_empty() && !self.address.contains([',', '%']) && !self.after.split(['?', '&']).any(is_address)
    }

    pub(super) fn resolve(&self) -> Result<Vec<SocketAddr>> {
        let has_port = self.address.contains(':') && !self.address.ends_with(']');
        let address = format!("{}{}", self.address, if has_port { "" } else { ":5432" });
        // The address stays out of the message: in a badly escaped URL it is part of the password.
        address
            .to_socket_addrs()
            .map(Iterator::collect)
            .map_err(|error| Error::new(format!("a link could not resolve its server: {error}. Check the URL.")))
    }

    pub(super) fn with_address(&self, address: SocketAddr) -> String {
        format!("{}{address}{}", self.before, self.after)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_address_changes() {
        let url = ServerUrl::parse("postgresql://me:p%40ss@[::1]/db?application_name=a@b").unwrap();
        assert_eq!(url.resolve().unwrap(), ["[::1]:5432".parse().unwrap()]);
        assert_eq!(
            url.with_address("127.0.0.1:7".parse().unwrap()),
            "postgresql://me:p%40ss@127.0.0.1:7/db?application_name=a@b"
        );
    }

    #[test]
    fn urls_that_one_relay_cannot_serve_are_refused() {
        for url in
            ["host=a user=b", "postgres:///db", "postgres://a,b/db", "postgres://%2Ftmp/db", "postgres://a/db?port=1"]
        {
            assert!(ServerUrl::parse(url).is_err(), "{url}");
        }
    }
}
