use evenkeel_core::WorkerInfo;

use super::list::ListPage;
use crate::{
    content::Content,
    fault::Fault,
    params::link,
    parts::{Cell, Table, Tone},
    text,
    visit::Visit,
};

const COLUMNS: &[&str] = &["Worker", "Status", "Slots in use", "Serves", "Started", "Lease ends"];

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let workers = visit.site.client.workers().after(visit.params.get("after").map(str::to_owned)).await?;
    let table = Table::new(COLUMNS, workers.items().iter().map(row).collect(), "No worker is running.")
        .more("Next page", workers.cursor().map(|cursor| link("workers", &[("after", &cursor)])));
    Content::new("Workers", &ListPage { title: "Workers", table })
}

fn row(worker: &WorkerInfo) -> Vec<Cell> {
    let queues: Vec<_> = worker.queues().collect();
    let kinds: Vec<_> = queues.iter().flat_map(|queue| worker.kinds(queue)).map(String::as_str).collect();
    let jobs = link("jobs", &[("state", "running"), ("worker", &worker.id().to_string())]);
    vec![
        Cell::text(worker.name()).note(format!("id {}", worker.id())),
        match (worker.is_live(), worker.is_draining()) {
            (false, _) => Cell::badge("lapsed", Tone::Bad),
            (true, true) => Cell::badge("draining", Tone::Warning),
            (true, false) => Cell::badge("live", Tone::Good),
        },
        Cell::usage(worker.running().into(), Some(worker.slots())).link(jobs),
        Cell::text(queues.join(", ")).note(text::shorten(&kinds.join(", "), 200)),
        Cell::time(worker.started_at()),
        Cell::time(worker.lease_expires_at()),
    ]
}
