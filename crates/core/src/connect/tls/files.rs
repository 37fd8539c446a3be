//! Reads certificates and keys.

use std::path::Path;

use rustls::RootCertStore;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::verify::{Roots, public_key};
use crate::connect::InvalidTarget;

const NO_CERTIFICATE: &str = "holds no usable certificate; give a PEM file";
const NO_KEY: &str = "holds no usable key; give an unencrypted RSA, P-256, P-384 or Ed25519 key \
                      in a PEM file";

pub(super) fn roots(path: &Path) -> Result<Roots, InvalidTarget> {
    let named = certificates("sslrootcert", path)?;
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(named.iter().cloned());
    if store.is_empty() {
        return Err(unusable("sslrootcert", path, NO_CERTIFICATE));
    }
    Ok(Roots { store, named })
}

pub(super) fn system_roots() -> Result<Roots, InvalidTarget> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if store.is_empty() {
        return Err(InvalidTarget::new(
            "the system has no root certificates to verify the server with; install them (the \
             ca-certificates package), or name a file in `sslrootcert`",
        ));
    }
    let named = Vec::new();
    Ok(Roots { store, named })
}

pub(super) fn identity(
    certificate_path: &Path,
    key_path: &Path,
    provider: &CryptoProvider,
) -> Result<CertifiedKey, InvalidTarget> {
    let chain = certificates("sslcert", certificate_path)?;
    let key = PrivateKeyDer::from_pem_file(key_path).map_err(|error| unreadable("sslkey", key_path, error, NO_KEY))?;
    let key = provider.key_provider.load_private_key(key);
    let key = key.map_err(|_| unusable("sslkey", key_path, NO_KEY))?;

    // rustls makes this check too, but refuses a version 1 certificate on the way.
    let certified = chain.first().and_then(|leaf| public_key(leaf).ok());
    let certified = certified.ok_or_else(|| unusable("sslcert", certificate_path, NO_CERTIFICATE))?;
    if key.public_key().is_some_and(|own| own != certified) {
        let problem = "is not the key of the first certificate in `sslcert`; give a matching pair";
        return Err(unusable("sslkey", key_path, problem));
    }
    Ok(CertifiedKey::new(chain, key))
}

fn certificates(key: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, InvalidTarget> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|error| unreadable(key, path, error, NO_CERTIFICATE))
}

/// A PEM error can quote the file, which may be a private key, so only an I/O error is shown.
fn unreadable(key: &str, path: &Path, error: pem::Error, malformed: &str) -> InvalidTarget {
    match error {
        pem::Error::Io(error) => {
            let problem = format!("cannot be read: {error}; check the path and its permissions");
            unusable(key, path, &problem)
        }
        _ => unusable(key, path, malformed),
    }
}

fn unusable(key: &str, path: &Path, problem: &str) -> InvalidTarget {
    InvalidTarget::new(format!("the `{key}` file {} {problem}", path.display()))
}
