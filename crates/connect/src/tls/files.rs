//! Reads certificates, revocation lists and keys.

use std::fs;
use std::path::{Path, PathBuf};

use rustls::RootCertStore;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::provider::PROVIDER;
use super::revocation::RevocationList;
use super::verify::{Roots, public_key};
use crate::{InvalidTarget, Settings};

const NO_CERTIFICATE: &str = "holds no usable certificate; give a PEM file";
const NO_LIST: &str = "holds no usable revocation list; give a PEM file";
const NO_KEY: &str = "holds no usable key; give an RSA, P-256, P-384, P-521 or Ed25519 key, and \
                      if it is encrypted, decrypt it with `openssl pkey`";

/// The user's own roots, and where their revocation lists may be.
pub(super) struct RootFiles {
    roots: PathBuf,
    list_file: Option<PathBuf>,
    list_directory: Option<PathBuf>,
}

impl RootFiles {
    pub(super) fn new(roots: PathBuf, settings: &Settings) -> Self {
        let list_directory = settings.get("sslcrldir").map(PathBuf::from);
        let list_file = match settings.get("sslcrl").map(PathBuf::from) {
            None if list_directory.is_none() => settings.tls_file("sslcrl", "root.crl"),
            Some(path) if !path.exists() => {
                tracing::warn!(?path, "the `sslcrl` file does not exist, so it revokes nothing until it does");
                Some(path)
            }
            named => named,
        };
        Self { roots, list_file, list_directory }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        [self.roots.clone()].into_iter().chain(self.list_paths().into_iter().map(|(_, path)| path))
    }

    pub(super) fn read(&self) -> Result<Roots, InvalidTarget> {
        let named = certificates("sslrootcert", &self.roots)?;
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(named.iter().cloned());
        if store.is_empty() {
            return Err(unusable("sslrootcert", &self.roots, NO_CERTIFICATE));
        }
        Ok(Roots { store, named, revocation_lists: self.read_lists()? })
    }

    /// As in libpq, a missing file asks for no check, and a directory always asks for one.
    fn read_lists(&self) -> Result<Option<Vec<RevocationList>>, InvalidTarget> {
        let paths = self.list_paths();
        if paths.is_empty() && self.list_directory.is_none() {
            return Ok(None);
        }
        let mut lists = revocation_lists("sslrootcert", &self.roots)?;
        for (key, path) in paths {
            let found = revocation_lists(key, &path)?;
            if found.is_empty() {
                return Err(unusable(key, &path, NO_LIST));
            }
            lists.extend(found);
        }
        Ok(Some(lists))
    }

    /// The files of lists that exist now, each with its key. `openssl rehash` names those of a directory `HASH.r0`.
    fn list_paths(&self) -> Vec<(&'static str, PathBuf)> {
        let is_list = |path: &PathBuf| {
            let number = path.extension().and_then(|ending| ending.to_str()?.strip_prefix('r'));
            number.is_some_and(|number| number.parse::<u32>().is_ok())
        };
        let entries = self.list_directory.iter().flat_map(fs::read_dir).flatten().flatten();
        let in_directory = entries.map(|entry| entry.path()).filter(is_list).map(|path| ("sslcrldir", path));
        let file = self.list_file.clone().map(|path| ("sslcrl", path));
        file.into_iter().chain(in_directory).filter(|(_, path)| path.exists()).collect()
    }
}

fn revocation_lists(key: &str, path: &Path) -> Result<Vec<RevocationList>, InvalidTarget> {
    let lists: Vec<CertificateRevocationListDer<'_>> = sections(key, path, NO_LIST)?;
    lists.iter().map(|list| RevocationList::parse(list).map_err(|_| unusable(key, path, NO_LIST))).collect()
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
    Ok(Roots { store, named: Vec::new(), revocation_lists: None })
}

pub(super) fn identity(certificate_path: &Path, key_path: Option<&Path>) -> Result<CertifiedKey, InvalidTarget> {
    let chain = certificates("sslcert", certificate_path)?;
    let key_path = key_path.filter(|path| path.exists()).ok_or_else(|| {
        let problem = "is the client's certificate and needs `sslkey`, which names no file; if it \
                       is the server's root certificate, name it in `sslrootcert` instead";
        unusable("sslcert", certificate_path, problem)
    })?;
    let key = private_key(key_path).map_err(|error| unreadable("sslkey", key_path, error, NO_KEY))?;
    let key = PROVIDER.key_provider.load_private_key(key);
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

/// libpq takes a key in PEM or in DER.
fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, pem::Error> {
    let bytes = fs::read(path).map_err(pem::Error::Io)?;
    PrivateKeyDer::from_pem_slice(&bytes).or_else(|error| PrivateKeyDer::try_from(bytes).map_err(|_| error))
}

fn certificates(key: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, InvalidTarget> {
    sections(key, path, NO_CERTIFICATE)
}

fn sections<T: PemObject>(key: &str, path: &Path, malformed: &str) -> Result<Vec<T>, InvalidTarget> {
    T::pem_file_iter(path).and_then(Iterator::collect).map_err(|error| unreadable(key, path, error, malformed))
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
