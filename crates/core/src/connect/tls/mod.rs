//! Encryption, and how far the server's certificate is trusted.

mod connector;
mod files;
mod legacy;
mod mode;
mod verify;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use rustls::client::Resumption;
use rustls::sign::SingleCertAndKey;
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres::config::SslNegotiation;
use tokio_postgres_rustls::MakeRustlsConnect;

use self::connector::Connector;
pub(super) use self::connector::Stream;
pub(super) use self::mode::Mode;
use self::verify::Verifier;
use super::{InvalidTarget, Settings};

pub(super) struct Tls {
    pub(super) mode: Mode,
    pub(super) negotiation: SslNegotiation,
    recipe: Recipe,
    /// The last configuration that loaded, and when its files had been written.
    loaded: Mutex<(MakeRustlsConnect, Vec<Option<SystemTime>>)>,
}

/// What a rustls configuration is made from.
struct Recipe {
    trust: Trust,
    checks_name: bool,
    /// The client's certificate and key.
    identity: Option<(PathBuf, PathBuf)>,
    versions: Vec<&'static SupportedProtocolVersion>,
    sends_name: bool,
}

enum Trust {
    Anyone,
    File(PathBuf),
    System,
}

impl Tls {
    pub(super) fn new(settings: &Settings, uses_tcp: bool) -> Result<Self, InvalidTarget> {
        let mode = Mode::read(settings)?;
        let mut recipe = Recipe {
            trust: Trust::Anyone,
            checks_name: mode == Mode::VerifyFull,
            identity: None,
            versions: versions(settings)?,
            sends_name: settings.choice("sslsni", &[("0", false), ("1", true)])? != Some(false),
        };
        if uses_tcp && mode != Mode::Disable {
            recipe.trust = trust(settings, mode)?;
            recipe.identity = identity(settings)?;
        }
        let written = recipe.written();
        Ok(Self {
            mode,
            negotiation: mode.negotiation(settings)?,
            loaded: Mutex::new((recipe.load()?, written)),
            recipe,
        })
    }

    /// Reads changed files again, because a worker outlives short-lived certificates.
    pub(super) fn connector(&self) -> Connector {
        let written = self.recipe.written();
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if loaded.1 != written {
            loaded.1 = written;
            match self.recipe.load() {
                Ok(rustls) => loaded.0 = rustls,
                Err(error) => tracing::warn!(%error, "keeping the certificates read earlier"),
            }
        }
        Connector::new(loaded.0.clone())
    }
}

impl Recipe {
    fn load(&self) -> Result<MakeRustlsConnect, InvalidTarget> {
        #[allow(deprecated, reason = "ring lacks post-quantum algorithms, but is far lighter to build than aws-lc")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier {
            roots: match &self.trust {
                Trust::Anyone => None,
                Trust::File(path) => Some(files::roots(path)?),
                Trust::System => Some(files::system_roots()?),
            },
            checks_name: self.checks_name,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&self.versions)
            .map_err(|_| {
                InvalidTarget::new(
                    "`ssl_min_protocol_version` and `ssl_max_protocol_version` leave no version \
                     to use; allow TLSv1.2 or TLSv1.3",
                )
            })?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            Some((certificate, key)) => {
                let identity = files::identity(certificate, key, &provider)?;
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
            }
            None => builder.with_no_client_auth(),
        };
        // Direct negotiation requires the protocol's name, and PostgreSQL never resumes a session.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        config.resumption = Resumption::disabled();
        config.enable_sni = self.sends_name;
        Ok(MakeRustlsConnect::new(config))
    }

    fn written(&self) -> Vec<Option<SystemTime>> {
        let roots = match &self.trust {
            Trust::File(path) => Some(path),
            Trust::Anyone | Trust::System => None,
        };
        let identity = self.identity.iter().flat_map(|(certificate, key)| [certificate, key]);
        let paths = identity.chain(roots);
        paths.map(|path| path.metadata().ok()?.modified().ok()).collect()
    }
}

fn trust(settings: &Settings, mode: Mode) -> Result<Trust, InvalidTarget> {
    if settings.get("sslrootcert") == Some("system") {
        return Ok(Trust::System);
    }
    match (settings.file("sslrootcert", "root.crt"), mode) {
        (Some(path), _) => Ok(Trust::File(path)),
        (None, Mode::VerifyFull) => Ok(Trust::System),
        // Anyone can get a certificate for some name from a public authority.
        (None, Mode::VerifyCa) => Err(settings.invalid(
            "sslmode",
            "is verify-ca, which needs a root certificate; name its file in `sslrootcert`, or use \
             verify-full to trust the system's roots",
        )),
        (None, _) => Ok(Trust::Anyone),
    }
}

fn identity(settings: &Settings) -> Result<Option<(PathBuf, PathBuf)>, InvalidTarget> {
    if settings.choice("sslcertmode", &[("allow", true), ("disable", false)])? == Some(false) {
        return Ok(None);
    }
    let certificate = settings.file("sslcert", "postgresql.crt");
    match (certificate, settings.file("sslkey", "postgresql.key")) {
        (Some(certificate), Some(key)) => Ok(Some((certificate, key))),
        (Some(_), None) => Err(settings.invalid(
            "sslcert",
            "is the client's certificate and needs `sslkey`; if the file is the server's root \
             certificate, name it in `sslrootcert` instead",
        )),
        (None, _) if settings.get("sslkey").is_some() => {
            Err(settings.invalid("sslkey", "needs its certificate; name that in `sslcert`"))
        }
        (None, _) => Ok(None),
    }
}

fn versions(settings: &Settings) -> Result<Vec<&'static SupportedProtocolVersion>, InvalidTarget> {
    let minors = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let min = settings.choice("ssl_min_protocol_version", &minors)?;
    let max = settings.choice("ssl_max_protocol_version", &minors)?;
    let allowed = min.unwrap_or(0)..=max.unwrap_or(3);
    Ok([(3, &TLS13), (2, &TLS12)]
        .into_iter()
        .filter_map(|(minor, version)| allowed.contains(&minor).then_some(version))
        .collect())
}
