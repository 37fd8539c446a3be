//! Changing limits while workers run.

mod change;
mod declared;
mod group;
mod limit;
mod queue;
mod rate;
mod terms;
mod tier;

pub use change::ChangeLimits;
pub(crate) use declared::{Declared, Place, Redeclared};
pub use group::GroupHandle;
pub(crate) use group::require_key;
pub use limit::Limit;
pub use queue::QueueHandle;
pub use rate::Rate;
pub(crate) use rate::StoredRate;
pub(crate) use terms::Scope;
pub use terms::Terms;
pub use tier::{AssignTiers, TierHandle};
