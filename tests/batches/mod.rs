//! Handlers that take many jobs in one call.

mod failures;
mod forming;
mod gathering;
mod kit;
mod limits;
mod scene;
mod sequences;
mod usage;
