//! `evenkeel tier`.

use std::collections::{BTreeMap, BTreeSet};

use clap::Subcommand;
use evenkeel_core::{GroupHandle, TierInfo, TierLimits, limit_kinds::Holder, with_limits};
use serde_json::{Value, json};

use crate::{
    app::App,
    failure::Result,
    guard::{IfNew, known_group, known_queue, known_tier},
    output::{Details, Table, text},
    paging, parse,
    terms::{Cleared, Terms},
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the tiers, with what each queue gives their groups and each resource their keys
    List {
        /// Only the tiers that have limits in this queue
        queue: Option<String>,
    },
    /// Set what a queue gives each group of a tier
    Set {
        /// The queue's name
        queue: String,
        /// The tier's name
        tier: String,
        #[command(flatten)]
        terms: Terms<GroupHandle>,
        /// Accept a queue or a tier that nothing uses yet
        #[arg(long)]
        create: bool,
    },
    /// Go back to the tier's limits in the code: those that are named, or else all
    Clear {
        /// The queue's name
        queue: String,
        /// The tier's name
        tier: String,
        #[command(flatten)]
        cleared: Cleared<GroupHandle>,
    },
    /// Put a group in a tier, on every queue
    Assign {
        /// The group's key
        #[arg(value_parser = parse::key, allow_negative_numbers = true)]
        group: String,
        /// The tier's name
        tier: String,
        /// Accept a tier that nothing uses yet, or a key that looks misspelt
        #[arg(long)]
        create: bool,
    },
    /// Take a group out of its tier
    Unassign {
        /// The group's key
        #[arg(value_parser = parse::key, allow_negative_numbers = true)]
        group: String,
    },
}

impl Command {
    pub(crate) async fn run(self, app: &App) -> Result {
        match self {
            Self::List { queue } => list(app, queue.as_deref()).await,
            Self::Set { queue, tier, terms, create } => set(app, &queue, &tier, &terms, IfNew::create(create)).await,
            Self::Clear { queue, tier, cleared } => clear(app, &queue, &tier, &cleared).await,
            Self::Assign { group, tier, create } => {
                known_tier(app, &tier, IfNew::create(create)).await?;
                known_group(app, None, &group, IfNew::create(create)).await?;
                app.client.assign_tier(&group, &tier).await?;
                let sentence = format!("The group {group:?} is in the tier {tier:?}.");
                app.output.say(&json!({ "group": group, "tier": tier }), sentence)
            }
            Self::Unassign { group } => {
                known_group(app, None, &group, IfNew::Refuse).await?;
                app.client.unassign_tier(&group).await?;
                app.output.say(&json!({ "group": group, "tier": null }), format!("The group {group:?} is in no tier."))
            }
        }
    }
}

async fn list(app: &App, only_queue: Option<&str>) -> Result {
    if let Some(queue) = only_queue {
        known_queue(app, queue, IfNew::Refuse).await?;
    }
    let tiers = paging::all(app.client.tiers()).await?;
    let (mut of_queues, mut of_resources) = (BTreeMap::new(), BTreeMap::new());
    for queue in tiers.iter().flat_map(TierInfo::queues).collect::<BTreeSet<_>>() {
        if only_queue.is_none_or(|only| only == queue) {
            of_queues.insert(queue.as_str(), app.client.queue(queue).tiers().await?);
        }
    }
    for resource in tiers.iter().flat_map(TierInfo::resources).filter(|_| only_queue.is_none()).collect::<BTreeSet<_>>()
    {
        of_resources.insert(resource.as_str(), app.client.resource(resource).tiers().await?);
    }

    let (mut values, mut rows) = (Vec::new(), Vec::new());
    for tier in &tiers {
        let (queues, resources) = (limits_for(tier, &of_queues), limits_for(tier, &of_resources));
        if queues.is_empty() && only_queue.is_some() {
            continue;
        } else if queues.is_empty() && resources.is_empty() {
            rows.push(row(tier, None, None, None));
        }
        rows.extend(queues.iter().map(|&(queue, it)| row(tier, Some(queue), Some(it), Some(it.weight().get()))));
        rows.extend(resources.iter().map(|&(name, it)| row(tier, Some(&format!("{name} (resource)")), Some(it), None)));
        values.push(json!({
            "name": tier.name(),
            "members": tier.members(),
            "limits": queues.iter().map(|&(queue, it)| to_json(queue, tier.name(), Some(it))).collect::<Value>(),
            "resources": resources.iter().map(|&(resource, it)| resource_to_json(resource, it)).collect::<Value>(),
        }));
    }
    let headings = ["TIER", ">MEMBERS", "QUEUE OR RESOURCE", ">LIMIT", "RATE", ">WEIGHT", ">MAX WAITING"];
    app.output.show(&json!({ "tiers": values }), Table::new(headings, rows))
}

