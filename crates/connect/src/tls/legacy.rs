//! Certificates that libpq accepts and the web's rules do not.
//!
//! The usual `openssl` recipes make them: a self-signed certificate that serves as its own root,
//! an X.509 version 1 certificate, and a host that is named only in the common name.

use std::net::IpAddr;

use rustls::CertificateError;
use rustls::pki_types::{CertificateDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime};
use webpki::RawPublicKeyEntity;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, NameConstraints, SubjectAltName};
use x509_cert::{Certificate, TbsCertificate, Version};

use super::provider::ALGORITHMS;

type Algorithms<'a> = &'a [&'a dyn SignatureVerificationAlgorithm];

/// Whether the certificate has no chance under the web's rules, whoever signed it.
pub(super) fn needs_vouching(leaf: &[u8]) -> bool {
    fields(leaf).is_some_and(|leaf| leaf.version == Version::V1 || is_authority(&leaf))
}

/// Whether `leaf` is one of the `roots` itself, or has version 1 and was signed by one of them.
pub(super) fn is_vouched_for(leaf: &CertificateDer<'_>, roots: &[CertificateDer<'_>]) -> bool {
    let may_sign = |root: &[u8]| {
        fields(root).is_some_and(|root| root.version == Version::V1 || is_authority(&root)) && is_unconstrained(root)
    };
    roots.contains(leaf)
        || fields(leaf).is_some_and(|leaf| leaf.version == Version::V1 && leaf.extensions.is_none())
            && roots.iter().any(|root| may_sign(root) && has_issued(root, leaf))
}

/// Whether the certificate names this issuer, and has its signature.
pub(super) fn has_issued(issuer: &[u8], certificate: &[u8]) -> bool {
    let check = || {
        let Certificate { tbs_certificate: body, signature, .. } = Certificate::from_der(certificate).ok()?;
        Some(
            fields(issuer)?.subject == body.issuer
                && has_signed(&public_key(issuer)?, &body.to_der().ok()?, signature.as_bytes()?, ALGORITHMS.all),
        )
    };
    check() == Some(true)
}

pub(super) fn check_dates(leaf: &[u8], now: UnixTime) -> Result<(), CertificateError> {
    let validity = fields(leaf).ok_or(CertificateError::BadEncoding)?.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet)
    } else if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired)
    } else {
        Ok(())
    }
}

/// Whether the common name is the host, in a certificate with no alternative name of its type.
pub(super) fn names_host(
    leaf: &[u8],
    intermediates: &[CertificateDer<'_>],
    roots: &[CertificateDer<'_>],
    host: &str,
) -> bool {
    let is_address = host.parse::<IpAddr>().is_ok();
    let Some(leaf) = fields(leaf) else {
        return false;
    };
    let has_alternative = match leaf.get::<SubjectAltName>() {
        Ok(None) => false,
        Ok(Some((_, names))) => names.0.iter().any(|name| match name {
            GeneralName::DnsName(_) => !is_address,
            GeneralName::IpAddress(_) => is_address,
            _ => false,
        }),
        Err(_) => true,
    };
    let is_host = |name: &str| match (name.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) => !is_address && domain.eq_ignore_ascii_case(rest),
        _ => name.eq_ignore_ascii_case(host),
    };
    let mut attributes = leaf.subject.0.iter().flat_map(|name| name.0.iter());
    let common_name = attributes.find(|attribute| attribute.oid == COMMON_NAME);
    let common_name = common_name.and_then(|name| std::str::from_utf8(name.value.value()).ok());

    // Name constraints were checked against alternative names only, so they rule this out.
    !has_alternative
        && !roots.is_empty()
        && common_name.is_some_and(is_host)
        && roots.iter().all(|root| is_unconstrained(root))
        && intermediates.iter().all(|issuer| is_unconstrained(issuer))
}

pub(super) fn public_key(certificate: &[u8]) -> Option<SubjectPublicKeyInfoDer<'static>> {
    let key = fields(certificate)?.subject_public_key_info;
    key.to_der().ok().map(Into::into)
}

pub(super) fn has_signed(
    key: &SubjectPublicKeyInfoDer<'_>,
    message: &[u8],
    signature: &[u8],
    algorithms: Algorithms<'_>,
) -> bool {
    RawPublicKeyEntity::try_from(key).is_ok_and(|key| {
        let mut algorithms = algorithms.iter();
        algorithms.any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
    })
}

pub(super) fn fields(certificate: &[u8]) -> Option<TbsCertificate> {
    Some(Certificate::from_der(certificate).ok()?.tbs_certificate)
}

fn is_authority(certificate: &TbsCertificate) -> bool {
    matches!(certificate.get::<BasicConstraints>(), Ok(Some((_, constraints))) if constraints.ca)
}

fn is_unconstrained(certificate: &[u8]) -> bool {
    fields(certificate).is_some_and(|fields| matches!(fields.get::<NameConstraints>(), Ok(None)))
}
