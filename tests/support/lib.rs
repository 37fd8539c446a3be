//! What the tests share: a migrated schema, handlers that keep a journal, and worker processes.

mod declared;
mod fixture;
pub mod http;
mod journal;
pub mod meter;
mod node;
mod of_kind;
mod probes;
mod process;
pub mod scene;
pub mod surface;
mod time;
mod wait;
mod work;

pub use declared::Declared;
pub use fixture::Fixture;
pub use journal::{Event, Journal, Record, monotonic};
pub use node::{Node, NodeSpec};
pub use of_kind::OfKind;
pub use probes::{Counter, Gate, assert_says};
pub use process::{Log, is_own_process, is_own_process_under};
pub use time::{DAY, HOUR, MINUTE, SECOND};
pub use wait::{PATIENCE, eventually, within_patience};
pub use work::{Act, Elsewhere, Other, QUEUE, Step, VitalStep, Work, elsewhere, other, step, vital_step, work};
