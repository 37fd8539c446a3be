//! Changes controls, as operators and starting workers do.

use evenkeel::{Client, Kind, Limit, call::ChangeLimits};
use evenkeel_core::{
    engine::{self, Declaration, Declarations},
    limit_kinds::{Amount, LimitKind},
};
use evenkeel_tests::DAY;

use super::{Subject, time};
use crate::model::operation::{Answer, Control, Name, PERIOD_DAYS, RESOURCES, Rate, Scope, Setting, Terms, UNLIMITED};

impl Subject {
    /// Has a worker start, declare and leave.
    pub(super) async fn declare(&mut self, queues: &[(&str, &Declaration)], kinds: &[Kind]) {
        let served: Vec<_> = self.queue_ids.values().map(|&queue| (queue, "unused")).collect();
        let worker = self.session.join("declarer", 1, DAY, &served, &[], None).await.unwrap();
        self.session.declare(worker, &mut Declarations::new(queues, kinds, None).unwrap()).await.unwrap();
        assert!(self.session.leave(worker).await.unwrap());
    }

    /// A setting for a tier without members keeps them defined, whatever else is cleared.
    pub(super) async fn define_resources(&mut self) {
        for queue in RESOURCES {
            self.control(&Control::Set { queue, scope: Scope::Tier("unused"), setting: Setting::Concurrency(Some(1)) })
                .await;
        }
    }

    pub(super) async fn control(&mut self, control: &Control) -> Answer {
        let client = &self.fixture.client;
        match *control {
            Control::Set { queue, scope, setting } => change(client, queue, scope, setting).await.unwrap(),
            Control::Declare { queue, ref terms } => self.declare(&[(queue, &declaration(terms))], &[]).await,
            Control::Assign { ref groups, tier: Some(tier) } => {
                client.assign_tiers(groups.iter().map(|&group| (group, tier))).await.unwrap();
            }
            Control::Assign { ref groups, tier: None } => {
                for &group in groups {
                    client.unassign_tier(group).await.unwrap();
                }
            }
            Control::Snooze { queue, group, days } => {
                begin_change(client, queue, Scope::Group(group)).snooze(DAY * days).await.unwrap();
            }
            Control::Pass { days } => self.fixture.execute(&time::pass(days)).await,
        }
        Answer::Nothing
    }
}

fn begin_change(client: &Client, owner: Name, scope: Scope) -> ChangeLimits {
    match (RESOURCES.contains(&owner), scope) {
        (false, Scope::Queue | Scope::Groups) => client.queue(owner).change(),
        (false, Scope::Tier(tier)) => client.queue(owner).tier(tier).change(),
        (false, Scope::Group(group)) => client.queue(owner).group(group).change(),
        (true, Scope::Queue | Scope::Groups) => client.resource(owner).change(),
        (true, Scope::Tier(tier)) => client.resource(owner).tier(tier).change(),
        (true, Scope::Group(key)) => client.resource(owner).key(key).change(),
    }
}

fn change(client: &Client, owner: Name, scope: Scope, setting: Setting) -> ChangeLimits {
    let change = begin_change(client, owner, scope);
    let is_of_each_group = scope == Scope::Groups && !RESOURCES.contains(&owner);
    match setting {
        Setting::Concurrency(Some(limit)) if is_of_each_group => change.group_concurrency(limit_of(limit)),
        Setting::Concurrency(None) if is_of_each_group => change.clear_group_concurrency(),
        Setting::Rate(Some(rate)) if is_of_each_group => change.group_rate(rate.into()),
        Setting::Rate(None) if is_of_each_group => change.clear_group_rate(),
        Setting::Concurrency(Some(limit)) => change.concurrency(limit_of(limit)),
        Setting::Concurrency(None) => change.clear_concurrency(),
        Setting::Rate(Some(rate)) => change.rate(rate.into()),
        Setting::Rate(None) => change.clear_rate(),
        Setting::Weight(Some(weight)) => change.weight(weight),
        Setting::Weight(None) => change.clear_weight(),
        Setting::Paused(true) => change.pause(),
        Setting::Paused(false) => change.resume(),
    }
}

fn declaration(all_terms: &[(Scope, Terms)]) -> Declaration {
    let mut declaration = Declaration::default();
    for &(scope, Terms { concurrency, rate, weight, .. }) in all_terms {
        let terms = engine::Terms::default()
            .and(LimitKind::Concurrency, concurrency.map(|limit| Amount::Count(limit_of(limit))))
            .and(LimitKind::Rate, rate.map(|rate| Amount::Rate(rate.into())))
            .and(LimitKind::Weight, weight.map(Amount::Weight));
        match scope {
            Scope::Queue => declaration.queue = terms,
            Scope::Groups => declaration.groups = terms,
            Scope::Tier(tier) => declaration.tiers.push((tier.to_owned(), terms)),
            Scope::Group(_) => unreachable!("code declares nothing of one group"),
        }
    }
    declaration
}

fn limit_of(handlers: u32) -> Limit {
    if handlers == UNLIMITED { Limit::UNLIMITED } else { handlers.into() }
}

impl From<Rate> for evenkeel::Rate {
    fn from(Rate { claims, burst }: Rate) -> Self {
        if claims == UNLIMITED { Self::UNLIMITED } else { Self::new(claims, DAY * PERIOD_DAYS).with_burst(burst) }
    }
}
