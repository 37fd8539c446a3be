//! What stands between a slip of the hand and its effect.

mod confirm;
mod file_groups;
mod groups;
mod names;

pub(crate) use confirm::Consent;
pub(crate) use file_groups::FileGroups;
pub(crate) use groups::{keys_that_begin_alike, known_group};
pub(crate) use names::{IfNew, known_queue, known_resource, known_tier, queue_names, unknown_queue};
