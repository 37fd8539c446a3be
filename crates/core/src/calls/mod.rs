//! What a client can do. `engine` has the calls that only workers make.

pub(crate) mod doctor;
#[doc(hidden)]
pub mod engine;
pub(crate) mod enqueue;
pub(crate) mod fetch;
pub(crate) mod limits;
pub(crate) mod list;
pub(crate) mod manage;
pub(crate) mod observe;
mod owner;
pub(crate) mod schedule;
pub(crate) mod topic;
pub(crate) mod workflow;
