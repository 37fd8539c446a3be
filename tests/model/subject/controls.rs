//! Changes controls, as operators and starting workers do.

use evenkeel::{Error, Kind, Limit, QueueHandle};
use evenkeel_core::engine::{self, Declaration, Declarations};

use super::{Subject, time};
use crate::model::operation::{Answer, Control, DAY, PERIOD_DAYS, RESOURCES, Rate, Scope, Setting, Terms, UNLIMITED};

impl Subject {
    /// Has a worker start, declare and leave.
    pub(super) async fn declare(&mut self, queues: &[(&str, &Declaration)], kinds: &[Kind]) {
        let served: Vec<_> = self.queue_ids.values().map(|&queue| (queue, "unused")).collect();
        let worker = self.session.join("declarer", 1, DAY, &served, &[]).await.unwrap();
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
            Control::Set { queue, scope, setting } if RESOURCES.contains(&queue) => {
                let (scope, name) = match scope {
                    Scope::Queue => ("queue", ""),
                    Scope::Groups => ("groups", ""),
                    Scope::Tier(tier) => ("tier", tier),
                    Scope::Group(key) => ("group", key),
                };
                let columns = match setting {
                    Setting::Concurrency(limit) => serde_json::json!({ "concurrency": limit }),
                    Setting::Rate(rate) => {
                        serde_json::json!({ "rate": rate.filter(|it| it.claims != UNLIMITED).map(|it| {
                        serde_json::json!({ "claims": it.claims, "period_seconds": (DAY * PERIOD_DAYS).as_secs(), "burst": it.burst })
                    }) })
                    }
                    Setting::Paused(paused) => serde_json::json!({ "paused": paused.then_some(true) }),
                    Setting::Weight(_) => unreachable!(),
                };
                let set = format!("select evenkeel._set_limits(chr(1) || '{queue}', '{scope}', '{name}', '{columns}')");
                self.fixture.execute(&set).await;
            }
            Control::Snooze { queue, group, days } if RESOURCES.contains(&queue) => {
                let snooze = format!("select evenkeel._snooze_group(chr(1) || '{queue}', '{group}', {days} * 86400)");
                self.fixture.execute(&snooze).await;
            }
            Control::Set { queue, scope, setting } => set(&client.queue(queue), scope, setting).await.unwrap(),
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
                client.queue(queue).group(group).snooze(DAY * days).await.unwrap()
            }
            Control::Pass { days } => self.fixture.execute(&time::pass(days)).await,
        }
        Answer::Nothing
    }
}

async fn set(queue: &QueueHandle, scope: Scope, setting: Setting) -> Result<(), Error> {
    use Setting::{Concurrency, Paused, Rate, Weight};
    match (scope, setting) {
        (Scope::Queue, Concurrency(Some(limit))) => queue.set_concurrency(limit_of(limit)).await,
        (Scope::Queue, Concurrency(None)) => queue.clear_concurrency().await,
        (Scope::Queue, Rate(Some(rate))) => queue.set_rate(rate.into()).await,
        (Scope::Queue, Rate(None)) => queue.clear_rate().await,
        (Scope::Queue, Paused(true)) => queue.pause().await,
        (Scope::Queue, Paused(false)) => queue.resume().await,
        (Scope::Groups, Concurrency(Some(limit))) => queue.set_group_concurrency(limit_of(limit)).await,
        (Scope::Groups, Concurrency(None)) => queue.clear_group_concurrency().await,
        (Scope::Groups, Rate(Some(rate))) => queue.set_group_rate(rate.into()).await,
        (Scope::Groups, Rate(None)) => queue.clear_group_rate().await,
        (Scope::Tier(tier), Concurrency(Some(limit))) => queue.tier(tier).set_concurrency(limit_of(limit)).await,
        (Scope::Tier(tier), Concurrency(None)) => queue.tier(tier).clear_concurrency().await,
        (Scope::Tier(tier), Rate(Some(rate))) => queue.tier(tier).set_rate(rate.into()).await,
        (Scope::Tier(tier), Rate(None)) => queue.tier(tier).clear_rate().await,
        (Scope::Tier(tier), Weight(Some(weight))) => queue.tier(tier).set_weight(weight).await,
        (Scope::Tier(tier), Weight(None)) => queue.tier(tier).clear_weight().await,
        (Scope::Group(group), Concurrency(Some(limit))) => queue.group(group).set_concurrency(limit_of(limit)).await,
        (Scope::Group(group), Concurrency(None)) => queue.group(group).clear_concurrency().await,
        (Scope::Group(group), Rate(Some(rate))) => queue.group(group).set_rate(rate.into()).await,
        (Scope::Group(group), Rate(None)) => queue.group(group).clear_rate().await,
        (Scope::Group(group), Weight(Some(weight))) => queue.group(group).set_weight(weight).await,
        (Scope::Group(group), Weight(None)) => queue.group(group).clear_weight().await,
        (Scope::Group(group), Paused(true)) => queue.group(group).pause().await,
        (Scope::Group(group), Paused(false)) => queue.group(group).resume().await,
        (Scope::Queue | Scope::Groups, Weight(_)) | (Scope::Groups | Scope::Tier(_), Paused(_)) => unreachable!(),
    }
}

fn declaration(all_terms: &[(Scope, Terms)]) -> Declaration {
    let mut declaration = Declaration::default();
    for &(scope, Terms { concurrency, rate, weight, .. }) in all_terms {
        let terms = engine::Terms { concurrency: concurrency.map(limit_of), rate: rate.map(Into::into), weight };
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
