use askama::Template;
use evenkeel_core::{KeyInfo, TierLimits};

use super::{key, resources};
use crate::{
    content::Content,
    fault::Fault,
    params::link,
    parts::{Buttons, Cell, Facts, SettingForm, Table},
    text,
    visit::Visit,
};

const KEY_COLUMNS: &[&str] = &["Key", "Status", "Running cost", "Waiting flows", "Rate"];
const TIER_COLUMNS: &[&str] = &["Tier", "Limit of each key", "Rate of each key"];
const KEYS_SHOWN: usize = 50;

#[derive(Template)]
#[template(path = "resource.html")]
struct ResourcePage<'a> {
    name: &'a str,
    status: Cell,
    is_defined: bool,
    buttons: Buttons,
    facts: Facts,
    settings: Vec<SettingForm>,
    tiers: Option<Table>,
    prefix: &'a str,
    keys: Table,
}

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let name = visit.params.require("resource")?;
    let handle = visit.site.client.resource(name);
    let resource = handle.get().await?.ok_or_else(|| Fault::no_resource(name))?;
    let tiers = handle.tiers().await?;

    let prefix = visit.params.get("prefix").unwrap_or_default();
    let after = visit.params.get("after").map(str::to_owned);
    let keys = handle.keys().prefix(prefix).after(after).limit(KEYS_SHOWN).await?;
    let rows = keys.items().iter().map(|key| key_row(name, key)).collect();
    let table = Table::new(KEY_COLUMNS, rows, "No key here is in use or has settings.");
    let is_unlisted = !prefix.is_empty() && keys.items().first().is_none_or(|key| key.key() != prefix);
    let keys = match keys.cursor() {
        Some(cursor) => table.more("Next page", Some(visit.params.link("resource", &[("after", &cursor)]))),
        None => table.more("Open exactly this key", is_unlisted.then(|| key_link(name, prefix))),
    };

    let is_held = resource.is_paused() || resource.snoozed_until().is_some();
    let page = ResourcePage {
        name,
        status: resources::status(&resource),
        is_defined: resource.is_defined(),
        buttons: Buttons::new(visit, &[("pause", "Pause", !resource.is_paused()), ("resume", "Resume", is_held)]),
        facts: Facts::new(vec![
            ("Running cost", Cell::count(resource.running(), true)),
            ("Keys at limit", Cell::count(resource.keys_at_limit(), true)),
            ("Waiting flows", Cell::figure(resource.waiting_flows())),
        ]),
        settings: SettingForm::all(visit, resource.limits()),
        tiers: (!tiers.is_empty()).then(|| Table::new(TIER_COLUMNS, tiers.iter().map(tier_row).collect(), "")),
        prefix,
        keys,
    };
    Content::new(name, &page)
}

fn key_row(resource: &str, key: &KeyInfo) -> Vec<Cell> {
    vec![
        Cell::text(key.key()).link(key_link(resource, key.key())).note(key.tier().map(|tier| format!("{tier} tier"))),
        key::status(key),
        Cell::usage(key.running(), key.concurrency().get().get()),
        Cell::figure(key.waiting_flows()),
        Cell::rate(key.rate().get()),
    ]
}

fn key_link(resource: &str, key: &str) -> String {
    link("key", &[("resource", resource), ("key", key)])
}

fn tier_row(tier: &TierLimits) -> Vec<Cell> {
    let (limit, rate) = (tier.concurrency(), tier.rate());
    vec![
        Cell::text(tier.name()),
        Cell::limit(limit.get()).note(text::source(limit.source()).to_owned()),
        Cell::rate(rate.get()).note(text::source(rate.source()).to_owned()),
    ]
}
