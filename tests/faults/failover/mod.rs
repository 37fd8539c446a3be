//! A primary falls silent, is demoted, or loses its synchronous standby.

mod backends;
mod promotion;
mod replication;
mod standby_wait;
