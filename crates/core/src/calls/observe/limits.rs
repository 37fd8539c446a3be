//! The limits that a queue, a tier, a group, a resource and a key report.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::{GroupInfo, KeyInfo, LimitSource, QueueInfo, ResourceInfo, Setting, TierLimits};
use crate::{
    Limit, Rate,
    limit_kinds::{Amount, Holder, LimitKind, Term, Unit},
    types::rate::StoredRate,
};

/// All limits of one holder, in the order in which they are shown.
pub type Limits = Vec<(Term, Setting<Amount>)>;

/// The limits among a row's columns, by name. Each has three columns: its value, its source and what is declared.
#[derive(Debug, Clone)]
pub(super) struct LimitColumns(BTreeMap<String, Setting<Amount>>);

impl<'de> Deserialize<'de> for LimitColumns {
    fn deserialize<D: Deserializer<'de>>(row: D) -> Result<Self, D::Error> {
        let (row, mut settings) = (Value::deserialize(row)?, BTreeMap::new());
        for term in Holder::Queue.terms().chain(Holder::Group.terms()) {
            let name = term.name();
            let Some(source) = row.get(format!("{name}_source")) else { continue };
            let amount = |column: &str| read_amount(term.kind, &row[column]).map_err(<D::Error as de::Error>::custom);
            let (value, declared) = (amount(&name)?, amount(&format!("declared_{name}"))?);
            let source = LimitSource::deserialize(source).map_err(de::Error::custom)?;
            settings.insert(name, Setting { value, source, declared });
        }
        Ok(Self(settings))
    }
}

fn read_amount(kind: LimitKind, column: &Value) -> serde_json::Result<Amount> {
    Ok(match kind.about().unit {
        Unit::Count => Amount::Count(Option::<u32>::deserialize(column)?.map_or(Limit::UNLIMITED, Limit::from)),
        Unit::Rate => Amount::Rate(rate_column(column)?),
        Unit::Weight => Amount::Weight(u32::deserialize(column)?),
    })
}

/// Null means unlimited.
pub(super) fn rate_column<'de, D: Deserializer<'de>>(column: D) -> Result<Rate, D::Error> {
    Ok(Option::<StoredRate>::deserialize(column)?.map_or(Rate::UNLIMITED, Rate::from))
}

impl LimitColumns {
    pub(super) fn all(&self, holder: Holder) -> Limits {
        holder.terms().filter_map(|term| Some((term, *self.0.get(&term.name())?))).collect()
    }

    /// A row may lack a limit, as a resource's tier lacks a weight. It then has the default.
    fn get<T>(&self, term: Term, typed: fn(Amount) -> T) -> Setting<T> {
        let none = Amount::Count(Limit::UNLIMITED);
        let default = Setting { value: none, source: LimitSource::Default, declared: none };
        let Setting { value, source, declared } = self.0.get(&term.name()).copied().unwrap_or(default);
        Setting { value: typed(value), source, declared: typed(declared) }
    }
}

impl QueueInfo {
    /// The cap on the whole queue.
    pub fn concurrency(&self) -> Setting<Limit> {
        self.limits.get(LimitKind::Concurrency.of(Holder::Queue), Amount::count)
    }

    /// The rate of the whole queue.
    pub fn rate(&self) -> Setting<Rate> {
        self.limits.get(LimitKind::Rate.of(Holder::Queue), Amount::rate)
    }

    /// The limit of each group that has none of its own or from its tier.
    pub fn group_concurrency(&self) -> Setting<Limit> {
        self.limits.get(LimitKind::Concurrency.of(Holder::EachGroup), Amount::count)
    }

    /// The rate of each group that has none of its own or from its tier.
    pub fn group_rate(&self) -> Setting<Rate> {
        self.limits.get(LimitKind::Rate.of(Holder::EachGroup), Amount::rate)
    }

    /// The quota of each group that has none of its own or from its tier.
    pub fn max_waiting(&self) -> Setting<Limit> {
        self.limits.get(LimitKind::MaxWaiting.of(Holder::EachGroup), Amount::count)
    }

    #[doc(hidden)]
    pub fn limits(&self) -> Limits {
        self.limits.all(Holder::Queue)
    }
}

impl TierLimits {
    /// How many handlers of each group may run at once.
    pub fn concurrency(&self) -> Setting<Limit> {
        self.limits.get(LimitKind::Concurrency.of(Holder::Group), Amount::count)
    }

    /// How many jobs of each group may be claimed in a period.
    pub fn rate(&self) -> Setting<Rate> {
        self.limits.get(LimitKind::Rate.of(Holder::Group), Amount::rate)
    }

    /// How many shares of slot time each group gets.
    pub fn weight(&self) -> Setting<u32> {
        self.limits.get(LimitKind::Weight.of(Holder::Group), Amount::weight)
    }

    /// How many jobs of each group may be ready or scheduled before an enqueue is refused.
    pub fn max_waiting(&self) -> Setting<Limit> {
        self.limits.get(LimitKind::MaxWaiting.of(Holder::Group), Amount::count)
    }

    /// `holder` is a group for a queue's tier, and a key for a resource's.
    #[doc(hidden)]
    pub fn limits(&self, holder: Holder) -> Limits {
        self.limits.all(holder)
    }
}

impl GroupInfo {
    /// How many of its handlers may run at once.
    pub fn concurrency(&self) -> Setting<Limit> {
        self.limits.get(LimitKind::Concurrency.of(Holder::Group), Amount::count)
    }

    /// How many of its jobs may be claimed in a period.
    pub fn rate(&self) -> Setting<Rate> {
        self.limits.get(LimitKind::Rate.of(Holder::Group), Amount::rate)
    }

    /// How many shares of slot time it gets.
    pub fn weight(&self) -> Setting<u32> {
        self.limits.get(LimitKind::Weight.of(Holder::Group), Amount::weight)
    }

    /// How many of its jobs may be ready or scheduled before an enqueue is refused.
    pub fn max_waiting(&self) -> Setting<Limit> {
        self.limits.get(LimitKind::MaxWaiting.of(Holder::Group), Amount::count)
    }

    #[doc(hidden)]
    pub fn limits(&self) -> Limits {
        self.limits.all(Holder::Group)
    }
}

impl ResourceInfo {
    /// The limit of each key that has none of its own or from its tier.
    pub fn concurrency(&self) -> Setting<Limit> {
        self.limits.get(LimitKind::Concurrency.of(Holder::Resource), Amount::count)
    }

    /// The rate of each key that has none of its own or from its tier.
    pub fn rate(&self) -> Setting<Rate> {
        self.limits.get(LimitKind::Rate.of(Holder::Resource), Amount::rate)
    }

    #[doc(hidden)]
    pub fn limits(&self) -> Limits {
        self.limits.all(Holder::Resource)
    }
}

impl KeyInfo {
    /// The cost that may run at once under it.
    pub fn concurrency(&self) -> Setting<Limit> {
        self.limits.get(LimitKind::Concurrency.of(Holder::Key), Amount::count)
    }

    /// The cost that may start in a period under it.
    pub fn rate(&self) -> Setting<Rate> {
        self.limits.get(LimitKind::Rate.of(Holder::Key), Amount::rate)
    }

    #[doc(hidden)]
    pub fn limits(&self) -> Limits {
        self.limits.all(Holder::Key)
    }
}
