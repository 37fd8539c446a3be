use std::time::Duration;

use askama::Template;
use evenkeel_core::{JobState, QueueInfo, QueueOutline, display::label};

use crate::{
    content::Content,
    fault::Fault,
    params::link,
    parts::{Cell, Chart, Facts, Tone},
    text,
    visit::Visit,
};

const QUEUES_ON_A_PAGE: usize = 12;
const MOST_KINDS_NAMED: usize = 10;
const MINUTE: Duration = Duration::from_secs(60);

#[derive(Template)]
#[template(path = "queues.html")]
struct QueuesPage {
    cards: Vec<Card>,
    next: Option<String>,
}

struct Card {
    name: Cell,
    badges: Vec<Cell>,
    facts: Facts,
    charts: [Chart; 5],
}

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let client = &visit.site.client;
    let queues = client.queues().after(visit.params.get("after").map(str::to_owned)).limit(QUEUES_ON_A_PAGE).await?;
    let mut cards = Vec::new();
    for queue in queues.items() {
        let charts = Chart::all(&client.queue(queue.name()).rollups(MINUTE, 60).await?, MINUTE);
        cards.push(Card { name: Cell::queue(queue.name()), badges: badges(queue), facts: facts(queue), charts });
    }
    let next = queues.cursor().map(|cursor| link("queues", &[("after", &cursor)]));
    Content::new("Queues", &QueuesPage { cards, next })
}

/// What stops every group of the queue, for a group's page.
pub(super) fn troubles(queue: &QueueOutline) -> impl Iterator<Item = Cell> {
    let troubles = [(queue.is_paused, "queue paused"), (queue.workers == 0, "no worker")];
    troubles.into_iter().filter(|(holds, _)| *holds).map(|(_, trouble)| Cell::badge(trouble, Tone::Bad))
}

pub(super) fn badges(queue: &QueueInfo) -> Vec<Cell> {
    let mut badges = Vec::new();
    if queue.is_paused() {
        badges.push(Cell::badge("paused", Tone::Bad));
    }
    if queue.throttled_until().is_some() {
        badges.push(Cell::badge("throttled", Tone::Warning));
    }
    if queue.workers() == 0 {
        badges.push(Cell::badge("no worker", Tone::Bad));
    } else {
        badges.push(Cell::badge(text::plural(queue.workers().into(), "worker"), Tone::Quiet));
        let unserved = queue.unserved_kinds();
        let named = unserved.iter().take(MOST_KINDS_NAMED);
        badges.extend(named.map(|kind| Cell::badge(format!("no worker for {kind}"), Tone::Bad)));
        if let more @ 1.. = unserved.len().saturating_sub(MOST_KINDS_NAMED) {
            badges.push(Cell::badge(format!("no worker for {}", text::plural(more as u64, "more kind")), Tone::Bad));
        }
    }
    badges
}

pub(super) fn facts(queue: &QueueInfo) -> Facts {
    let jobs = |state: JobState| link("jobs", &[("queue", queue.name()), ("state", state.as_str())]);
    let count = |state| Cell::figure(queue.jobs(state)).link(jobs(state));
    let running = Cell::usage(queue.jobs(JobState::Running).get(), queue.concurrency().get().get());
    let at_limit = link("groups", &[("queue", queue.name()), ("only", "at-limit")]);
    let others = JobState::ALL.iter().filter(|&&state| state.is_deferred() || state == JobState::Dead);
    Facts::new(vec![
        ("Running", running.link(jobs(JobState::Running))),
        ("Ready", count(JobState::Ready)),
        ("Oldest wait", Cell::wait(queue.oldest_wait())),
        ("Groups at limit", Cell::figure(queue.groups_at_limit()).link(at_limit)),
    ])
    .and(others.map(|&state| (label(state.as_str()), count(state))))
}
