use std::collections::BTreeMap;

use evenkeel_core::{
    Error, Kind, Limit, Rate,
    engine::{ResourceDeclaration, Session},
    limit_kinds::{Amount, LimitKind},
};
use serde::Deserialize;

use crate::{Tier, error::invalid, queue::limit_and_rate};

/// What code declares of a resource. Its limit and its rate hold for each of its keys by itself, and count costs.
///
/// Its settings are kept as those of a [`Queue`](crate::Queue) are, and those that were set through the client win over them.
///
/// ```
/// # use evenkeel_core::Rate;
/// # use evenkeel_worker::{Resource, Tier};
/// let tenant = Resource::new("tenant").concurrency(4).tier(Tier::new("pro").concurrency(20));
/// let tokens = Resource::new("tokens").rate(Rate::per_minute(60_000).with_burst(10_000));
/// ```
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "ResourceSettings")]
#[must_use]
pub struct Resource(pub(crate) ResourceDeclaration);

impl Resource {
    /// Names no setting yet. That is enough to define the resource, which then has no limits unless something else sets them.
    pub fn new(name: impl Into<String>) -> Self {
        Self(ResourceDeclaration { name: name.into(), ..ResourceDeclaration::default() })
    }

    /// The cost that may run at once under each key, on all queues and workers together.
    pub fn concurrency(mut self, limit: impl Into<Limit>) -> Self {
        self.0.keys.set(LimitKind::Concurrency, Amount::Count(limit.into()));
        self
    }

    /// The cost that may start in a period under each key, on all queues and workers together. A job whose cost is above the
    /// [burst](Rate::with_burst) waits until that is raised.
    pub fn rate(mut self, rate: Rate) -> Self {
        self.0.keys.set(LimitKind::Rate, Amount::Rate(rate));
        self
    }

    /// What each key of a tier gets in place of the above. A key is in the tier of the group that has the same key.
    pub fn tier(mut self, tier: Tier) -> Self {
        self.0.tiers.push((tier.name, tier.terms));
        self
    }
}

/// A resource as a configuration file has it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the settings of a resource")]
struct ResourceSettings {
    name: String,
    concurrency: Option<Limit>,
    rate: Option<Rate>,
    #[serde(default)]
    tiers: Vec<Tier>,
}

impl From<ResourceSettings> for Resource {
    fn from(ResourceSettings { name, concurrency, rate, tiers }: ResourceSettings) -> Self {
        let declaration = ResourceDeclaration { name, keys: limit_and_rate(concurrency, rate), tiers: Vec::new() };
        tiers.into_iter().fold(Self(declaration), Self::tier)
    }
}

/// The resources that one worker declares, and those that its kinds use.
#[derive(Debug)]
pub(crate) struct Resources {
    pub(crate) declared: Vec<ResourceDeclaration>,
    /// Each of the others, with a kind that uses it.
    undeclared: BTreeMap<&'static str, &'static str>,
}

impl Resources {
    pub(crate) fn new(
        declared: Vec<ResourceDeclaration>,
        kinds: impl IntoIterator<Item = Kind>,
    ) -> Result<Self, Error> {
        let mut undeclared = BTreeMap::new();
        for kind in kinds {
            undeclared.extend(kind.resources().iter().map(|resource| (*resource, kind.name())));
        }
        for (index, resource) in declared.iter().enumerate() {
            resource.validate()?;
            let name = resource.name.as_str();
            if declared[..index].iter().any(|earlier| earlier.name == name) {
                return Err(invalid(format!(
                    "the resource {name:?} is declared twice: put its settings in one `Resource`"
                )));
            }
            undeclared.remove(name);
        }
        Ok(Self { declared, undeclared })
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.declared.iter().map(|resource| resource.name.as_str()).chain(self.undeclared.keys().copied()).collect()
    }

    /// Refuses a kind whose jobs could never start.
    pub(crate) async fn require_defined(&self, session: &mut Session) -> Result<(), Error> {
        for (resource, kind) in &self.undeclared {
            if !session.is_resource_defined(resource).await? {
                return Err(invalid(format!(
                    "the kind {kind:?} uses the resource {resource:?}, which nobody has declared or set: \
                     add `.resource(Resource::new({resource:?}))` with its limits to the worker"
                )));
            }
        }
        Ok(())
    }
}
