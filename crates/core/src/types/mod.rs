//! Plain values, with the rules for reading and checking them. Nothing here talks to the database.

pub(crate) mod claimed;
pub(crate) mod dead_job;
#[doc(hidden)]
pub mod display;
pub(crate) mod enqueued;
pub(crate) mod error;
pub(crate) mod figure;
pub(crate) mod group_key;
pub(crate) mod job;
pub(crate) mod json;
pub(crate) mod kind;
pub(crate) mod limit;
#[doc(hidden)]
pub mod limit_kinds;
mod limit_words;
pub(crate) mod options;
pub(crate) mod outcome;
pub(crate) mod page;
pub(crate) mod rate;
pub(crate) mod row;
pub(crate) mod state;
pub(crate) mod time;
#[cfg(feature = "opentelemetry")]
pub(crate) mod trace;
pub(crate) mod unique;
pub(crate) mod uses;
pub(crate) mod validate;
