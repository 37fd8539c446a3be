//! The declared settings that are in force: how people name them, and forgetting one.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Client, Error, JobState, Limit, QueueHandle, Rate, ResourceHandle,
    calls::owner::Owner,
    connection::transaction::query_json,
    limit_kinds::{Holder, LimitKind, Unit},
    types::{rate::StoredRate, validate},
};

/// What a resource declares when it names no limit, so that it has a row of `_limit` all the same.
pub(crate) const DEFINED: &str = "defined";

/// The key of a row of `_declared`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Place {
    pub(crate) queue: String,
    scope: String,
    name: String,
    field: String,
}

/// A row of `_declared`, or what a worker names of one. No value removes the setting.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Declared {
    #[serde(flatten)]
    pub(crate) place: Place,
    pub(crate) value: Option<Value>,
}

/// A declared setting that has a new value, and the worker whose value that is.
#[derive(Debug, Deserialize)]
pub(crate) struct Redeclared {
    #[serde(flatten)]
    new: Declared,
    old_value: Option<Value>,
    worker: Option<String>,
}

impl Place {
    pub(crate) fn new(queue: &str, [scope, name, field]: [&str; 3]) -> Self {
        Self { queue: queue.to_owned(), scope: scope.to_owned(), name: name.to_owned(), field: field.to_owned() }
    }

    pub(crate) fn owner(&self) -> Owner {
        Owner::of_row(&self.queue)
    }

    /// The setting's name, as [`QueueHandle::forget_declared`] takes it.
    pub(crate) fn setting(&self) -> String {
        let Self { scope, name, field, .. } = self;
        match (scope.as_str(), LimitKind::named(field)) {
            ("groups", Some(kind)) if !self.owner().is_resource() => kind.of(Holder::EachGroup).name(),
            ("queue" | "groups", _) => field.clone(),
            ("retention", _) => format!("keep_{field}"),
            ("kind", _) => format!("kind.{name}"),
            _ => format!("{scope}.{name}.{field}"),
        }
    }

    fn parse(owner: &Owner, setting: &str) -> Result<Self, Error> {
        let row = owner.row_name()?;
        let tier = setting.strip_prefix("tier.").and_then(|rest| rest.rsplit_once('.')).map(|(tier, _)| tier);
        tier.map(|tier| validate::name("tier", tier)).transpose()?;
        Self::all(&row, tier.unwrap_or_default()).into_iter().find(|place| place.setting() == setting).ok_or_else(
            || {
                let whose = if owner.is_resource() { "a resource's" } else { "a" };
                let known: Vec<_> = Self::all(&row, "NAME").iter().map(Self::setting).collect();
                Error::invalid(format!("{setting:?} is not {whose} setting: name one of {}", known.join(", ")))
            },
        )
    }

    /// All that code can declare of a queue or a resource, and of one of its tiers.
    fn all(row: &str, tier: &str) -> Vec<Self> {
        let (whole, member, others) = if Owner::of_row(row).is_resource() {
            (Holder::Resource, Holder::Key, vec![["groups", "", DEFINED]])
        } else {
            let kept = JobState::ALL.iter().filter(|state| state.is_finished());
            (Holder::Queue, Holder::Group, kept.map(|state| ["retention", "", state.as_str()]).collect())
        };
        let scope = |holder| if holder == Holder::Queue { "queue" } else { "groups" };
        let limits = whole.terms().map(|term| [scope(term.holder), "", term.kind.about().name]);
        let of_tier = member.terms().map(|term| ["tier", tier, term.kind.about().name]);
        limits.chain(others).chain(of_tier).map(|key| Self::new(row, key)).collect()
    }

    /// One of this setting's values, as people write it.
    pub(crate) fn show(&self, value: Option<&Value>) -> String {
        let Some(value) = value else { return "none".to_owned() };
        let shown = match (self.scope.as_str(), LimitKind::named(&self.field).map(|kind| kind.about().unit)) {
            ("retention", _) => (value.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
                .map(evenkeel_duration::exact),
            (_, Some(Unit::Rate)) => StoredRate::deserialize(value).ok().map(|rate| Rate::from(rate).to_string()),
            (_, Some(Unit::Count)) if *value == i32::MAX => Some(Limit::UNLIMITED.to_string()),
            _ => None,
        };
        shown.unwrap_or_else(|| value.to_string())
    }
}

impl Redeclared {
    pub(crate) fn log(&self) {
        let Self { new: Declared { place, value }, old_value, worker } = self;
        // A kind that is served for the first time changes nothing that held.
        if place.scope != "kind" || old_value.is_some() {
            let owner = place.owner();
            tracing::info!(
                queue = (!owner.is_resource()).then(|| owner.name()),
                resource = owner.is_resource().then(|| owner.name()),
                setting = place.setting(),
                old = place.show(old_value.as_ref()),
                new = place.show(value.as_ref()),
                declared_by = worker,
                "a declared setting has changed"
            );
        }
    }
}

impl QueueHandle {
    /// Removes a setting that code once declared, and returns whether there was one. One that a live worker names is refused.
    ///
    /// A setting has the name of the method that declares it, such as `group_concurrency` or `keep_dead`, and for a tier
    /// one like `tier.pro.weight`. Without its retention a queue has the default, and older jobs are purged.
    ///
    /// ```no_run
    /// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
    /// client.queue("exports").forget_declared("tier.trial.concurrency").await?;
    /// # Ok(()) }
    /// ```
    pub async fn forget_declared(&self, setting: &str) -> Result<bool, Error> {
        forget(&self.client, &self.owner(), setting).await
    }
}

impl ResourceHandle {
    /// Removes a setting that code once declared, and returns whether there was one. One that a live worker names is refused.
    ///
    /// The settings are `concurrency`, `rate`, those like `tier.pro.rate`, and `defined`, which stands for a declaration that
    /// named none. A resource that is left without any setting holds its jobs back.
    pub async fn forget_declared(&self, setting: &str) -> Result<bool, Error> {
        forget(&self.client, &self.owner(), setting).await
    }
}

async fn forget(client: &Client, owner: &Owner, setting: &str) -> Result<bool, Error> {
    let place = Place::parse(owner, setting)?;
    let sql = client.sql("select coalesce(evenkeel._forget_declared($1, $2, $3, $4), 'null')::text");
    let params = [&place.queue, &place.scope, &place.name, &place.field].map(|text| text.as_str().into());
    let old_value: Option<Value> = query_json(&mut client.database(), &sql, &params).await?;
    let was_declared = old_value.is_some();
    if was_declared {
        Redeclared { new: Declared { place, value: None }, old_value, worker: None }.log();
    }
    Ok(was_declared)
}
