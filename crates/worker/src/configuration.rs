//! Queues, tiers and resources as a configuration file has them. A key that is not known is an error, so that no mistyped limit is lost.

use std::time::Duration;

use evenkeel_core::{
    Limit, Rate,
    engine::{Declaration, ResourceDeclaration, Terms},
};
use serde::{Deserialize, Deserializer, de};

use crate::{Queue, Resource, Tier, queue::Share};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the settings of a queue")]
pub(crate) struct QueueSettings {
    name: String,
    concurrency: Option<Limit>,
    rate: Option<Rate>,
    #[serde(alias = "group-concurrency")]
    group_concurrency: Option<Limit>,
    #[serde(alias = "group-rate")]
    group_rate: Option<Rate>,
    #[serde(alias = "max-waiting")]
    max_waiting: Option<Limit>,
    #[serde(default)]
    tiers: Vec<Tier>,
    slots: Option<usize>,
    #[serde(alias = "group-slots")]
    group_slots: Option<usize>,
    #[serde(default, alias = "keep-succeeded", deserialize_with = "duration")]
    keep_succeeded: Option<Duration>,
    #[serde(default, alias = "keep-dead", deserialize_with = "duration")]
    keep_dead: Option<Duration>,
    #[serde(default, alias = "keep-cancelled", deserialize_with = "duration")]
    keep_cancelled: Option<Duration>,
}

impl From<QueueSettings> for Queue {
    fn from(it: QueueSettings) -> Self {
        let declaration = Declaration {
            queue: Terms { concurrency: it.concurrency, rate: it.rate, ..Terms::default() },
            groups: Terms {
                concurrency: it.group_concurrency,
                rate: it.group_rate,
                weight: None,
                max_waiting: it.max_waiting,
            },
            tiers: named_terms(it.tiers),
            keep_succeeded: it.keep_succeeded,
            keep_dead: it.keep_dead,
            keep_cancelled: it.keep_cancelled,
        };
        Self { name: it.name, declaration, share: Share { slots: it.slots, group_slots: it.group_slots } }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the settings of a tier")]
pub(crate) struct TierSettings {
    name: String,
    concurrency: Option<Limit>,
    rate: Option<Rate>,
    weight: Option<u32>,
    #[serde(alias = "max-waiting")]
    max_waiting: Option<Limit>,
}

impl From<TierSettings> for Tier {
    fn from(TierSettings { name, concurrency, rate, weight, max_waiting }: TierSettings) -> Self {
        Self { name, terms: Terms { concurrency, rate, weight, max_waiting } }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the settings of a resource")]
pub(crate) struct ResourceSettings {
    name: String,
    concurrency: Option<Limit>,
    rate: Option<Rate>,
    #[serde(default)]
    tiers: Vec<Tier>,
}

impl From<ResourceSettings> for Resource {
    fn from(ResourceSettings { name, concurrency, rate, tiers }: ResourceSettings) -> Self {
        Self(ResourceDeclaration {
            name,
            keys: Terms { concurrency, rate, ..Terms::default() },
            tiers: named_terms(tiers),
        })
    }
}

fn named_terms(tiers: Vec<Tier>) -> Vec<(String, Terms)> {
    tiers.into_iter().map(|tier| (tier.name, tier.terms)).collect()
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let parse =
        |text: String| evenkeel_duration::parse(&text).map_err(|fault| de::Error::custom(format!("{text:?} {fault}")));
    Option::<String>::deserialize(deserializer)?.map(parse).transpose()
}
