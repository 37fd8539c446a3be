//! Revocation lists, by libpq's rule: once there are any, each certificate of the chain needs one from its issuer.
//!
//! webpki's own check does not fit. It refuses the version 1 lists that `openssl ca` writes by default, and knows
//! nothing of legacy certificates, nor of the authorities above the first one that is in the root file.

use std::time::Duration;

use rustls::pki_types::{CertificateDer, UnixTime};
use x509_cert::crl::RevokedCert;
use x509_cert::der::asn1::BitStringRef;
use x509_cert::der::{self, AnyRef, Decode, Encode, Reader};
use x509_cert::name::Name;
use x509_cert::time::Time;

use super::legacy;
use super::provider::ALGORITHMS;
use super::verify::Untrusted;

#[derive(Debug)]
pub(super) struct RevocationList {
    issuer: Name,
    from: Duration,
    until: Duration,
    revoked: Vec<RevokedCert>,
    signed: Vec<u8>,
    signature: Vec<u8>,
}

impl RevocationList {
    pub(super) fn parse(list: &[u8]) -> der::Result<Self> {
        let [body, _algorithm, signature] = <[AnyRef<'_>; 3]>::from_der(list)?;
        body.sequence(|fields| {
            let _version: Option<u8> = fields.decode()?;
            let _algorithm: AnyRef<'_> = fields.decode()?;
            let list = Self {
                issuer: fields.decode()?,
                from: fields.decode::<Time>()?.to_unix_duration(),
                until: fields.decode::<Option<Time>>()?.map_or(Duration::MAX, Time::to_unix_duration),
                revoked: fields.decode::<Option<_>>()?.unwrap_or_default(),
                signed: body.to_der()?,
                signature: signature.decode_as::<BitStringRef<'_>>()?.raw_bytes().to_vec(),
            };
            let _extensions = fields.read_slice(fields.remaining_len())?;
            Ok(list)
        })
    }

    fn is_signed_by(&self, issuer: &[u8]) -> bool {
        legacy::public_key(issuer)
            .is_some_and(|key| legacy::has_signed(&key, &self.signed, &self.signature, ALGORITHMS.all))
    }
}

/// Checks a verified chain, which begins with the server's certificate and goes on through the `roots`.
pub(super) fn check<'a>(
    mut chain: Vec<&'a [u8]>,
    roots: &'a [CertificateDer<'a>],
    lists: &[RevocationList],
    now: UnixTime,
) -> Result<(), Untrusted> {
    while let Some(&last) = chain.last()
        && let Some(root) = roots.iter().find(|root| !chain.contains(&&root[..]) && legacy::has_issued(root, last))
    {
        chain.push(root);
    }
    for (index, &certificate) in chain.iter().enumerate() {
        let issuer = chain.get(index + 1).copied().unwrap_or(certificate);
        // An authority in the root file is trusted without the one above it, whose list then cannot be checked.
        let is_trusted_alone = index > 0
            && index + 1 == chain.len()
            && roots.iter().any(|root| root[..] == *certificate)
            && !legacy::has_issued(certificate, certificate);
        if !is_trusted_alone {
            check_one(certificate, issuer, lists, Duration::from_secs(now.as_secs()))?;
        }
    }
    Ok(())
}

fn check_one(certificate: &[u8], issuer: &[u8], lists: &[RevocationList], now: Duration) -> Result<(), Untrusted> {
    let certificate = legacy::fields(certificate).ok_or(Untrusted::Issuer)?;
    let lists: Vec<_> = lists
        .iter()
        .filter(|list| list.issuer == certificate.issuer && (list.from..=list.until).contains(&now))
        .filter(|list| list.is_signed_by(issuer))
        .collect();
    if lists.is_empty() {
        Err(Untrusted::NoCurrentList(certificate.issuer.to_string()))
    } else if lists.iter().flat_map(|list| &list.revoked).any(|one| one.serial_number == certificate.serial_number) {
        Err(Untrusted::Revoked(certificate.subject.to_string()))
    } else {
        Ok(())
    }
}
