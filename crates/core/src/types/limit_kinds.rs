//! The kinds of limit. Changes, declarations and reports, the command's flags and the dashboard's forms all take their lists
//! and their wording from here. This serves our own crates alone, and may change in any release.

use std::fmt;

use serde_json::{Value, json};

use crate::{Error, Limit, Rate};

pub const MOST_WEIGHT: u32 = 1000;

/// A kind of limit, and so a column of `_limit`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LimitKind {
    Concurrency,
    Rate,
    Weight,
    MaxWaiting,
}

/// How one kind of limit is named and measured, and who can have it.
#[derive(Debug)]
pub struct About {
    /// Its name in methods, columns and flags.
    pub name: &'static str,
    /// What a sentence calls it.
    pub noun: &'static str,
    /// What a form calls it.
    pub title: &'static str,
    pub example: &'static str,
    pub unit: Unit,
    /// What it means for the [`Holder`] that takes the place of `{}`.
    pub meaning: &'static str,
    holders: &'static [Holder],
}

impl LimitKind {
    /// Every kind, in the order in which they are shown.
    pub const ALL: &[Self] = &[Self::Concurrency, Self::Rate, Self::Weight, Self::MaxWaiting];

    pub fn about(self) -> About {
        use Holder::{EachGroup, Group, Key, Queue, Resource};
        match self {
            Self::Concurrency => About {
                name: "concurrency",
                noun: "limit",
                title: "Limit",
                example: "4, or unlimited",
                unit: Unit::Count,
                meaning: "How many handlers of {} may run at once",
                holders: &[Queue, EachGroup, Group, Resource, Key],
            },
            Self::Rate => About {
                name: "rate",
                noun: "rate",
                title: "Rate",
                example: "20/s",
                unit: Unit::Rate,
                meaning: "How many jobs of {} may start in a period",
                holders: &[Queue, EachGroup, Group, Resource, Key],
            },
            Self::Weight => About {
                name: "weight",
                noun: "weight",
                title: "Weight",
                example: "1 to 1000",
                unit: Unit::Weight,
                meaning: "How many shares of slot time {} gets",
                holders: &[Group],
            },
            Self::MaxWaiting => About {
                name: "max_waiting",
                noun: "quota",
                title: "Most waiting jobs",
                example: "10000, or unlimited",
                unit: Unit::Count,
                meaning: "How many jobs of {} may be ready or scheduled before an enqueue is refused",
                holders: &[EachGroup, Group],
            },
        }
    }

    pub fn of(self, holder: Holder) -> Term {
        Term { kind: self, holder }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.about().name == name)
    }

    pub(crate) fn is_for(self, holder: Holder) -> bool {
        self.about().holders.contains(&holder)
    }
}

/// Whom a limit binds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    /// All groups of a queue together.
    Queue,
    /// Each group of a queue.
    EachGroup,
    /// One group, or each of a tier.
    Group,
    /// Each key of a resource.
    Resource,
    /// One key, or each of a tier.
    Key,
}

impl Holder {
    /// All that can be set on it. On a queue, that begins with the limits of each group.
    pub fn terms(self) -> impl Iterator<Item = Term> {
        let holders = (self == Self::Queue).then_some(Self::EachGroup).into_iter().chain([self]);
        let terms = holders.flat_map(|holder| LimitKind::ALL.iter().map(move |kind| kind.of(holder)));
        terms.filter(|term| term.kind.is_for(term.holder))
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Queue => "the whole queue",
            Self::EachGroup => "each group",
            Self::Group => "a group",
            Self::Resource => "each key",
            Self::Key => "a key",
        })
    }
}

/// One thing that can be set, such as a queue's `group_rate`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Term {
    pub kind: LimitKind,
    pub holder: Holder,
}

impl Term {
    /// Its name in methods, columns and JSON. That has `group_` where the plain name is taken by the whole queue.
    pub fn name(self) -> String {
        let is_taken = self.holder == Holder::EachGroup && self.kind.is_for(Holder::Queue);
        format!("{}{}", if is_taken { "group_" } else { "" }, self.kind.about().name)
    }

    /// Its name in flags and forms.
    pub fn flag(self) -> String {
        self.name().replace('_', "-")
    }
}

/// Which variant of [`Amount`] a kind of limit takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Count,
    Rate,
    Weight,
}

/// The value of any kind of limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Amount {
    Count(Limit),
    Rate(Rate),
    Weight(u32),
}

impl Amount {
    pub(crate) fn count(self) -> Limit {
        if let Self::Count(limit) = self { limit } else { Limit::UNLIMITED }
    }

    /// Any other amount allows every rate.
    pub fn rate(self) -> Rate {
        if let Self::Rate(rate) = self { rate } else { Rate::UNLIMITED }
    }

    pub(crate) fn weight(self) -> u32 {
        if let Self::Weight(weight) = self { weight } else { 1 }
    }

    pub(crate) fn is_unlimited(self) -> bool {
        matches!(self, Self::Count(Limit::UNLIMITED) | Self::Rate(Rate::UNLIMITED))
    }

    /// The amount as its column of `_limit` takes it.
    pub(crate) fn validate(self) -> Result<Value, Error> {
        match self {
            Self::Count(limit) => Ok(json!(limit.validate()?)),
            Self::Rate(rate) => Ok(json!(rate.validate()?)),
            Self::Weight(weight @ 1..=MOST_WEIGHT) => Ok(json!(weight)),
            Self::Weight(weight) => {
                let advice = if weight == 0 { ". To start nothing, pause" } else { "" };
                Err(Error::invalid(format!("the weight is {weight}, and must be from 1 to {MOST_WEIGHT}{advice}")))
            }
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(limit) => limit.fmt(f),
            Self::Rate(rate) => rate.fmt(f),
            Self::Weight(weight) => weight.fmt(f),
        }
    }
}
