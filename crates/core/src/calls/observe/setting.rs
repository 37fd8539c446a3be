use std::fmt;

use serde::{Deserialize, Serialize};

/// A limit, rate, quota or weight that is in effect, and where it comes from.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// let limit = client.queue("exports").group("acme").get().await?.concurrency();
/// if limit.source() == LimitSource::Group {
///     println!("an operator set {}, where the code says {}", limit.get(), limit.declared());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Setting<T> {
    pub(super) value: T,
    pub(super) source: LimitSource,
    pub(super) declared: T,
}

impl<T> Setting<T> {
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LimitSource {
    /// On the group itself, live.
    Group,
    /// On the resource's key itself, live.
    Key,
    /// On the tier of the group or the key, live.
    Tier,
    /// In the code's declaration of that tier.
    DeclaredTier,
    /// On the queue, live.
    Queue,
    /// In the code's declaration of the queue.
    DeclaredQueue,
    /// On the resource, live.
    Resource,
    /// In the code's declaration of the resource.
    DeclaredResource,
    /// Nowhere: there is no limit and no rate, and the weight is 1.
    Default,
}

impl LimitSource {
    /// The word for the source in SQL.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Group => "group",
            Self::Key => "key",
            Self::Tier => "tier",
            Self::DeclaredTier => "declared_tier",
            Self::Queue => "queue",
            Self::DeclaredQueue => "declared_queue",
            Self::Resource => "resource",
            Self::DeclaredResource => "declared_resource",
            Self::Default => "default",
        }
    }
}

impl fmt::Display for LimitSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
