//! Tries each host, each of its addresses, and each encryption that `sslmode` permits.
//!
//! tokio-postgres has such a loop, but it lets a later "connection refused" hide a wrong password,
//! never falls back between TLS and plain text, and waits for ever on a server that accepts the
//! socket and then says nothing.

use std::io;
use std::net::IpAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tokio_postgres::config::{ChannelBinding, SslMode, TargetSessionAttrs};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, Connection, Error, Socket};

use super::endpoint::Endpoint;
use super::parse::PasswordFile;
use super::race::{HEAD_START, first_to_connect};
use super::refusal::is_wrong_password;
use super::tls::{self, Mode, Tls};
use super::{Credentials, InvalidTarget, Login, Logins, Settings, failure, is_refusal, session};

type Connected = (Client, Connection<Socket, tls::Stream>);

pub(super) struct Dialer {
    pub(super) endpoints: Vec<Endpoint>,
    pub(super) session: Config,
    password_file: Option<PasswordFile>,
    pub(super) tls: Tls,
    /// For each lookup and each address.
    pub(super) timeout: Option<Duration>,
    /// What to look for in each pass over the hosts.
    passes: &'static [TargetSessionAttrs],
    shuffles: bool,
    /// Where the search begins. It moves to the host that ends a slow search.
    first_host: AtomicUsize,
}

impl Dialer {
    pub(super) fn new(settings: &Settings) -> Result<Self, InvalidTarget> {
        use TargetSessionAttrs::{Any, ReadOnly, ReadWrite};
        let passes: [(_, &'static [_]); 6] = [
            ("any", &[Any]),
            ("read-write", &[ReadWrite]),
            ("read-only", &[ReadOnly]),
            ("primary", &[ReadWrite]),
            ("standby", &[ReadOnly]),
            ("prefer-standby", &[ReadOnly, Any]),
        ];
        let passes = settings.choice("target_session_attrs", &passes)?;
        let orders = [("disable", false), ("random", true)];
        let endpoints = Endpoint::list(settings)?;
        // Nearly every call writes, and a former primary may well come back as a standby.
        let default_passes: &'static [_] = if endpoints.len() > 1 { &[ReadWrite] } else { &[Any] };
        Ok(Self {
            session: session::config(settings)?,
            password_file: PasswordFile::new(settings),
            timeout: session::connect_timeout(settings)?,
            passes: passes.unwrap_or(default_passes),
            shuffles: settings.choice("load_balance_hosts", &orders)? == Some(true),
            tls: Tls::new(settings, !endpoints.iter().all(Endpoint::is_socket))?,
            endpoints,
            first_host: AtomicUsize::new(0),
        })
    }

    pub(super) async fn dial(&self, logins: &Logins) -> Result<Connected, Error> {
        let outcome = self.dial_hosts(self.passes[0], logins).await;
        match (outcome, self.passes.get(1)) {
            (Err(error), Some(&second_best)) if !is_refusal(&error) => self.dial_hosts(second_best, logins).await,
            (outcome, _) => outcome,
        }
    }

    async fn dial_hosts(&self, wanted: TargetSessionAttrs, logins: &Logins) -> Result<Connected, Error> {
        let mut hosts: Vec<_> = (0..self.endpoints.len()).collect();
        hosts.rotate_left(self.first_host.load(Ordering::Relaxed));
        let (hosts, began_at) = (self.in_order(hosts), Instant::now());
        let dial_host = |host: usize| self.dial_endpoint(&self.endpoints[host], wanted, logins);
        let (host, connected) = first_to_connect(&hosts, dial_host).await?;
        if began_at.elapsed() >= HEAD_START {
            self.first_host.store(host, Ordering::Relaxed);
        }
        Ok(connected)
    }

    async fn dial_endpoint(
        &self,
        endpoint: &Endpoint,
        wanted: TargetSessionAttrs,
        logins: &Logins,
    ) -> Result<Connected, Error> {
        let lookup = async {
            match endpoint.resolve().await {
                Ok(addresses) => Ok(addresses),
                Err(error) => Err(failure::from_io(error).await),
            }
        };
        let addresses = self.in_order(self.in_time(lookup).await?);
        let login = &Login::new(endpoint, &self.session);
        let dial_address = |address: Option<IpAddr>| {
            logins.attempt(login, move |credentials| self.log_in(endpoint, address, wanted, credentials))
        };
        Ok(first_to_connect(&addresses, dial_address).await?.1)
    }

    async fn log_in(
        &self,
        endpoint: &Endpoint,
        address: Option<IpAddr>,
        wanted: TargetSessionAttrs,
        credentials: Option<Credentials>,
    ) -> Result<Connected, Error> {
        let mut config = self.session.clone();
        config.host(&endpoint.host).port(endpoint.port);
        config.target_session_attrs(wanted);
        if let Some(credentials) = credentials {
            credentials.apply_to(&mut config);
        } else if let Some(file) = &self.password_file
            && let Some(password) = file.find(endpoint.host_in_password_file(), endpoint.port)
        {
            config.password(password);
        }
        let mut mode = Mode::Disable;
        // PostgreSQL offers no TLS on a Unix socket, and libpq ignores `sslmode` there.
        if let Some(address) = address {
            config.hostaddr(address).ssl_negotiation(self.tls.negotiation);
            mode = self.tls.mode;
        }
        self.in_time(self.negotiate(config, mode)).await
    }

    async fn negotiate(&self, mut config: Config, mode: Mode) -> Result<Connected, Error> {
        let needs_tls = config.get_channel_binding() == ChannelBinding::Require;
        let (first, second) = match mode {
            Mode::Disable => (SslMode::Disable, None),
            Mode::Allow | Mode::Prefer if needs_tls => (SslMode::Prefer, None),
            Mode::Allow => (SslMode::Disable, Some(SslMode::Prefer)),
            Mode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => (SslMode::Require, None),
        };
        let connector = self.tls.connector();
        let error = match config.ssl_mode(first).connect(connector.clone()).await {
            Ok(connected) => return Ok(connected),
            Err(error) => error,
        };
        let would_differ = first == SslMode::Disable || connector.began_handshake();
        let Some(second) = second.filter(|_| would_differ && may_depend_on_tls(&error)) else {
            return Err(error);
        };
        match config.ssl_mode(second).connect(connector).await {
            // "No pg_hba.conf entry" for the second choice would hide why the first one failed.
            Err(later) if later.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => Err(error),
            outcome => outcome,
        }
    }

    fn in_order<T>(&self, mut items: Vec<T>) -> Vec<T> {
        if self.shuffles {
            fastrand::shuffle(&mut items);
        }
        items
    }

    async fn in_time<T>(&self, step: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let Some(limit) = self.timeout else {
            return step.await;
        };
        match tokio::time::timeout(limit, step).await {
            Ok(outcome) => outcome,
            Err(_) => {
                let message = format!("timed out after {limit:?} (connect_timeout)");
                Err(failure::from_io(io::Error::new(io::ErrorKind::TimedOut, message)).await)
            }
        }
    }
}

/// The server turned the login down, or the encryption itself failed.
fn may_depend_on_tls(error: &Error) -> bool {
    match error.code() {
        // A second try would count towards a ban, and might send the password in the clear.
        Some(_) if is_wrong_password(error) => false,
        // PgBouncer reports every refusal as a protocol violation.
        Some(code) => code.code().starts_with("28") || *code == SqlState::PROTOCOL_VIOLATION,
        None => failure::is_in_handshake(error) || failure::tls_cause(error).is_some(),
    }
}
