//! `/metrics`, `/healthz` and `/readyz`. None of them asks the database.

use std::{
    net::SocketAddr,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
    routing::get,
};
use evenkeel_core::Error;
use tokio::{net::TcpListener, runtime::Handle};
use tokio_util::task::AbortOnDropHandle;

use crate::{error::worker_error, installation::Installation};

const TIDY_EVERY: Duration = Duration::from_secs(5);

pub(crate) struct Server {
    addr: SocketAddr,
    task: AbortOnDropHandle<std::io::Result<()>>,
}

impl Server {
    pub(crate) fn start(installation: &Arc<Installation>, addr: SocketAddr, runtime: &Handle) -> Result<Self, Error> {
        let _entered = runtime.enter();
        let unbound =
            |error| worker_error(format!("cannot serve metrics at {addr}: {error}. Choose another `metrics_addr`"));
        let listener = std::net::TcpListener::bind(addr).map_err(unbound)?;
        listener.set_nonblocking(true).map_err(unbound)?;
        let listener = TcpListener::from_std(listener).map_err(unbound)?;
        let addr = listener.local_addr().map_err(unbound)?;
        let router = Router::new()
            .route("/metrics", get(metrics))
            .route("/healthz", get("alive\n"))
            .route("/readyz", get(readiness))
            .with_state(Arc::clone(installation));

        let installation = Arc::clone(installation);
        let task = tokio::spawn(async move {
            let mut served = std::pin::pin!(axum::serve(listener, router).into_future());
            loop {
                match tokio::time::timeout(TIDY_EVERY, &mut served).await {
                    Ok(ended) => return ended,
                    Err(_) => installation.process.recorders.tidy(),
                }
            }
        });
        Ok(Self { addr, task: AbortOnDropHandle::new(task) })
    }

    pub(crate) fn addr(&self) -> SocketAddr {
        self.addr
    }

    pub(crate) async fn ended(&mut self) -> Error {
        worker_error(format!("the metrics server stopped: {:?}", (&mut self.task).await))
    }

    /// Returns once the port is free. After a mere drop, the server's thread frees it some time later.
    pub(crate) async fn stop(self) {
        if !self.task.is_finished() {
            self.task.abort();
            let _ = self.task.await;
        }
    }
}

async fn metrics(State(installation): State<Arc<Installation>>) -> impl IntoResponse {
    (
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        installation.process.recorders.render() + installation.group_gauges.render().as_str(),
    )
}

async fn readiness(State(installation): State<Arc<Installation>>) -> (StatusCode, &'static str) {
    if installation.process.draining.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n")
    } else if installation.process.is_starved.load(Ordering::Relaxed) {
        (StatusCode::SERVICE_UNAVAILABLE, "no thread of the runtime is free\n")
    } else if installation.lease.is_healthy() && !installation.claims_fail.load(Ordering::Relaxed) {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "waiting for the database\n")
    }
}
