//! An encrypted connection, to which SCRAM can bind a login.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use ring::digest::{self, SHA256, SHA384, SHA512};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::Socket;
use tokio_postgres::tls::{ChannelBinding, TlsStream};
use x509_cert::der::oid::db::rfc5912 as oid;
use x509_cert::der::{AnyRef, Decode};
use x509_cert::spki::AlgorithmIdentifierRef;

type Encrypted = tokio_rustls::client::TlsStream<Socket>;

pub(crate) struct Stream(Box<Encrypted>);

impl Stream {
    pub(super) fn new(encrypted: Encrypted) -> Self {
        Self(Box::new(encrypted))
    }
}

impl TlsStream for Stream {
    fn channel_binding(&self) -> ChannelBinding {
        let leaf = self.0.get_ref().1.peer_certificates().and_then(<[_]>::first);
        let hash = leaf.and_then(|leaf| Some(digest::digest(binding_digest(leaf)?, leaf)));
        hash.map_or_else(ChannelBinding::none, |hash| ChannelBinding::tls_server_end_point(hash.as_ref().to_vec()))
    }
}

/// The digest of the certificate's own signature, or SHA-256 in place of a broken one (RFC 5929). Ed25519 has none.
fn binding_digest(certificate: &[u8]) -> Option<&'static digest::Algorithm> {
    let [_, algorithm, _] = <[AnyRef<'_>; 3]>::from_der(certificate).ok()?;
    let mut algorithm: AlgorithmIdentifierRef<'_> = algorithm.decode_as().ok()?;
    if algorithm.oid == oid::ID_RSASSA_PSS {
        let parameters: Vec<AnyRef<'_>> = algorithm.parameters?.decode_as().ok()?;
        algorithm = AlgorithmIdentifierRef::from_der(parameters.first()?.value()).ok()?;
    }
    match algorithm.oid {
        oid::MD_5_WITH_RSA_ENCRYPTION | oid::SHA_1_WITH_RSA_ENCRYPTION => Some(&SHA256),
        oid::ID_SHA_256 | oid::SHA_256_WITH_RSA_ENCRYPTION | oid::ECDSA_WITH_SHA_256 => Some(&SHA256),
        oid::ID_SHA_384 | oid::SHA_384_WITH_RSA_ENCRYPTION | oid::ECDSA_WITH_SHA_384 => Some(&SHA384),
        oid::ID_SHA_512 | oid::SHA_512_WITH_RSA_ENCRYPTION | oid::ECDSA_WITH_SHA_512 => Some(&SHA512),
        _ => None,
    }
}

impl AsyncRead for Stream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, into)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
