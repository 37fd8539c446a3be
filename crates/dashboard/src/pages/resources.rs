use evenkeel_core::ResourceInfo;

use super::list::ListPage;
use crate::{
    content::Content,
    fault::Fault,
    params::link,
    parts::{Cell, Table, Tone},
    visit::Visit,
};

const COLUMNS: &[&str] =
    &["Resource", "Status", "Running cost", "Keys at limit", "Waiting flows", "Limit of each key", "Rate of each key"];

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let resources = visit.site.client.resources().after(visit.params.get("after").map(str::to_owned)).await?;
    let table = Table::new(COLUMNS, resources.items().iter().map(row).collect(), "No resource is declared or set.")
        .more("Next page", resources.cursor().map(|cursor| link("resources", &[("after", &cursor)])));
    Content::new("Resources", &ListPage { title: "Resources", table })
}

fn row(resource: &ResourceInfo) -> Vec<Cell> {
    vec![
        Cell::resource(resource.name()),
        status(resource),
        Cell::count(resource.running(), true),
        Cell::count(resource.keys_at_limit(), true),
        Cell::figure(resource.waiting_flows()),
        Cell::limit(resource.concurrency().get()),
        Cell::rate(resource.rate().get()),
    ]
}

pub(super) fn status(resource: &ResourceInfo) -> Cell {
    let (status, tone) = match () {
        () if !resource.is_defined() => ("undefined", Tone::Bad),
        () if resource.is_paused() => ("paused", Tone::Bad),
        () if resource.snoozed_until().is_some() => ("snoozed", Tone::Warning),
        () if resource.waiting_flows().get() > 0 => ("jobs wait", Tone::Warning),
        () if resource.running() > 0 => ("in use", Tone::Busy),
        () => ("idle", Tone::Quiet),
    };
    Cell::badge(status, tone)
}
