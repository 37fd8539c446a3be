use std::{cmp::Reverse, collections::BTreeSet};

use askama::Template;
use evenkeel_core::{GroupInfo, QueueInfo};

use super::{elsewhere, queues};
use crate::{
    content::Content,
    fault::Fault,
    params::link,
    parts::{Cell, Choice, Table, Tone},
    visit::Visit,
};

const COLUMNS: &[&str] = &["Group", "Status", "Running", "Ready", "Oldest wait", "Scheduled", "Rate"];
const MOST_AT_LIMIT: usize = 100;
const MOST_QUEUES: usize = 30;
const ROWS_OF_ONE_QUEUE: usize = 50;
const ROWS_OF_EACH_QUEUE: usize = 15;

#[derive(Template)]
#[template(path = "groups.html")]
struct GroupsPage {
    prefix: String,
    queues: Vec<Choice>,
    sections: Vec<Section>,
    queues_left_out: usize,
    /// Each key that the search may mean, with a link to its jobs, which outlast its place in the list.
    histories: Vec<(String, String)>,
    elsewhere: Option<Table>,
}

struct Section {
    queue: Cell,
    badges: Vec<Cell>,
    order: &'static str,
    table: Table,
}

impl Section {
    fn new(queue: &QueueInfo, order: &'static str, table: Table) -> Self {
        Self { queue: Cell::queue(queue.name()), badges: queues::badges(queue), order, table }
    }
}

/// The turn at this installation ends first, so that a silent one elsewhere holds up no other page.
pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let here = visit.site.read(read_here(visit)).await?;
    Content::new("Groups", &GroupsPage { elsewhere: elsewhere::search(visit).await, ..here })
}

async fn read_here(visit: &Visit<'_>) -> Result<GroupsPage, Fault> {
    let chosen = visit.params.get("queue");
    let all = visit.site.queues().await?;
    let queues: Vec<_> = all.iter().filter(|queue| chosen.is_none_or(|name| name == queue.name())).collect();
    let rows = if queues.len() == 1 { ROWS_OF_ONE_QUEUE } else { ROWS_OF_EACH_QUEUE };
    // A pasted key often has a space at its end. As a prefix, it still finds a key that really has one.
    let typed = visit.params.get("prefix").unwrap_or_default();
    let prefix = typed.trim_end();
    let is_at_limit = visit.params.get("only") == Some("at-limit");
    let mut sections = Vec::new();
    for queue in queues.iter().take(MOST_QUEUES) {
        let handle = visit.site.client.queue(queue.name());
        if is_at_limit {
            let table = table(queue.name(), &handle.groups_at_limit(MOST_AT_LIMIT).await?, "No group is at its limit.");
            let table = table.more("All groups", Some(link("groups", &[("queue", queue.name())])));
            sections.push(Section::new(queue, "At their limit, up to 100", table));
            continue;
        }
        // A further page goes on with the spelling that it came from.
        let is_search = !prefix.is_empty() && visit.params.get("by").is_none();
        let mut spellings = BTreeSet::from([prefix.to_owned()]);
        if is_search {
            spellings.extend(handle.spellings(prefix).await?);
        }
        for spelling in spellings {
            sections.extend(section(visit, queue, &spelling, rows).await?);
        }
    }
    Ok(GroupsPage {
        prefix: prefix.to_owned(),
        queues: all.iter().map(|queue| Choice::option(queue.name(), chosen)).collect(),
        sections,
        queues_left_out: queues.len().saturating_sub(MOST_QUEUES),
        histories: BTreeSet::from([prefix, typed])
            .into_iter()
            .filter(|key| !key.is_empty())
            .map(|key| (key.to_owned(), link("jobs", &[("group", key)])))
            .collect(),
        elsewhere: None,
    })
}

/// Those who have waited longest come first, unless there are too many to sort and the visitor searches or pages.
async fn section(visit: &Visit<'_>, queue: &QueueInfo, prefix: &str, rows: usize) -> Result<Option<Section>, Fault> {
    let (name, after) = (queue.name(), visit.params.get("after"));
    let handle = visit.site.client.queue(name);
    let listed = handle.groups().prefix(prefix).after(after.map(str::to_owned)).limit(rows).await?;
    let by_key = |after: &str| link("groups", &[("queue", name), ("prefix", prefix), ("by", "key"), ("after", after)]);
    let next = listed.cursor().as_deref().map(by_key);
    let mut groups = listed.into_items();
    if groups.is_empty() {
        return Ok(None);
    }

    let is_paging = visit.params.get("by").is_some();
    let is_overview = next.is_some() && prefix.is_empty() && !is_paging;
    let longest = if is_overview { handle.longest_waiting_groups(rows).await? } else { Vec::new() };
    let (order, table) = if !longest.is_empty() {
        let table = table(name, &longest, "").more("All groups, by key", Some(by_key("")));
        ("Longest waits, estimated above 2,000 groups", table)
    } else if next.is_some() || is_paging {
        ("By key", table(name, &groups, "").more("Next page", next))
    } else {
        groups.sort_by_key(|group| Reverse((group.oldest_wait().get(), group.running())));
        ("Longest wait first", table(name, &groups, ""))
    };
    Ok(Some(Section::new(queue, order, table)))
}

pub(super) fn table(queue: &str, groups: &[GroupInfo], when_empty: &'static str) -> Table {
    let row = |group: &GroupInfo| {
        vec![
            Cell::group(queue, Some(group.key())).note(group.tier().map(|tier| format!("{tier} tier"))),
            status(group),
            Cell::usage(group.running(), group.concurrency().get().get()),
            Cell::figure(group.ready()),
            Cell::wait(group.oldest_wait()),
            Cell::figure(group.scheduled()),
            Cell::rate(group.rate().get()),
        ]
    };
    Table::new(COLUMNS, groups.iter().map(row).collect(), when_empty)
}

pub(super) fn status(group: &GroupInfo) -> Cell {
    let limit = group.concurrency().get().get().map(u64::from);
    let (status, tone) = match () {
        () if !group.holds().is_empty() => ("held", Tone::Bad),
        () if group.is_paused() => ("paused", Tone::Bad),
        () if limit == Some(0) => ("stopped", Tone::Bad),
        () if group.snoozed_until().is_some() => ("snoozed", Tone::Warning),
        () if limit.is_some_and(|limit| group.running() >= limit) => ("at limit", Tone::Warning),
        () if group.throttled_until().is_some() => ("throttled", Tone::Warning),
        () if group.is_failing() && group.running() == 0 => ("failing", Tone::Bad),
        () if group.running() > 0 => ("running", Tone::Busy),
        () if group.ready().get() > 0 => ("waiting", Tone::Quiet),
        () => ("idle", Tone::Quiet),
    };
    Cell::badge(status, tone)
}
