use std::fmt;

use serde::{Deserialize, Deserializer};

use crate::{Limit, Rate, limits::StoredRate};

/// A limit, rate or weight that is in effect, and where it comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Setting<T> {
    value: T,
    source: LimitSource,
    declared: T,
}

impl<T> Setting<T> {
    pub(super) fn new(value: T, source: LimitSource, declared: T) -> Self {
        Self { value, source, declared }
    }

    /// The value that claims go by.
    pub fn get(self) -> T {
        self.value
    }

    /// Where that value is set.
    pub fn source(self) -> LimitSource {
        self.source
    }

    /// What would hold by the code's declaration alone, if all that is set live were cleared.
    pub fn declared(self) -> T {
        self.declared
    }
}

/// Where a limit, rate or weight is set. Each of these wins over those below it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LimitSource {
    /// On the group itself, live.
    Group,
    /// On the group's tier, live.
    Tier,
    /// In the code's declaration of the group's tier.
    DeclaredTier,
    /// On the queue, live.
    Queue,
    /// In the code's declaration of the queue.
    DeclaredQueue,
    /// Nowhere: there is no limit and no rate, and the weight is 1.
    Default,
}

impl LimitSource {
    /// The word for the source in SQL.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Group => "group",
            Self::Tier => "tier",
            Self::DeclaredTier => "declared_tier",
            Self::Queue => "queue",
            Self::DeclaredQueue => "declared_queue",
            Self::Default => "default",
        }
    }
}

impl fmt::Display for LimitSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Reads a limit, of which null means unlimited.
pub(super) fn limit<'de, D: Deserializer<'de>>(column: D) -> Result<Limit, D::Error> {
    Ok(Option::<u32>::deserialize(column)?.map_or(Limit::UNLIMITED, Limit::from))
}

/// Reads a rate, of which null means unlimited.
pub(super) fn rate<'de, D: Deserializer<'de>>(column: D) -> Result<Rate, D::Error> {
    Ok(Option::<StoredRate>::deserialize(column)?.map_or(Rate::UNLIMITED, Rate::from))
}
