use askama::Template;
use evenkeel_core::WorkerInfo;

use super::question;
use crate::{
    content::Content,
    fault::Fault,
    page::Page,
    params::link,
    parts::{Cell, Table, Tone},
    text,
    visit::Visit,
};

const COLUMNS: &[&str] = &["Worker", "Status", "Slots in use", "Serves", "Started", "Lease ends", "If it is dead"];

#[derive(Template)]
#[template(path = "workers.html")]
struct WorkersPage {
    table: Table,
    refusal: Option<String>,
}

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    if let Some(question) = question::read(Page::Workers, visit).await {
        return question;
    }
    let workers = visit.site.client.workers().after(visit.params.get("after").map(str::to_owned)).await?;
    let table = table(workers.items())
        .with_offers(!visit.site.is_read_only)
        .more("Next page", workers.cursor().map(|cursor| link("workers", &[("after", &cursor)])));
    Content::new("Workers", &WorkersPage { table, refusal: visit.refusal.map(|refusal| refusal.message.clone()) })
}

pub(super) fn table(workers: &[WorkerInfo]) -> Table {
    Table::new(COLUMNS, workers.iter().map(row).collect(), "No worker is running.")
}

fn row(worker: &WorkerInfo) -> Vec<Cell> {
    let queues: Vec<_> = worker.queues().collect();
    let kinds: Vec<_> = queues.iter().flat_map(|queue| worker.kinds(queue)).map(String::as_str).collect();
    let id = worker.id().to_string();
    let jobs = link("jobs", &[("state", "running"), ("worker", &id)]);
    vec![
        Cell::text(worker.name()).note(format!("id {id}")),
        match (worker.is_live(), worker.is_draining()) {
            (false, _) => Cell::badge("lapsed", Tone::Bad),
            (true, true) => Cell::badge("draining", Tone::Warning),
            (true, false) => Cell::badge("live", Tone::Good),
        },
        Cell::usage(worker.running().into(), Some(worker.slots())).link(jobs),
        Cell::text(queues.join(", ")).note(text::shorten(&kinds.join(", "), 200)),
        Cell::time(worker.started_at()),
        Cell::time(worker.lease_expires_at()),
        Cell::text("Rescue…").link(link("workers", &[("ask", "rescue"), ("worker", &id)])),
    ]
}
