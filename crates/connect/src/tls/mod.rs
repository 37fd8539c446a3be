//! Encryption, and how far the server's certificate is trusted.

mod connector;
mod files;
mod legacy;
mod mode;
mod provider;
mod revocation;
mod stream;
mod verify;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use rustls::SupportedProtocolVersion;
use rustls::version::{TLS12, TLS13};
use tokio_postgres::config::SslNegotiation;

use self::connector::{Connector, Terms};
use self::files::RootFiles;
pub(super) use self::mode::Mode;
pub(super) use self::stream::Stream;
use super::{InvalidTarget, Settings};

pub(super) struct Tls {
    pub(super) mode: Mode,
    pub(super) negotiation: SslNegotiation,
    sources: Sources,
    /// The last terms that loaded, and when their files had been written.
    loaded: Mutex<(Terms, Vec<Option<SystemTime>>)>,
}

/// Where certificates come from.
#[derive(Default)]
struct Sources {
    trust: Trust,
    /// The client's certificate. As in libpq, none is sent while the file does not exist.
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

#[derive(Default)]
enum Trust {
    #[default]
    Anyone,
    Files(RootFiles),
    System,
}

impl Tls {
    pub(super) fn new(settings: &Settings, uses_tcp: bool) -> Result<Self, InvalidTarget> {
        let mode = Mode::read(settings)?;
        let mut terms = Terms {
            roots: None,
            checks_name: mode == Mode::VerifyFull,
            identity: None,
            versions: versions(settings)?,
            sends_name: settings.choice("sslsni", &[("0", false), ("1", true)])? != Some(false),
        };
        let negotiation = mode.negotiation(settings)?;
        let sources =
            if uses_tcp && mode != Mode::Disable { Sources::new(settings, mode)? } else { Sources::default() };
        let written = sources.written();
        sources.load_into(&mut terms)?;
        Ok(Self { mode, negotiation, sources, loaded: Mutex::new((terms, written)) })
    }

    /// Reads changed files again, because a worker outlives short-lived certificates and revocation lists.
    pub(super) fn connector(&self) -> Connector {
        let written = self.sources.written();
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if loaded.1 != written {
            loaded.1 = written;
            if let Err(error) = self.sources.load_into(&mut loaded.0) {
                tracing::warn!(%error, "keeping the certificates read earlier");
            }
        }
        Connector::new(loaded.0.clone())
    }
}

impl Sources {
    fn new(settings: &Settings, mode: Mode) -> Result<Self, InvalidTarget> {
        let may_send = settings.choice("sslcertmode", &[("allow", true), ("disable", false)])? != Some(false);
        Ok(Self {
            trust: trust(settings, mode)?,
            certificate: settings.tls_file("sslcert", "postgresql.crt").filter(|_| may_send),
            key: settings.tls_file("sslkey", "postgresql.key"),
        })
    }

    fn load_into(&self, terms: &mut Terms) -> Result<(), InvalidTarget> {
        terms.roots = match &self.trust {
            Trust::Anyone => None,
            Trust::Files(files) => Some(Arc::new(files.read()?)),
            Trust::System => Some(Arc::new(files::system_roots()?)),
        };
        let certificate = self.certificate.as_deref().filter(|path| path.exists());
        terms.identity = certificate.map(|path| files::identity(path, self.key.as_deref())).transpose()?.map(Arc::new);
        Ok(())
    }

    fn written(&self) -> Vec<Option<SystemTime>> {
        let mut paths: Vec<_> = self.certificate.iter().chain(&self.key).cloned().collect();
        if let Trust::Files(files) = &self.trust {
            paths.extend(files.paths());
        }
        paths.iter().map(|path| path.metadata().ok()?.modified().ok()).collect()
    }
}

fn trust(settings: &Settings, mode: Mode) -> Result<Trust, InvalidTarget> {
    if settings.get("sslrootcert") == Some("system") {
        return Ok(Trust::System);
    }
    // Under `require`, libpq takes a misspelt path as leave to trust anyone. The weaker modes do so in any case.
    let must_exist = settings.get("sslrootcert").is_some() && mode >= Mode::Require;
    let roots = settings.tls_file("sslrootcert", "root.crt").filter(|path| must_exist || path.exists());
    let names_lists = ["sslcrl", "sslcrldir"].into_iter().find(|key| settings.get(key).is_some());
    match (roots, mode, names_lists) {
        (Some(roots), ..) => Ok(Trust::Files(RootFiles::new(roots, settings))),
        (None, Mode::VerifyFull, None) => Ok(Trust::System),
        (None, Mode::VerifyFull, Some(key)) => {
            Err(settings.invalid(key, "does not apply to the system's roots; name a file of roots in `sslrootcert`"))
        }
        // Anyone can get a certificate for some name from a public authority.
        (None, Mode::VerifyCa, _) => Err(settings.invalid(
            "sslmode",
            "is verify-ca, which needs a root certificate; name its file in `sslrootcert`, or use \
             verify-full to trust the system's roots",
        )),
        (None, ..) => Ok(Trust::Anyone),
    }
}

fn versions(settings: &Settings) -> Result<Vec<&'static SupportedProtocolVersion>, InvalidTarget> {
    let minors = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let min = settings.choice("ssl_min_protocol_version", &minors)?;
    let max = settings.choice("ssl_max_protocol_version", &minors)?;
    let allowed = min.unwrap_or(0)..=max.unwrap_or(3);
    let versions = [(3, &TLS13), (2, &TLS12)].into_iter();
    let versions: Vec<_> =
        versions.filter_map(|(minor, version)| allowed.contains(&minor).then_some(version)).collect();
    if versions.is_empty() {
        return Err(InvalidTarget::new(
            "`ssl_min_protocol_version` and `ssl_max_protocol_version` leave no version to use; \
             allow TLSv1.2 or TLSv1.3",
        ));
    }
    Ok(versions)
}
