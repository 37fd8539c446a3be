//! The dashboard as a server of its own, which lets nobody in by accident.

use std::{
    fmt, io,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header, uri::Authority},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use futures::FutureExt;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

use crate::{
    Dashboard, guard, metrics, routes,
    site::{Site, Sites},
};

/// How long requests that are under way may hold up a shutdown.
const GRACE: Duration = Duration::from_secs(5);

/// A [`Server`] that is not yet bound. It comes from [`Dashboard::server`].
#[derive(Debug)]
#[must_use]
pub struct ServerBuilder {
    dashboard: Dashboard,
    addr: SocketAddr,
    door: Door,
}

impl ServerBuilder {
    pub(crate) fn new(dashboard: Dashboard, addr: SocketAddr) -> Self {
        Self { dashboard, addr, door: Door::default() }
    }

    /// Asks for this password, with any user name, by HTTP Basic authentication. That includes `/metrics`, but not
    /// the probes `/healthz` and `/readyz`.
    ///
    /// The server speaks plain HTTP, so put a proxy with TLS between it and any network that you do not trust.
    pub fn password(mut self, password: impl Into<String>) -> Self {
        self.door.password = Some(password.into());
        self
    }

    /// Also answers to this host name, on any port. It always answers to `localhost` and to IP addresses.
    ///
    /// A server with a password answers to every name until it is given one.
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.door.hosts.push(name.parse::<Authority>().map_or(name, |named| named.host().to_owned()));
        self
    }

    /// Binds the address, which must be a loopback one unless there is a password. It does not ask the database.
    pub async fn bind(self) -> Result<Server, ServeError> {
        let Self { dashboard, addr, door } = self;
        match door.password.as_deref() {
            Some("") => return Err(ServeError::EmptyPassword),
            None if !addr.ip().to_canonical().is_loopback() => return Err(ServeError::NeedsPassword { addr }),
            _ => {}
        }
        let unbound = |source| ServeError::Bind { addr, source };
        let listener = TcpListener::bind(addr).await.map_err(unbound)?;
        let addr = listener.local_addr().map_err(unbound)?;
        let sites = dashboard.into_sites();
        let router = routes::pages(&sites)
            .route("/metrics", get(metrics::scrape))
            .layer(middleware::from_fn_with_state(Arc::new(door), admit))
            // An orchestrator's probes have no password, and may come under any name.
            .route("/healthz", get("alive\n"))
            .route("/readyz", get(readiness))
            .with_state(sites);
        Ok(Server { listener, addr, router })
    }
}

/// A bound address, which answers once it is [run](Self::run_until).
#[derive(Debug)]
#[must_use = "the server answers only while it is run"]
pub struct Server {
    listener: TcpListener,
    addr: SocketAddr,
    router: Router,
}

impl Server {
    /// The bound address, with the port that was chosen for port 0.
    pub fn addr(&self) -> SocketAddr {
        self.addr
    }

    /// The address for a browser, such as `http://127.0.0.1:8080/`.
    pub fn url(&self) -> String {
        if self.addr.ip().is_unspecified() {
            format!("http://localhost:{}/", self.addr.port())
        } else {
            format!("http://{}/", self.addr)
        }
    }

    /// Serves until `stop` is ready, then gives the requests that are under way 5 s to finish.
    pub async fn run_until(self, stop: impl Future<Output = ()> + Send + 'static) {
        let stop = stop.shared();
        let served = axum::serve(self.listener, self.router).with_graceful_shutdown(stop.clone());
        tokio::select! {
            // axum outlasts every error of the listener, so this is never one.
            _ = served.into_future() => {}
            () = stop.then(|()| tokio::time::sleep(GRACE)) => {}
        }
    }
}

/// Why a [`Server`] could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// Other machines could reach the address, and there is no password.
    #[error("other machines can reach {addr}, so the dashboard needs a password: give one, or use 127.0.0.1")]
    #[non_exhaustive]
    NeedsPassword {
        /// The address that was asked for.
        addr: SocketAddr,
    },
    /// The password is empty.
    #[error("the dashboard's password is empty: give a real one")]
    EmptyPassword,
    /// The address could not be bound.
    #[error("cannot serve the dashboard at {addr}: {source}. Choose another address")]
    #[non_exhaustive]
    Bind {
        /// The address that was asked for.
        addr: SocketAddr,
        /// What the operating system said.
        source: io::Error,
    },
}

#[derive(Default)]
struct Door {
    password: Option<String>,
    hosts: Vec<String>,
}

impl Door {
    /// Any web page can point a name of its own at 127.0.0.1, and then read what is served there.
    fn knows_host(&self, request: &Request) -> bool {
        if self.password.is_some() && self.hosts.is_empty() {
            return true;
        }
        let Some(authority) = guard::host(request).and_then(|host| host.parse::<Authority>().ok()) else {
            return false;
        };
        let host = authority.host();
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || host.eq_ignore_ascii_case("localhost")
            || self.hosts.iter().any(|known| host.eq_ignore_ascii_case(known))
    }

    fn accepts_login(&self, request: &Request) -> bool {
        let Some(password) = &self.password else { return true };
        offered_password(request).is_some_and(|offered| offered.as_slice().ct_eq(password.as_bytes()).into())
    }
}

/// Leaves the password out.
impl fmt::Debug for Door {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Door").field("hosts", &self.hosts).finish_non_exhaustive()
    }
}

fn offered_password(request: &Request) -> Option<Vec<u8>> {
    let (scheme, login) = guard::text(request.headers(), header::AUTHORIZATION)?.split_once(' ')?;
    let login = STANDARD.decode(login.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    login.splitn(2, |&byte| byte == b':').nth(1).map(<[u8]>::to_vec)
}

/// Anyone may ask, so the answer holds no error's text.
async fn readiness(State(sites): State<Sites>) -> (StatusCode, &'static str) {
    if sites.read_each(Site::queues).await.iter().any(|(_, queues)| queues.is_ok()) {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "waiting for the database\n")
    }
}

async fn admit(State(door): State<Arc<Door>>, request: Request, next: Next) -> Response {
    if !door.knows_host(&request) {
        let advice = "The dashboard does not answer to this host name. Use its IP address, or allow the name.\n";
        (StatusCode::FORBIDDEN, advice).into_response()
    } else if !door.accepts_login(&request) {
        let challenge = [(header::WWW_AUTHENTICATE, r#"Basic realm="Evenkeel", charset="UTF-8""#)];
        (StatusCode::UNAUTHORIZED, challenge, "Give the dashboard's password, with any user name.\n").into_response()
    } else {
        next.run(request).await
    }
}
