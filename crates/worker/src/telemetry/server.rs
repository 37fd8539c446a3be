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

use super::recorders::merge;
use crate::{error::worker_error, fleet::Fleet};

const TIDY_EVERY: Duration = Duration::from_secs(5);

pub(crate) struct Server {
    addr: SocketAddr,
    task: AbortOnDropHandle<std::io::Result<()>>,
}

impl Server {
    pub(crate) fn start(fleet: &Arc<Fleet>, addr: SocketAddr, runtime: &Handle) -> Result<Self, Error> {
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
            .with_state(Arc::clone(fleet));

        let fleet = Arc::clone(fleet);
        let task = tokio::spawn(async move {
            let mut served = std::pin::pin!(axum::serve(listener, router).into_future());
            loop {
                match tokio::time::timeout(TIDY_EVERY, &mut served).await {
                    Ok(ended) => return ended,
                    Err(_) => {
                        fleet.process.recorders.tidy();
                        fleet.installations().iter().for_each(|installation| installation.recorders.tidy());
                    }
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

async fn metrics(State(fleet): State<Arc<Fleet>>) -> impl IntoResponse {
    let mut rendered = vec![fleet.process.recorders.render()];
    for installation in fleet.installations() {
        if installation.name.is_some() {
            let recorders = installation.recorders.transient();
            let help = "Whether this worker holds a lease in this installation, and its claims there work.";
            recorders.gauge("evenkeel_installation_up", help, &[]).set(installation.is_ready().into());
            rendered.push(recorders.render_own());
        }
        rendered.extend([installation.recorders.render_own(), installation.group_gauges.render()]);
    }
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], merge(&rendered))
}

/// A worker with several installations is ready while any is, so that one database cannot hold up a deploy for all.
async fn readiness(State(fleet): State<Arc<Fleet>>) -> (StatusCode, String) {
    if fleet.process.draining.is_cancelled() {
        return (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n".to_owned());
    } else if fleet.process.is_starved.load(Ordering::Relaxed) {
        return (StatusCode::SERVICE_UNAVAILABLE, "no thread of the runtime is free\n".to_owned());
    }
    let installations = fleet.installations();
    let is_ready = installations.iter().any(|installation| installation.is_ready());
    let lines = installations.iter().map(|installation| {
        let state = match installation.failure.get() {
            Some(error) => format!("stopped: {error}"),
            None if installation.is_ready() => "ready".to_owned(),
            None => "waiting for the database".to_owned(),
        };
        match installation.name.as_deref().or((installations.len() > 1).then(|| installation.client.name())) {
            Some(name) => format!("{name}: {state}\n"),
            None => state + "\n",
        }
    });
    (if is_ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, lines.collect())
}
