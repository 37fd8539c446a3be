use std::time::Duration;

use askama::Template;

use super::{Content, Visit, groups, queues};
use crate::{
    fault::Fault,
    params::link,
    parts::{Buttons, Cell, Chart, Choice, Facts, SettingForm, Table},
};

/// The name of each, the minutes in a step, and the steps.
const SPANS: [(&str, u64, u32); 3] = [("hour", 1, 60), ("day", 20, 72), ("week", 120, 84)];
const GROUPS_SHOWN: usize = 10;

#[derive(Template)]
#[template(path = "queue.html")]
struct QueuePage<'a> {
    name: &'a str,
    badges: Vec<Cell>,
    buttons: Buttons,
    facts: Facts,
    spans: [Choice; 3],
    charts: [Chart; 3],
    settings: [SettingForm; 4],
    groups: Table,
}

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let name = visit.params.require("queue")?;
    let handle = visit.site.client.queue(name);
    let missing = || Fault::not_found(format!("the queue {name:?} has neither jobs nor settings"));
    let queue = handle.get().await?.ok_or_else(missing)?;

    let asked = SPANS.into_iter().find(|(span, ..)| visit.params.get("span") == Some(*span));
    let (chosen, minutes, steps) = asked.unwrap_or(SPANS[0]);
    let step = Duration::from_secs(minutes * 60);
    let rollups = handle.rollups(step, steps).await?;
    let groups = handle.longest_waiting_groups(GROUPS_SHOWN).await?;

    let page = QueuePage {
        name,
        badges: queues::badges(&queue),
        buttons: Buttons::new(
            visit,
            &[("pause", "Pause", !queue.is_paused()), ("resume", "Resume", queue.is_paused())],
        ),
        facts: queues::facts(&queue),
        spans: SPANS.map(|(span, ..)| Choice {
            label: format!("Last {span}"),
            value: link("queue", &[("queue", name), ("span", span)]),
            is_chosen: span == chosen,
        }),
        charts: Chart::all(&rollups, step),
        settings: [
            SettingForm::limit(visit, "group-concurrency", "Limit of each group", queue.group_concurrency()),
            SettingForm::rate(visit, "group-rate", "Rate of each group", queue.group_rate()),
            SettingForm::limit(visit, "concurrency", "Limit of the whole queue", queue.concurrency()),
            SettingForm::rate(visit, "rate", "Rate of the whole queue", queue.rate()),
        ],
        groups: groups::table(name, &groups, "No group has a ready job.")
            .more("All groups", Some(link("groups", &[("queue", name)]))),
    };
    Content::new(name, &page)
}
