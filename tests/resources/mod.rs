//! Jobs that use resources.

mod common;
mod storing;
