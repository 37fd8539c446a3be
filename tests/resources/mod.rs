//! Jobs that use resources.

mod common;
mod setting;
mod storing;
