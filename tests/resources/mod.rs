//! Jobs that use resources.

mod common;
mod explaining;
mod freeing;
mod kit;
mod scene;
mod setting;
mod settling;
mod sharing;
mod snoozing;
mod storing;
mod together;
mod typed;
