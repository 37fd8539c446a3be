//! Checks the server's certificate as far as `sslmode` asks.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme};

use super::legacy;

#[derive(Debug)]
pub(super) struct Verifier {
    /// Without roots any certificate will do. The server must still prove that it holds the key,
    /// which is what channel binding rests on.
    pub(super) roots: Option<Roots>,
    pub(super) checks_name: bool,
    pub(super) algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
pub(super) struct Roots {
    pub(super) store: RootCertStore,
    /// The certificates in the user's own file. Only these may vouch for a legacy certificate.
    pub(super) named: Vec<CertificateDer<'static>>,
}

/// The two common failures, for which rustls has only the name of a variant to show.
#[derive(Debug, thiserror::Error)]
enum Untrusted {
    #[error("the server's certificate is not from a trusted authority (name its root certificate in `sslrootcert`)")]
    Issuer,
    #[error("the server's certificate is not for the host {0} (use a name that it has, or sslmode=verify-ca)")]
    Name(String),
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

impl Verifier {
    fn check_issuer(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        roots: &Roots,
        now: UnixTime,
    ) -> Result<(), Error> {
        let algorithms = self.algorithms.all;
        if legacy::is_vouched_for(leaf, &roots.named, algorithms) {
            return Ok(legacy::check_dates(leaf, now)?);
        }
        if legacy::needs_vouching(leaf) {
            return Err(Untrusted::Issuer.into());
        }
        let leaf = ParsedCertificate::try_from(leaf)?;
        verify_server_cert_signed_by_trust_anchor(&leaf, &roots.store, intermediates, now, algorithms)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            self.check_issuer(leaf, intermediates, roots, now).map_err(explain)?;
            if self.checks_name && !legacy::names_host(leaf, intermediates, &roots.named, host) {
                ParsedCertificate::try_from(leaf)
                    .and_then(|leaf| verify_server_name(&leaf, host))
                    .map_err(|_| Untrusted::Name(host.to_str().into_owned()))?;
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
            return rustls::crypto::verify_tls12_signature(message, leaf, signed, &self.algorithms);
        }
        let key = public_key(leaf)?;
        let mut schemes = self.algorithms.mapping.iter();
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
        verify_tls13_signature_with_raw_key(message, &public_key(leaf)?, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

pub(super) fn public_key(certificate: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    ParsedCertificate::try_from(certificate)
        .map(|parsed| parsed.subject_public_key_info())
        .or_else(|error| legacy::public_key(certificate).ok_or(error))
}
