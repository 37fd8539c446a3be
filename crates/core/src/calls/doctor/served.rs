//! Queues whose jobs nobody will start.

use itertools::Itertools;

use super::Finding;
use crate::{Client, Error, JobState, QueueInfo, types::page};

const MOST_KINDS_NAMED: usize = 10;

pub(super) async fn check(client: &Client) -> Result<Vec<Finding>, Error> {
    let mut faults = Vec::new();
    let queues = client.queues().limit(page::MOST_ITEMS);
    let mut page = queues.clone().await?;
    loop {
        faults.extend(page.items().iter().flat_map(|queue| unserved(queue).into_iter().chain(paused(queue))));
        let Some(cursor) = page.cursor() else { break };
        page = queues.clone().after(cursor).await?;
    }
    Ok(Finding::ok("queues", "Every ready job has a live worker for its queue and kind.").unless(faults))
}

fn unserved(queue: &QueueInfo) -> Option<Finding> {
    let (name, ready, scheduled) = (queue.name(), queue.jobs(JobState::Ready), queue.jobs(JobState::Scheduled));
    if queue.workers() == 0 && ready.get() + scheduled.get() > 0 {
        let summary =
            format!("No live worker serves the queue {name:?}, where jobs wait: {ready} ready, {scheduled} scheduled.");
        let advice = "Unless its jobs are fetched, start a worker for it, or cancel them if the name is a mistake.";
        let finding = if ready.get() + queue.demand().get() > 0 { Finding::problem } else { Finding::warning };
        return Some(finding("queues", summary, advice));
    }
    let kinds = queue.unserved_kinds();
    let more = if kinds.len() > MOST_KINDS_NAMED { ", and more" } else { "" };
    let named = kinds.iter().take(MOST_KINDS_NAMED).format(", ");
    (!kinds.is_empty()).then(|| {
        Finding::problem(
            "queues",
            format!("The queue {name:?} has ready jobs of kinds that no live worker serves: {named:?}{more}."),
            "Deploy a worker with their handlers, give a renamed kind its old name as an alias, or cancel the jobs.",
        )
    })
}

fn paused(queue: &QueueInfo) -> Option<Finding> {
    let summary = format!("The queue {:?} is paused. Ready jobs: {}.", queue.name(), queue.jobs(JobState::Ready));
    queue.is_paused().then(|| Finding::warning("queues", summary, "Resume it, unless the pause is still wanted."))
}
