//! Connection strings mean what they mean to libpq, against real servers.
//!
//! The certificates come from the `openssl` command, as most people's do.

mod algorithms;
mod certificates;
mod hosts;
mod login;
mod psql;
mod revocation;
mod server;
mod tls;
