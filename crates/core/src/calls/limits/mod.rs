//! Changing limits while workers run.

mod change;
mod declared;
mod group;
mod hold;
mod queue;
mod resource;
mod setters;
mod terms;
mod tier;

pub use change::ChangeLimits;
pub(crate) use declared::{DEFINED, Declared, Place, Redeclared};
pub use group::GroupHandle;
pub(crate) use group::require_key;
pub use hold::{ChangeHold, HeldGroup, Hold, TenantHandle};
pub use queue::QueueHandle;
pub(crate) use resource::require_resource_key;
pub use resource::{KeyHandle, ResourceHandle};
pub(crate) use terms::Scope;
pub use terms::Terms;
pub use tier::{AssignTiers, TierHandle};
