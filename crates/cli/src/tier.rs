//! `evenkeel tier`.

use std::convert::identity;

use clap::Subcommand;
use evenkeel_core::{TierInfo, TierLimits};
use serde_json::{Value, json};

use crate::{
    app::App,
    failure::Result,
    guard::{IfNew, known_group, known_queue, known_tier},
    output::{Details, Table, json, text},
    paging, parse,
    terms::{Cleared, Terms},
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the tiers, with what each queue gives their groups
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
        terms: Terms,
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
        cleared: Cleared,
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
    let (mut values, mut rows) = (Vec::new(), Vec::new());
    for tier in paging::all(app.client.tiers()).await? {
        let mut limits = Vec::new();
        for queue in tier.queues().iter().filter(|queue| only_queue.is_none_or(|only| only == queue.as_str())) {
            limits.extend(limits_of(app, queue, tier.name()).await?.map(|found| (queue, found)));
        }
        if limits.is_empty() && only_queue.is_some() {
            continue;
        } else if limits.is_empty() {
            rows.push(row(&tier, None, None));
        }
        rows.extend(limits.iter().map(|(queue, limits)| row(&tier, Some(queue.as_str()), Some(limits))));
        let limits: Value = limits.iter().map(|(queue, limits)| to_json(queue, tier.name(), Some(limits))).collect();
        values.push(json!({ "name": tier.name(), "members": json::figure(tier.members()), "limits": limits, "resources": tier.resources() }));
    }
    app.output
        .show(&json!({ "tiers": values }), Table::new(["TIER", ">MEMBERS", "QUEUE", ">LIMIT", "RATE", ">WEIGHT"], rows))
}

async fn set(app: &App, queue: &str, name: &str, terms: &Terms, if_new: IfNew) -> Result {
    let queue_now = known_queue(app, queue, if_new).await?;
    known_tier(app, name, if_new).await?;
    let in_effect =
        limits_of(app, queue, name).await?.map(|limits| limits.rate()).or(queue_now.map(|now| now.group_rate()));
    terms.set(app.client.queue(queue).tier(name).change(), in_effect.map(|rate| rate.get())).await?;
    show(app, queue, name).await
}

async fn clear(app: &App, queue: &str, name: &str, cleared: &Cleared) -> Result {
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
        Some(limits) => details
            .add("Concurrency", text::setting(limits.concurrency(), identity))
            .add("Rate", text::setting(limits.rate(), identity))
            .add("Weight", text::setting(limits.weight(), identity)),
    };
    app.output.show(&to_json(queue, tier, limits.as_ref()), details)
}

async fn limits_of(app: &App, queue: &str, tier: &str) -> Result<Option<TierLimits>> {
    Ok(app.client.queue(queue).tiers().await?.into_iter().find(|limits| limits.name() == tier))
}

fn row(tier: &TierInfo, queue: Option<&str>, limits: Option<&TierLimits>) -> [String; 6] {
    [
        tier.name().to_owned(),
        tier.members().to_string(),
        text::or_dash(queue),
        text::or_dash(limits.map(|limits| limits.concurrency().get())),
        text::or_dash(limits.map(|limits| limits.rate().get())),
        text::or_dash(limits.map(|limits| limits.weight().get())),
    ]
}

fn to_json(queue: &str, tier: &str, limits: Option<&TierLimits>) -> Value {
    json!({
        "queue": queue,
        "tier": tier,
        "concurrency": limits.map(|limits| json::limit(limits.concurrency())),
        "rate": limits.map(|limits| json::rate(limits.rate())),
        "weight": limits.map(|limits| json::weight(limits.weight())),
    })
}
