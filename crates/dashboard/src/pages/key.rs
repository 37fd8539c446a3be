use askama::Template;
use evenkeel_core::KeyInfo;

use crate::{
    content::Content,
    fault::Fault,
    parts::{Buttons, Cell, Facts, SettingForm, Tone},
    visit::Visit,
};

#[derive(Template)]
#[template(path = "key.html")]
struct KeyPage<'a> {
    key: &'a str,
    resource: Cell,
    badges: Vec<Cell>,
    buttons: Buttons,
    facts: Facts,
    settings: Vec<SettingForm>,
}

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let name = visit.params.require("resource")?;
    let resource = visit.site.client.resource(name);
    let key = resource.key(visit.params.require("key")?).get().await?;
    let of_resource = match resource.get().await? {
        Some(resource) if resource.is_defined() => resource.is_paused().then_some("resource paused"),
        _ => Some("resource undefined"),
    };

    let tier = key.tier().map(|tier| Cell::badge(format!("{tier} tier"), Tone::Quiet));
    let is_held = key.is_paused() || key.snoozed_until().is_some();
    let page = KeyPage {
        key: key.key(),
        resource: Cell::resource(name),
        badges: [status(&key)]
            .into_iter()
            .chain(of_resource.map(|it| Cell::badge(it, Tone::Bad)))
            .chain(tier)
            .collect(),
        buttons: Buttons::new(visit, &[("pause", "Pause", !key.is_paused()), ("resume", "Resume", is_held)]),
        facts: Facts::new(vec![
            ("Running cost", Cell::usage(key.running(), key.concurrency().get().get())),
            ("Waiting flows", Cell::figure(key.waiting_flows())),
            ("Room in the rate", key.rate_room().map_or_else(Cell::none, |room| Cell::count(room, true))),
            ("Snooze ends", key.snoozed_until().map_or_else(Cell::none, Cell::time)),
        ]),
        settings: SettingForm::all(visit, key.limits()),
    };
    Content::new(format!("{} of {name}", key.key()), &page)
}

pub(super) fn status(key: &KeyInfo) -> Cell {
    let limit = key.concurrency().get().get().map(u64::from);
    let (status, tone) = match () {
        () if key.is_paused() => ("paused", Tone::Bad),
        () if limit == Some(0) => ("stopped", Tone::Bad),
        () if key.snoozed_until().is_some() => ("snoozed", Tone::Warning),
        () if limit.is_some_and(|limit| key.running() >= limit) => ("at limit", Tone::Warning),
        () if key.rate_room() == Some(0) => ("throttled", Tone::Warning),
        () if key.waiting_flows().get() > 0 => ("jobs wait", Tone::Warning),
        () if key.running() > 0 => ("in use", Tone::Busy),
        () => ("idle", Tone::Quiet),
    };
    Cell::badge(status, tone)
}
