//! Whatever breaks, limits bound running handlers, no job is lost, and the worker goes on or says why not.

mod blocked_runtime;
mod cancel;
mod clock;
mod crashes;
mod cut_off;
mod database;
mod dropped_calls;
mod durability;
mod dying_loops;
mod failover;
mod failure_floods;
mod hung_connections;
pub(crate) mod kit;
mod lasting_errors;
mod lost_calls;
mod lost_commits;
mod races;
mod shutdown;
mod silent_host;
mod stale_sequences;
mod startup;
mod starvation;
mod stopping;
mod stuck_reports;
mod suspects;
