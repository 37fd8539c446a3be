//! Whom a limit is for, and what code declares for them.

use std::collections::BTreeMap;

use super::{Declared, Place};
use crate::{
    Error,
    calls::owner::Owner,
    limit_kinds::{Amount, Holder, LimitKind},
    types::validate,
};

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
pub struct Terms(BTreeMap<LimitKind, Amount>);

impl Terms {
    /// Names one limit.
    pub fn set(&mut self, kind: LimitKind, amount: Amount) {
        self.0.insert(kind, amount);
    }

    /// These, and the limit too if it has an amount.
    pub fn and(mut self, kind: LimitKind, amount: Option<Amount>) -> Self {
        self.0.extend(amount.map(|amount| (kind, amount)));
        self
    }

    /// The first that this holder cannot have.
    pub(crate) fn foreign_to(&self, holder: Holder) -> Option<LimitKind> {
        self.0.keys().copied().find(|kind| !kind.is_for(holder))
    }

    /// The settings that are named.
    pub(crate) fn settings(&self, queue: &str, scope: Scope<'_>) -> Result<Vec<Declared>, Error> {
        // A tier's unlimited hides the queue's limit, and a resource's keeps it defined. Any other removes the setting.
        let stores_unlimited = matches!(scope, Scope::Tier(_)) || Owner::of_row(queue).is_resource();
        let [scope, name] = scope.validate()?;
        let settings = self.0.iter().map(|(kind, amount)| {
            let value = (stores_unlimited || !amount.is_unlimited()).then_some(amount.validate()?);
            Ok(Declared { place: Place::new(queue, [scope, name, kind.about().name]), value })
        });
        settings.collect()
    }
}
