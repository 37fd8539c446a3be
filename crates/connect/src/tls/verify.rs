//! Checks the server's certificate as far as `sslmode` asks.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::verify_tls13_signature_with_raw_key;
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme};
use webpki::{EndEntityCert, KeyUsage};

use super::legacy;
use super::provider::ALGORITHMS;
use super::revocation::{self, RevocationList};

#[derive(Debug)]
pub(super) struct Verifier {
    /// Without roots any certificate will do. The server must still prove that it holds the key,
    /// which is what channel binding rests on.
    pub(super) roots: Option<Arc<Roots>>,
    /// The name that the certificate must have, if any.
    pub(super) host: Option<String>,
}

#[derive(Debug)]
pub(super) struct Roots {
    pub(super) store: RootCertStore,
    /// The certificates in the user's own file. Only these may vouch for a legacy certificate.
    pub(super) named: Vec<CertificateDer<'static>>,
    /// None if revocation is not checked. With no lists in it, no certificate passes.
    pub(super) revocation_lists: Option<Vec<RevocationList>>,
}

/// The common failures, for which rustls has only the name of a variant to show.
#[derive(Debug, thiserror::Error)]
pub(super) enum Untrusted {
    #[error("the server's certificate is not from a trusted authority (name its root certificate in `sslrootcert`)")]
    Issuer,
    #[error("the server's certificate is not for the host {0} (use a name that it has, or sslmode=verify-ca)")]
    Name(String),
    #[error("the certificate {0:?} is revoked (the server needs a new one)")]
    Revoked(String),
    #[error("there is no current revocation list from {0:?} (put one in `sslcrl`, `sslcrldir` or root.crl)")]
    NoCurrentList(String),
}

impl From<Untrusted> for Error {
    fn from(untrusted: Untrusted) -> Self {
        Self::Other(OtherError(Arc::new(untrusted)))
    }
}

fn explain(error: Error) -> Error {
    match error {
        // A root with the issuer's name but another key gives a bad signature.
        Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature) => {
            Untrusted::Issuer.into()
        }
        other => other,
    }
}

impl Roots {
    fn check_chain(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Error> {
        if legacy::is_vouched_for(leaf, &self.named) {
            legacy::check_dates(leaf, now)?;
            let Some(lists) = &self.revocation_lists else { return Ok(()) };
            return Ok(revocation::check(vec![leaf], &self.named, lists, now)?);
        }
        if legacy::needs_vouching(leaf) {
            return Err(Untrusted::Issuer.into());
        }
        let parsed = ParsedCertificate::try_from(leaf)?;
        verify_server_cert_signed_by_trust_anchor(&parsed, &self.store, intermediates, now, ALGORITHMS.all)?;
        let Some(lists) = &self.revocation_lists else { return Ok(()) };

        // The server may send certificates that are not on the path, and only webpki tells which are.
        let parsed = EndEntityCert::try_from(leaf).map_err(|_| Untrusted::Issuer)?;
        let usage = KeyUsage::server_auth();
        let path = parsed.verify_for_usage(ALGORITHMS.all, &self.store.roots, intermediates, now, usage, None, None);
        let path = path.map_err(|_| Untrusted::Issuer)?;
        let issuers: Vec<_> = path.intermediate_certificates().map(|issuer| issuer.der()).collect();
        let chain = [&leaf[..]].into_iter().chain(issuers.iter().map(|issuer| &issuer[..])).collect();
        Ok(revocation::check(chain, &self.named, lists, now)?)
    }
}

fn has_alternative_name(leaf: &CertificateDer<'_>, host: &str) -> bool {
    let (Ok(leaf), Ok(host)) = (ParsedCertificate::try_from(leaf), ServerName::try_from(host)) else { return false };
    verify_server_name(&leaf, &host).is_ok()
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _name_for_sni: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            roots.check_chain(leaf, intermediates, now).map_err(explain)?;
            if let Some(host) = &self.host
                && !has_alternative_name(leaf, host)
                && !legacy::names_host(leaf, intermediates, &roots.named, host)
            {
                return Err(Untrusted::Name(host.clone()).into());
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if ParsedCertificate::try_from(leaf).is_ok() {
            return rustls::crypto::verify_tls12_signature(message, leaf, signed, &ALGORITHMS);
        }
        let key = public_key(leaf)?;
        let mut schemes = ALGORITHMS.mapping.iter();
        schemes
            .find(|(scheme, _)| *scheme == signed.scheme)
            .filter(|(_, algorithms)| legacy::has_signed(&key, message, signed.signature(), algorithms))
            .map(|_| HandshakeSignatureValid::assertion())
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature_with_raw_key(message, &public_key(leaf)?, signed, &ALGORITHMS)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        ALGORITHMS.supported_schemes()
    }
}

pub(super) fn public_key(certificate: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    ParsedCertificate::try_from(certificate)
        .map(|parsed| parsed.subject_public_key_info())
        .or_else(|error| legacy::public_key(certificate).ok_or(error))
}
