use evenkeel_core::{KeyInfo, ResourceInfo, TierLimits, limit_kinds::Holder, with_limits};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    app::{App, shell_word},
    failure::Result,
    guard::{IfNew, known_resource},
    output::{Details, Table, json, text},
    paging,
};

#[derive(clap::Args)]
pub(crate) struct List {
    /// The resource whose keys to list
    resource: Option<String>,
    /// Only names or keys that begin with exactly this
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// The most keys
    #[arg(long, short = 'n', default_value = "50", value_parser = paging::limit(), value_name = "NUMBER", requires = "resource")]
    limit: usize,
    /// Go on after this key
    #[arg(long, value_name = "KEY", requires = "resource")]
    after: Option<String>,
}

impl List {
    pub(super) async fn run(self, app: &App) -> Result {
        let prefix = self.prefix.unwrap_or_default();
        let Some(name) = &self.resource else {
            let resources = paging::all(app.client.resources().prefix(prefix)).await?;
            let headings =
                ["RESOURCE", ">RUNNING", ">KEYS AT LIMIT", ">WAITING FLOWS", ">KEY LIMIT", "KEY RATE", "NOTES"];
            let values: Value = resources.iter().map(to_json).collect();
            return app.output.show(&json!({ "resources": values }), Table::new(headings, resources.iter().map(row)));
        };
        known_resource(app, name, IfNew::Refuse).await?;
        let listing = app.client.resource(name).keys().prefix(prefix);
        let (keys, next) = paging::up_to(self.limit, listing, self.after).await?;
        let headings = ["KEY", "TIER", ">RUNNING", ">LIMIT", ">WAITING FLOWS", "RATE", "NOTES"];
        let values: Value = keys.iter().map(|key| key_to_json(name, key)).collect();
        app.output.show(&json!({ "keys": values, "next": next }), Table::new(headings, keys.iter().map(key_row)))?;
        if let Some(cursor) = next {
            app.output.note(format!("There are more: add --after={}", shell_word(&cursor)));
        }
        Ok(())
    }
}

pub(super) async fn show(app: &App, name: &str) -> Result {
    let handle = app.client.resource(name);
    let Some(resource) = handle.get().await? else {
        let sentence = format!("The resource {name:?} has no settings left, so no job that uses it starts.");
        return app.output.say(&json!({ "name": name, "defined": false }), sentence);
    };
    let tiers = handle.tiers().await?;
    let mut details = Details::default();
    details
        .add("Resource", name)
        .add("Defined", if resource.is_defined() { "yes" } else { "no, so no job that uses it starts" })
        .add("Paused", if resource.is_paused() { "yes" } else { "no" })
        .add_some("Snoozed until", resource.snoozed_until().map(text::time))
        .add("Running cost", resource.running())
        .add("Keys at limit", resource.keys_at_limit())
        .add("Waiting flows", resource.waiting_flows());
    for (term, limit) in resource.limits() {
        details.add(&format!("Key {}", term.name()), text::setting(limit));
    }
    for tier in &tiers {
        let limits = tier.limits(Holder::Key).into_iter();
        let limits = limits.map(|(term, limit)| format!("{} {}", term.name(), text::setting(limit))).join(", ");
        details.add("Tier", format!("{}: {limits}", tier.name()));
    }
    let mut value = to_json(&resource);
    value["tiers"] = tiers.iter().map(tier_to_json).collect();
    app.output.show(&value, details)
}

pub(super) async fn show_key(app: &App, resource: &str, key: &str) -> Result {
    let handle = app.client.resource(resource);
    let (whole, key) = (handle.get().await?, handle.key(key).get().await?);
    let hindrance = match whole.filter(ResourceInfo::is_defined) {
        None => " (undefined, so no job that uses it starts)",
        Some(whole) if whole.is_paused() => " (paused)",
        Some(_) => "",
    };
    let mut details = Details::default();
    details
        .add("Key", key.key())
        .add("Resource", format!("{resource}{hindrance}"))
        .add_some("Tier", key.tier())
        .add("Paused", if key.is_paused() { "yes" } else { "no" })
        .add_some("Snoozed until", key.snoozed_until().map(text::time))
        .add("Running cost", key.running())
        .add("Waiting flows", key.waiting_flows())
        .add_limits(key.limits())
        .add_some("Room in the rate", key.rate_room());
    app.output.show(&key_to_json(resource, &key), details)
}

fn row(resource: &ResourceInfo) -> [String; 7] {
    [
        resource.name().to_owned(),
        resource.running().to_string(),
        resource.keys_at_limit().to_string(),
        resource.waiting_flows().to_string(),
        text::or_dash(resource.is_defined().then(|| resource.concurrency().get())),
        text::or_dash(resource.is_defined().then(|| resource.rate().get())),
        text::remarks([
            (!resource.is_defined(), "undefined"),
            (resource.is_paused(), "paused"),
            (resource.snoozed_until().is_some(), "snoozed"),
        ]),
    ]
}

fn key_row(key: &KeyInfo) -> [String; 7] {
    let limit = key.concurrency().get();
    [
        key.key().to_owned(),
        text::or_dash(key.tier()),
        key.running().to_string(),
        limit.to_string(),
        key.waiting_flows().to_string(),
        key.rate().get().to_string(),
        text::remarks([
            (key.is_paused(), "paused"),
            (key.snoozed_until().is_some(), "snoozed"),
            (limit.get().is_some_and(|limit| key.running() >= u64::from(limit)), "at limit"),
            (key.rate_room() == Some(0), "throttled"),
        ]),
    ]
}

fn to_json(resource: &ResourceInfo) -> Value {
    let figures = json!({
        "name": resource.name(),
        "defined": resource.is_defined(),
        "paused": resource.is_paused(),
        "snoozed_until": json::time(resource.snoozed_until()),
        "running": resource.running(),
        "keys_at_limit": resource.keys_at_limit(),
        "waiting_flows": resource.waiting_flows(),
    });
    with_limits(resource.limits(), figures)
}

fn tier_to_json(tier: &TierLimits) -> Value {
    with_limits(tier.limits(Holder::Key), json!({ "name": tier.name() }))
}

fn key_to_json(resource: &str, key: &KeyInfo) -> Value {
    let figures = json!({
        "resource": resource,
        "key": key.key(),
        "tier": key.tier(),
        "paused": key.is_paused(),
        "running": key.running(),
        "waiting_flows": key.waiting_flows(),
        "rate_room": key.rate_room(),
        "snoozed_until": json::time(key.snoozed_until()),
    });
    with_limits(key.limits(), figures)
}
