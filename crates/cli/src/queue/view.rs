use evenkeel_core::{Figure, HeldBack, JobState, MovedKind, QueueInfo, with_limits};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    app::App,
    failure::Result,
    guard::{IfNew, queue_names, unknown_queue},
    output::{Details, Table, json, text},
    paging,
};

const MOST_KINDS_NAMED: usize = 10;

pub(super) async fn list(app: &App) -> Result {
    let queues = paging::all(app.client.queues()).await?;
    let headings = ["QUEUE", ">RUNNING", ">READY", ">GROUP LIMIT", "GROUP RATE", ">LIMIT", "RATE", "NOTES"];
    let rows = queues.iter().map(|queue| {
        [
            queue.name().to_owned(),
            queue.jobs(JobState::Running).to_string(),
            queue.jobs(JobState::Ready).to_string(),
            queue.group_concurrency().get().to_string(),
            queue.group_rate().get().to_string(),
            queue.concurrency().get().to_string(),
            queue.rate().get().to_string(),
            notes(queue),
        ]
    });
    app.output.show(&json!({ "queues": queues.iter().map(to_json).collect::<Value>() }), Table::new(headings, rows))
}

pub(super) async fn show(app: &App, name: &str) -> Result {
    let Some(queue) = app.client.queue(name).get().await? else {
        return Err(unknown_queue(name, &queue_names(app).await?, IfNew::Refuse));
    };
    let moved = app.client.queue(name).moved_kinds().await?;
    let route = |moved: &MovedKind| format!("{} from {} to {}", moved.kind(), moved.old_queue(), moved.new_queue());
    let mut details = Details::default();
    details
        .add("Queue", queue.name())
        .add("Paused", if queue.is_paused() { "yes" } else { "no" })
        .add("Jobs", JobState::ALL.iter().map(|state| format!("{} {state}", queue.jobs(*state))).join(", "))
        .add("Oldest wait", text::wait(queue.oldest_wait()))
        .add("Demand", queue.demand())
        .add_all(
            "Held back",
            held_back(&queue).filter(|(_, jobs)| jobs.get() > 0).map(|(cause, jobs)| format!("{jobs} {cause}")),
        )
        .add("Live workers", queue.workers())
        .add_all("Unserved kinds", queue.unserved_kinds())
        .add_all("Moved kinds", moved.iter().map(route))
        .add("Groups at limit", queue.groups_at_limit())
        .add_limits(queue.limits())
        .add_some("Throttled until", queue.throttled_until().map(text::time));
    let mut value = to_json(&queue);
    value["moved_kinds"] = json!(moved);
    app.output.show(&value, details)
}

fn held_back(queue: &QueueInfo) -> impl Iterator<Item = (&'static str, Figure)> {
    HeldBack::ALL.iter().map(|&cause| (cause.as_str(), queue.held_back(cause)))
}

/// What holds up the queue's jobs.
pub(crate) fn notes(queue: &QueueInfo) -> String {
    let (running, ready) = (queue.jobs(JobState::Running).get(), queue.jobs(JobState::Ready).get());
    let at_limit = queue.groups_at_limit();
    let at_limit_words = format!("{at_limit} {} at limit", if at_limit.get() == 1 { "group" } else { "groups" });
    let (named, more) = queue.unserved_kinds().split_at(queue.unserved_kinds().len().min(MOST_KINDS_NAMED));
    let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
    let unserved = format!("no worker for {}{more}", named.join(", "));
    let unusual = JobState::ALL.iter().filter(|state| state.is_unusual() && queue.jobs(**state).get() > 0);
    let unusual = unusual.map(|state| format!("{} {state}", queue.jobs(*state))).join(", ");
    let is_held = ready > 0 && queue.demand().get() == 0 && at_limit.get() == 0 && !queue.is_paused();
    text::remarks([
        (queue.is_paused(), "paused"),
        (queue.workers() == 0 && ready > 0, "no worker"),
        (queue.concurrency().get().get().is_some_and(|limit| running >= u64::from(limit)), "at limit"),
        (queue.throttled_until().is_some(), "throttled"),
        (at_limit.get() > 0, at_limit_words.as_str()),
        (queue.workers() > 0 && !queue.unserved_kinds().is_empty(), unserved.as_str()),
        (is_held, "all held back: see `group list --waiting`"),
        (!unusual.is_empty(), unusual.as_str()),
    ])
}

pub(crate) fn to_json(queue: &QueueInfo) -> Value {
    let figures = json!({
        "name": queue.name(),
        "paused": queue.is_paused(),
        "jobs": JobState::ALL.iter().map(|state| (state.as_str(), json!(queue.jobs(*state)))).collect::<Value>(),
        "oldest_wait_seconds": queue.oldest_wait(),
        "demand": queue.demand(),
        "groups_at_limit": queue.groups_at_limit(),
        "held_back": held_back(queue).map(|(cause, jobs)| (cause, json!(jobs))).collect::<Value>(),
        "workers": queue.workers(),
        "unserved_kinds": queue.unserved_kinds(),
        "throttled_until": json::time(queue.throttled_until()),
    });
    with_limits(queue.limits(), figures)
}
