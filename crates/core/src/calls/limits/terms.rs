//! Whom a limit is for, and what code declares for them.

use serde_json::json;

use super::{Declared, Place};
use crate::{Error, Limit, Rate, calls::owner::Owner, types::validate};

const MOST_WEIGHT: u32 = 1000;

/// Whom a limit is for.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Scope<'a> {
    Queue,
    Groups,
    Tier(&'a str),
    Group(&'a str),
}

impl<'a> Scope<'a> {
    /// The columns `scope` and `name`.
    pub(crate) fn validate(self) -> Result<[&'a str; 2], Error> {
        match self {
            Self::Queue => Ok(["queue", ""]),
            Self::Groups => Ok(["groups", ""]),
            Self::Tier(name) => validate::name("tier", name).map(|()| ["tier", name]),
            Self::Group(key) => validate::group_key(key).map(|()| ["group", key]),
        }
    }
}

/// What code declares for one scope.
#[derive(Debug, Clone, Default)]
pub struct Terms {
    /// Handlers at once.
    pub concurrency: Option<Limit>,
    /// Claims in a period.
    pub rate: Option<Rate>,
    /// Shares of slot time.
    pub weight: Option<u32>,
    /// Jobs that are ready or scheduled.
    pub max_waiting: Option<Limit>,
}

impl Terms {
    /// The settings that are named.
    pub(crate) fn settings(&self, queue: &str, scope: Scope<'_>) -> Result<Vec<Declared>, Error> {
        // A tier's unlimited hides the queue's limit, and a resource's keeps it defined. Any other removes the setting.
        let stores_unlimited = matches!(scope, Scope::Tier(_)) || Owner::of_row(queue).is_resource();
        let [scope, name] = scope.validate()?;
        let has_no_limit = self.concurrency == Some(Limit::UNLIMITED);
        let has_no_quota = self.max_waiting == Some(Limit::UNLIMITED);
        let has_no_rate = self.rate.is_some_and(|rate| rate.is_unlimited());
        let fields = [
            ("concurrency", json!(self.concurrency.map(Limit::validate).transpose()?), has_no_limit),
            ("rate", json!(self.rate.map(Rate::validate).transpose()?), has_no_rate),
            ("max_waiting", json!(self.max_waiting.map(Limit::validate).transpose()?), has_no_quota),
            ("weight", json!(self.weight.map(validate_weight).transpose()?), false),
        ];
        let named = fields.into_iter().filter(|(_, value, _)| !value.is_null());
        let settings = named.map(|(field, value, is_unlimited)| Declared {
            place: Place::new(queue, [scope, name, field]),
            value: (stores_unlimited || !is_unlimited).then_some(value),
        });
        Ok(settings.collect())
    }
}

pub(super) fn validate_weight(weight: u32) -> Result<u32, Error> {
    if (1..=MOST_WEIGHT).contains(&weight) {
        return Ok(weight);
    }
    let advice = if weight == 0 { ". To start nothing, pause" } else { "" };
    Err(Error::invalid(format!("the weight is {weight}, and must be from 1 to {MOST_WEIGHT}{advice}")))
}
