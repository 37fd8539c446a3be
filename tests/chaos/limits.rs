//! What has been declared and set for one queue or resource, and what follows from it for each group or key.

use std::collections::BTreeMap;

use evenkeel::Rate;

use crate::chaos::protocol::{CAP, GROUP_LIMIT, GROUP_RATE, QUEUE_RATE, TIERS};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Queue,
    Groups,
    Tier(&'static str),
    Group(String),
}

/// What an operator can do. `None` clears.
#[derive(Debug, Clone)]
pub(crate) enum Change {
    Concurrency(Scope, Option<usize>),
    Rate(Scope, Option<Rate>),
    Paused(Scope, bool),
    Assign(Vec<String>, &'static str),
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Terms {
    pub(crate) concurrency: Option<usize>,
    pub(crate) rate: Option<Rate>,
    pub(crate) paused: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Limits {
    declared: BTreeMap<Scope, Terms>,
    set: BTreeMap<Scope, Terms>,
    tiers: BTreeMap<String, &'static str>,
}

impl Limits {
    /// What every worker declares of the metered queue.
    pub(crate) fn declared() -> Self {
        let tiers = TIERS.map(|(name, limit, rate, _)| (Scope::Tier(name), limit, rate));
        let all = [(Scope::Queue, CAP, QUEUE_RATE), (Scope::Groups, GROUP_LIMIT, GROUP_RATE)].into_iter().chain(tiers);
        let terms = |limit, rate| Terms { concurrency: Some(limit), rate: Some(rate), paused: false };
        Self { declared: all.map(|(scope, limit, rate)| (scope, terms(limit, rate))).collect(), ..Self::default() }
    }

    pub(crate) fn after(mut self, change: Change) -> Self {
        match change {
            Change::Concurrency(scope, limit) => self.set.entry(scope).or_default().concurrency = limit,
            Change::Rate(scope, rate) => self.set.entry(scope).or_default().rate = rate,
            Change::Paused(scope, paused) => self.set.entry(scope).or_default().paused = paused,
            Change::Assign(groups, tier) => self.tiers.extend(groups.into_iter().map(|group| (group, tier))),
        }
        self
    }

    /// What holds for the whole queue or for one group. Each setting comes from the first place that has it.
    pub(crate) fn terms(&self, scope: &Scope) -> Terms {
        let mut scopes = vec![scope.clone()];
        if let Scope::Group(group) = scope {
            scopes.extend(self.tiers.get(group).copied().map(Scope::Tier));
            scopes.push(Scope::Groups);
        }
        let found = || scopes.iter().flat_map(|scope| [self.set.get(scope), self.declared.get(scope)]).flatten();
        Terms {
            concurrency: found().find_map(|terms| terms.concurrency),
            rate: found().find_map(|terms| terms.rate).filter(|&rate| rate != Rate::UNLIMITED),
            paused: found().any(|terms| terms.paused),
        }
    }
}

impl Scope {
    /// Those whose limits a job of this group must keep.
    pub(crate) fn around(group: Option<&String>) -> impl Iterator<Item = Self> + use<> {
        [Self::Queue].into_iter().chain(group.cloned().map(Self::Group))
    }
}
