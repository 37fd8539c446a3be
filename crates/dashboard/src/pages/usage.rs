use std::time::{Duration, SystemTime};

use askama::Template;
use evenkeel_core::{DayUsage, GroupUsage};
use evenkeel_duration::rounded;

use crate::{
    content::Content,
    fault::Fault,
    parts::{Cell, Choice, Table},
    text,
    visit::Visit,
};

const GROUP_COLUMNS: &[&str] = &["Group", "Slot time", "Share of those shown", "Attempts"];
const DAY_COLUMNS: &[&str] = &["Day", "Slot time", "Queue", "Kind", "Attempts"];
/// The name and label of each, and its days before today.
const SPANS: [(&str, &str, u32); 3] = [("day", "Today", 0), ("week", "7 days", 6), ("month", "30 days", 29)];
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const GROUPS_SHOWN: usize = 100;
const NOTHING: &str = "No attempt has ended in that time.";

#[derive(Template)]
#[template(path = "usage.html")]
struct UsagePage<'a> {
    group: &'a str,
    queues: Vec<Choice>,
    span: &'static str,
    spans: [Choice; 3],
    table: Table,
}

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let params = visit.params;
    let (span, _, days) = SPANS.into_iter().find(|(span, ..)| params.get("span") == Some(*span)).unwrap_or(SPANS[0]);
    let usage = visit.site.client.usage().first_day(SystemTime::now() - DAY * days);
    let usage = params.get("queue").into_iter().fold(usage, |usage, name| usage.queue(name));
    let table = match params.get("group") {
        Some(key) => {
            Table::new(DAY_COLUMNS, usage.group(key).days().await?.iter().rev().map(day_row).collect(), NOTHING)
        }
        None => busiest(visit, &usage.busiest(GROUPS_SHOWN).await?),
    };
    let page = UsagePage {
        group: params.get("group").unwrap_or_default(),
        queues: visit
            .site
            .queues()
            .await?
            .iter()
            .map(|queue| Choice::option(queue.name(), params.get("queue")))
            .collect(),
        span,
        spans: SPANS.map(|(name, label, _)| Choice {
            label: label.to_owned(),
            value: params.link("usage", &[("span", name)]),
            is_chosen: name == span,
        }),
        table,
    };
    Content::new("Usage", &page)
}

fn busiest(visit: &Visit<'_>, groups: &[GroupUsage]) -> Table {
    let total = groups.iter().map(GroupUsage::slot_time).sum::<Duration>().max(Duration::from_nanos(1));
    let row = |used: &GroupUsage| {
        let link = |key| Cell::text(key).link(visit.params.link("usage", &[("group", key)]));
        vec![
            used.group().map_or_else(|| Cell::text("Jobs without a group"), link),
            Cell::text(rounded(used.slot_time())),
            Cell::share(used.slot_time().div_duration_f64(total)),
            Cell::count(used.attempts(), true),
        ]
    };
    Table::new(GROUP_COLUMNS, groups.iter().map(row).collect(), NOTHING)
}

fn day_row(used: &DayUsage) -> Vec<Cell> {
    vec![
        Cell::text(text::absolute(used.day()).split(' ').next().unwrap_or_default()),
        Cell::text(rounded(used.slot_time())),
        Cell::text(used.queue()),
        Cell::text(used.kind()),
        Cell::count(used.attempts(), true),
    ]
}
