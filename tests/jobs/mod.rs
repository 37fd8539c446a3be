//! A job's everyday life, from its enqueue to its purge, and the data that it may carry.

mod agreement;
mod bad_input;
mod bulk;
mod common;
mod enqueue;
mod extremes;
mod from_sql;
mod handlers;
mod large_payloads;
mod missing_keys;
mod outcomes;
mod payloads;
mod results;
mod retention;
mod startup;
mod timeouts;
mod together;
mod waking;
