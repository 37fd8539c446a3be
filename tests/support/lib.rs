//! What the tests share: a migrated schema, handlers that keep a journal, and worker processes.

mod fixture;
mod journal;
mod node;
mod wait;
mod work;

pub use fixture::Fixture;
pub use journal::{Event, Journal, Record, monotonic};
pub use node::{Node, NodeSpec};
pub use wait::{PATIENCE, eventually, within_patience};
pub use work::{Act, Elsewhere, Other, QUEUE, Work, elsewhere, other, work};
