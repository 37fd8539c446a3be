//! Whatever breaks, limits bound running handlers, no job is lost, and the worker goes on or says why not.

mod cancel;
mod clock;
mod crashes;
mod cut_off;
mod database;
mod dropped_calls;
mod durability;
mod dying_loops;
mod failover;
mod hung_connections;
mod kit;
mod lasting_errors;
mod lost_calls;
mod races;
mod shutdown;
mod silent_host;
mod startup;
mod starvation;
mod stopping;
