//! The primary is lost and a real standby takes over, or the standby is lost.

mod backends;
mod promotion;
mod replication;
mod standby_wait;
