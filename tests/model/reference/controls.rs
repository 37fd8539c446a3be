//! What tiers, limits, rates, pauses and snoozes let a queue or a group start.

use std::{collections::BTreeMap, time::Duration};

use evenkeel_tests::DAY;

use crate::model::operation::{Control, NO_GROUP, Name, PERIOD_DAYS, Rate, Scope, Setting, Terms, UNLIMITED};

#[derive(Default)]
pub(super) struct Controls {
    pub(super) today: u32,
    set: BTreeMap<(Name, Scope), Terms>,
    declared: BTreeMap<(Name, Scope), Terms>,
    tiers: BTreeMap<Name, Name>,
    buckets: BTreeMap<(Name, Scope), Bucket>,
    /// The day on which each ends.
    snoozes: BTreeMap<(Name, Scope), u32>,
}

/// A claim spends `PERIOD_DAYS`, so that a day refills a rate's `claims` and all sums are whole.
struct Bucket {
    spent: u32,
    spent_on: u32,
    refilled_on: u32,
}

/// Of a whole queue, of one group, or of a resource's key.
pub(super) struct Standing {
    /// How many jobs may start.
    pub(super) room: usize,
    pub(super) weight: usize,
    /// It is paused, snoozed, throttled or limited to 0.
    pub(super) is_held: bool,
    /// Set if time will end that.
    pub(super) held_for_days: Option<u32>,
    /// The largest cost that can ever fit.
    pub(super) most_cost: u32,
}

impl Controls {
    pub(super) fn apply(&mut self, control: &Control) {
        match *control {
            Control::Set { queue, scope, setting } => {
                let terms = self.set.entry((queue, scope)).or_default();
                match setting {
                    Setting::Concurrency(limit) => terms.concurrency = limit,
                    Setting::Rate(rate) => terms.rate = rate,
                    Setting::Weight(weight) => terms.weight = weight,
                    Setting::Paused(true) => terms.paused = true,
                    Setting::Paused(false) => {
                        terms.paused = false;
                        self.snoozes.remove(&(queue, scope));
                    }
                }
            }
            Control::Declare { queue, ref terms } => {
                for &(scope, named) in terms {
                    let declared = self.declared.entry((queue, scope)).or_default();
                    declared.concurrency = named.concurrency.or(declared.concurrency);
                    declared.rate = named.rate.or(declared.rate);
                    declared.weight = named.weight.or(declared.weight);
                }
            }
            Control::Assign { ref groups, tier: Some(tier) } => self.tiers.extend(groups.iter().map(|&it| (it, tier))),
            Control::Assign { ref groups, tier: None } => self.tiers.retain(|group, _| !groups.contains(group)),
            Control::Snooze { queue, group, days } => self.snooze(queue, group, DAY * days),
            Control::Pass { days } => self.today += days,
        }
    }

    pub(super) fn snooze(&mut self, queue: Name, group: Name, delay: Duration) {
        let until = self.snoozes.entry((queue, Scope::Group(group))).or_default();
        *until = (*until).max(self.today + (delay.as_secs() / DAY.as_secs()) as u32);
    }

    pub(super) fn standing(&self, queue: Name, scope: Scope, running: usize) -> Standing {
        let terms = self.terms(queue, scope);
        let free = terms.concurrency.map_or(usize::MAX, |limit| (limit as usize).saturating_sub(running));
        let snoozed_days = self.snoozes.get(&(queue, scope)).map_or(0, |until| until.saturating_sub(self.today));
        let (claims, throttled_days) = terms.rate.map_or((usize::MAX, 0), |rate| {
            let left = rate.burst * PERIOD_DAYS - self.spent(queue, scope, rate);
            ((left / PERIOD_DAYS) as usize, PERIOD_DAYS.saturating_sub(left).div_ceil(rate.claims))
        });
        let (is_stopped, days) = (terms.paused || terms.concurrency == Some(0), snoozed_days.max(throttled_days));
        let bounds = [terms.concurrency.filter(|&limit| limit > 0), terms.rate.map(|rate| rate.burst)];
        Standing {
            room: if is_stopped || days > 0 { 0 } else { free.min(claims) },
            weight: terms.weight.unwrap_or(1) as usize,
            is_held: is_stopped || days > 0,
            held_for_days: (!is_stopped && days > 0).then_some(days),
            most_cost: bounds.into_iter().flatten().min().unwrap_or(UNLIMITED),
        }
    }

    pub(super) fn charge(&mut self, queue: Name, scope: Scope, cost: u32) {
        if let Some(rate) = self.terms(queue, scope).rate {
            let spent = self.spent(queue, scope, rate) + cost * PERIOD_DAYS;
            let refilled_on = self.today + spent.div_ceil(rate.claims);
            self.buckets.insert((queue, scope), Bucket { spent, spent_on: self.today, refilled_on });
        }
    }

    /// That goes by the rate of a bucket's last claim, so it shows where the rate has been lowered since.
    pub(super) fn forget_full_buckets(&mut self) {
        self.buckets.retain(|_, bucket| bucket.refilled_on > self.today);
    }

    fn spent(&self, queue: Name, scope: Scope, rate: Rate) -> u32 {
        self.buckets.get(&(queue, scope)).map_or(0, |bucket| {
            bucket.spent.min(rate.burst * PERIOD_DAYS).saturating_sub((self.today - bucket.spent_on) * rate.claims)
        })
    }

    /// Each setting comes from the first place that has it.
    fn terms(&self, queue: Name, scope: Scope) -> Terms {
        let scopes = match scope {
            Scope::Group(NO_GROUP) => [None; 3],
            Scope::Group(group) => [Some(scope), self.tiers.get(group).copied().map(Scope::Tier), Some(Scope::Groups)],
            _ => [Some(scope), None, None],
        };
        let places = scopes.into_iter().flatten().map(|scope| (queue, scope));
        let found: Vec<_> = places.flat_map(|key| [self.set.get(&key), self.declared.get(&key)]).flatten().collect();
        Terms {
            concurrency: found.iter().find_map(|terms| terms.concurrency),
            rate: found.iter().find_map(|terms| terms.rate).filter(|rate| rate.claims != UNLIMITED),
            weight: found.iter().find_map(|terms| terms.weight),
            paused: found.iter().any(|terms| terms.paused),
        }
    }
}
