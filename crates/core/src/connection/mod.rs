//! The client: its connections, its schema, the transactions that it joins, and what its calls share.

pub(crate) mod announcer;
pub(crate) mod client;
pub(crate) mod database;
pub(crate) mod gathering;
pub(crate) mod migrate;
pub(crate) mod schema;
#[cfg(feature = "sqlx")]
mod sqlx;
pub(crate) mod transaction;
pub(crate) mod waiters;