/// The queues or resources that have limits for the tier, with those.
fn limits_for<'a>(tier: &TierInfo, owners: &'a BTreeMap<&str, Vec<TierLimits>>) -> Vec<(&'a str, &'a TierLimits)> {
    let of_tier = |all: &'a [TierLimits]| all.iter().find(|limits| limits.name() == tier.name());
    owners.iter().filter_map(|(&owner, all)| Some((owner, of_tier(all)?))).collect()
}

async fn set(app: &App, queue: &str, name: &str, terms: &Terms<GroupHandle>, if_new: IfNew) -> Result {
    let queue_now = known_queue(app, queue, if_new).await?;
    known_tier(app, name, if_new).await?;
    let own = limits_of(app, queue, name).await?.map(|tier| tier.limits(Holder::Group));
    terms.set(app.client.queue(queue).tier(name).change(), own.or(queue_now.map(|now| now.limits()))).await?;
    show(app, queue, name).await
}

async fn clear(app: &App, queue: &str, name: &str, cleared: &Cleared<GroupHandle>) -> Result {
    known_queue(app, queue, IfNew::Refuse).await?;
    known_tier(app, name, IfNew::Refuse).await?;
    cleared.clear(app.client.queue(queue).tier(name).change()).await?;
    show(app, queue, name).await
}

async fn show(app: &App, queue: &str, tier: &str) -> Result {
    let limits = limits_of(app, queue, tier).await?;
    let mut details = Details::default();
    details.add("Tier", tier).add("Queue", queue);
    match &limits {
        None => details.add("Limits", "none of its own"),
        Some(tier) => details.add_limits(tier.limits(Holder::Group)),
    };
    app.output.show(&to_json(queue, tier, limits.as_ref()), details)
}

async fn limits_of(app: &App, queue: &str, tier: &str) -> Result<Option<TierLimits>> {
    Ok(app.client.queue(queue).tiers().await?.into_iter().find(|limits| limits.name() == tier))
}

fn row(tier: &TierInfo, owner: Option<&str>, limits: Option<&TierLimits>, weight: Option<u32>) -> [String; 7] {
    [
        tier.name().to_owned(),
        tier.members().to_string(),
        text::or_dash(owner),
        text::or_dash(limits.map(|limits| limits.concurrency().get())),
        text::or_dash(limits.map(|limits| limits.rate().get())),
        text::or_dash(weight),
        // Only a queue's tier has a weight and a quota.
        text::or_dash(weight.and(limits).map(|limits| limits.max_waiting().get())),
    ]
}

fn to_json(queue: &str, tier: &str, limits: Option<&TierLimits>) -> Value {
    let unset = Holder::Group.terms().map(|term| (term.name(), Value::Null));
    let names = [("queue", queue), ("tier", tier)].map(|(field, name)| (field.to_owned(), json!(name)));
    with_limits(limits.map(|it| it.limits(Holder::Group)).unwrap_or_default(), unset.chain(names).collect())
}

fn resource_to_json(resource: &str, tier: &TierLimits) -> Value {
    with_limits(tier.limits(Holder::Key), json!({ "resource": resource, "tier": tier.name() }))
}
