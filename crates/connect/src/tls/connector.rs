//! Makes the handshake for tokio-postgres, and remembers whether the server agreed to one.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::future::BoxFuture;
use rustls::client::Resumption;
use rustls::pki_types::ServerName;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres::Socket;
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};
use tokio_rustls::TlsConnector;

use super::Stream;
use super::provider::PROVIDER;
use super::verify::{Roots, Verifier};

/// What the settings say of a handshake with any host.
#[derive(Clone)]
pub(super) struct Terms {
    pub(super) roots: Option<Arc<Roots>>,
    pub(super) checks_name: bool,
    pub(super) identity: Option<Arc<CertifiedKey>>,
    pub(super) versions: Vec<&'static SupportedProtocolVersion>,
    pub(super) sends_name: bool,
}

impl Terms {
    fn config(self, host: &str) -> Result<ClientConfig, rustls::Error> {
        let verifier = Verifier { roots: self.roots, host: self.checks_name.then(|| host.to_owned()) };
        let builder = ClientConfig::builder_with_provider(Arc::clone(&PROVIDER))
            .with_protocol_versions(&self.versions)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match self.identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
            None => builder.with_no_client_auth(),
        };
        // Direct negotiation requires the protocol's name, and PostgreSQL never resumes a session.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        config.resumption = Resumption::disabled();
        config.enable_sni = self.sends_name;
        Ok(config)
    }
}

#[derive(Clone)]
pub(crate) struct Connector {
    terms: Terms,
    began: Arc<AtomicBool>,
}

pub(crate) struct Handshake {
    connector: Connector,
    host: String,
}

impl Connector {
    pub(super) fn new(terms: Terms) -> Self {
        let began = Arc::default();
        Self { terms, began }
    }

    pub(crate) fn began_handshake(&self) -> bool {
        self.began.load(Ordering::Relaxed)
    }
}

impl MakeTlsConnect<Socket> for Connector {
    type Stream = Stream;
    type TlsConnect = Handshake;
    type Error = Infallible;

    fn make_tls_connect(&mut self, host: &str) -> Result<Handshake, Infallible> {
        Ok(Handshake { connector: self.clone(), host: host.to_owned() })
    }
}

impl TlsConnect<Socket> for Handshake {
    type Stream = Stream;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Stream>>;

    fn connect(self, socket: Socket) -> Self::Future {
        let Self { connector, host } = self;
        connector.began.store(true, Ordering::Relaxed);
        Box::pin(async move {
            let config = connector.terms.config(&host).map_err(io::Error::other)?;
            // The verifier has the host, so this name only serves SNI. That cannot carry one like `project:instance`,
            // and rustls sends none for an address.
            let name = ServerName::try_from(host).unwrap_or_else(|_| Ipv4Addr::UNSPECIFIED.into());
            TlsConnector::from(Arc::new(config)).connect(name, socket).await.map(Stream::new)
        })
    }
}
