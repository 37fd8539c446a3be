use std::time::Duration;

use askama::Template;
use evenkeel_core::{HeldBack, JobState, MovedKind, QueueInfo};

use super::{groups, question, queues};
use crate::{
    content::Content,
    fault::Fault,
    page::Page,
    params::link,
    parts::{Buttons, Cell, Chart, Choice, Facts, SettingForm, Table},
    visit::Visit,
};

/// The name of each, the minutes in a step, and the steps.
const SPANS: [(&str, u64, u32); 3] = [("hour", 1, 60), ("day", 20, 72), ("week", 120, 84)];
const MOVE_COLUMNS: &[&str] = &["Kind", "Enqueued in", "Goes to", "The move"];
const GROUPS_SHOWN: usize = 10;

#[derive(Template)]
#[template(path = "queue.html")]
struct QueuePage<'a> {
    name: &'a str,
    badges: Vec<Cell>,
    is_read_only: bool,
    buttons: Buttons,
    facts: Facts,
    held_back: Option<Facts>,
    spans: [Choice; 3],
    charts: [Chart; 5],
    settings: Vec<SettingForm>,
    groups: Table,
    moved_kinds: Option<Table>,
}

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    if let Some(question) = question::read(Page::Queue, visit).await {
        return question;
    }
    let name = visit.params.require("queue")?;
    let handle = visit.site.client.queue(name);
    let queue = handle.get().await?.ok_or_else(|| Fault::no_queue(name))?;
    let is_unused = queue.workers() == 0 && JobState::ALL.iter().all(|&state| queue.jobs(state).get() == 0);

    let asked = SPANS.into_iter().find(|(span, ..)| visit.params.get("span") == Some(*span));
    let (chosen, minutes, steps) = asked.unwrap_or(SPANS[0]);
    let step = Duration::from_secs(minutes * 60);
    let rollups = handle.rollups(step, steps).await?;
    let groups = handle.longest_waiting_groups(GROUPS_SHOWN).await?;

    let page = QueuePage {
        name,
        badges: queues::badges(&queue),
        is_read_only: visit.site.is_read_only,
        buttons: Buttons::new(
            visit,
            &[
                ("pause", "Pause", !queue.is_paused()),
                ("resume", "Resume", queue.is_paused()),
                ("remove", "Remove", is_unused),
            ],
        ),
        facts: queues::facts(&queue),
        held_back: held_back(&queue),
        spans: SPANS.map(|(span, ..)| Choice {
            label: format!("Last {span}"),
            value: link("queue", &[("queue", name), ("span", span)]),
            is_chosen: span == chosen,
        }),
        charts: Chart::all(&rollups, step),
        settings: SettingForm::all(visit, queue.limits()),
        groups: groups::table(name, &groups, "No group has a ready job.")
            .more("All groups", Some(link("groups", &[("queue", name)]))),
        moved_kinds: moved_kinds(&handle.moved_kinds().await?, !visit.site.is_read_only),
    };
    Content::new(name, &page)
}

fn held_back(queue: &QueueInfo) -> Option<Facts> {
    let causes = HeldBack::ALL.iter().map(|&cause| (cause, queue.held_back(cause))).filter(|(_, jobs)| jobs.get() > 0);
    let facts: Vec<_> = causes.map(|(cause, jobs)| (label(cause), Cell::figure(jobs))).collect();
    (!facts.is_empty()).then(|| Facts::new(facts))
}

fn moved_kinds(moves: &[MovedKind], offers_end: bool) -> Option<Table> {
    let row = |moved: &MovedKind| {
        let (kind, from) = (moved.kind(), moved.old_queue());
        let end = link("queue", &[("queue", from), ("ask", "move"), ("filled", "yes"), ("kinds", kind), ("to", from)]);
        vec![Cell::text(kind), Cell::text(from), Cell::queue(moved.new_queue()), Cell::text("End…").link(end)]
    };
    (!moves.is_empty()).then(|| Table::new(MOVE_COLUMNS, moves.iter().map(row).collect(), "").with_offers(offers_end))
}

fn label(cause: HeldBack) -> &'static str {
    match cause {
        HeldBack::QueuePaused => "The queue is paused",
        HeldBack::GroupHeld => "Their group is held",
        HeldBack::GroupPaused => "Their group is paused",
        HeldBack::GroupSnoozed => "Their group is snoozed",
        HeldBack::Unserved => "No worker serves them",
        HeldBack::Sequence => "Their sequence",
        HeldBack::Resource => "A resource",
        HeldBack::GroupAtLimit => "Their group's limit",
        HeldBack::GroupThrottled => "Their group's rate",
        HeldBack::QueueAtLimit => "The queue's limit",
        HeldBack::QueueThrottled => "The queue's rate",
        other => other.as_str(),
    }
}
