//! A kit for your own tests.
//!
//! | To | Use |
//! | --- | --- |
//! | Call a handler without a database | [`TestContext`] |
//! | Give a test a migrated schema of its own | [`TestSchema`] |
//! | See what was enqueued | [`enqueued`], [`enqueued_info`] |
//! | Run all waiting jobs, and whole workflows | [`drain`] |
//!
//! A failure to set up or to reach the database is a panic that names the cause, so tests have nothing to unwrap.

mod context;
mod drain;
mod drained;
mod enqueued;
mod schema;
mod steps;

pub use context::{TestContext, TestContextBuilder};
pub use drain::{Drain, drain};
pub use drained::Drained;
pub use enqueued::{enqueued, enqueued_info};
pub use schema::TestSchema;

#[track_caller]
fn or_panic<T>(to: &str, result: Result<T, impl std::fmt::Display>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("cannot {to}: {error}"),
    }
}
