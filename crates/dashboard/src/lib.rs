//! A dashboard for Evenkeel: queues, groups (tenants), jobs, workers and schedules, and their controls.
//!
//! It is rendered on the server, and its assets are in the binary. [`Dashboard::router`] has no login, so mount it
//! behind yours:
//!
//! ```no_run
//! # fn example(client: evenkeel_core::Client) -> axum::Router {
//! use evenkeel_dashboard::Dashboard;
//!
//! axum::Router::new().nest("/admin/jobs", Dashboard::new(client).router())
//! # }
//! ```
//!
//! [`Dashboard::server`] serves it by itself.

mod bulk;
mod cache;
mod change;
mod content;
mod edit;
mod fault;
mod filter;
mod guard;
mod metrics;
mod page;
mod pages;
mod params;
mod parts;
mod routes;
mod server;
mod site;
mod text;
mod visit;

use std::net::SocketAddr;

use axum::Router;
use evenkeel_core::Client;
pub use server::{ServeError, Server, ServerBuilder};

use crate::site::Sites;

/// The dashboard of one installation, or of [several](Self::also).
#[derive(Debug, Clone)]
#[must_use]
pub struct Dashboard {
    clients: Vec<Client>,
    is_read_only: bool,
}

impl Dashboard {
    /// A dashboard that reads and changes what this client does. Its pages use at most three of the client's
    /// connections at once.
    pub fn new(client: Client) -> Self {
        Self { clients: vec![client], is_read_only: false }
    }

    /// Shows this installation too. Each then has its pages under a path that follows from its [name](Client::name), and a
    /// search for a group covers all.
    pub fn also(mut self, client: Client) -> Self {
        self.clients.push(client);
        self
    }

    /// Shows no controls, and refuses every change. Payloads and errors are still shown.
    pub fn read_only(mut self, is_read_only: bool) -> Self {
        self.is_read_only = is_read_only;
        self
    }

    /// The pages, to nest under any path. **Whoever reaches them can read every payload and cancel every job.**
    pub fn router<S: Clone + Send + Sync + 'static>(self) -> Router<S> {
        routes::pages(&self.into_sites())
    }

    /// A server for the pages and for `/metrics`, which has the gauges of every queue even when no worker is up.
    ///
    /// ```no_run
    /// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_dashboard::ServeError> {
    /// let server = evenkeel_dashboard::Dashboard::new(client).server(([127, 0, 0, 1], 8080).into()).bind().await?;
    /// println!("{}", server.url());
    /// server.run_until(std::future::pending()).await;
    /// # Ok(()) }
    /// ```
    pub fn server(self, addr: SocketAddr) -> ServerBuilder {
        ServerBuilder::new(self, addr)
    }

    fn into_sites(self) -> Sites {
        Sites::new(self.clients, self.is_read_only)
    }
}
