//! `/metrics`: the gauges that workers give of their own queues and resources, for all of them.

use std::{sync::Arc, time::UNIX_EPOCH};

use axum::{
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use evenkeel_core::{JobState, QueueInfo, ResourceInfo, engine::RESOURCE_GAUGES};

use crate::site::Site;

type Gauge = (&'static str, &'static str, fn(&QueueInfo) -> f64);

const JOBS_HELP: &str = "Jobs in the whole cluster. Every state but running is capped at 10000.";
const GAUGES: [Gauge; 5] = [
    (
        "evenkeel_oldest_wait_seconds",
        "Time that the oldest ready job in the whole cluster has waited. Estimated above 10000 ready jobs.",
        |queue| queue.oldest_wait().get().as_secs_f64(),
    ),
    (
        "evenkeel_groups_at_limit",
        "Groups in the whole cluster whose running jobs fill their limit, or that have ready jobs and a limit of 0.",
        |queue| queue.groups_at_limit().get() as f64,
    ),
    ("evenkeel_demand", "Jobs in the whole cluster that could start now if there were slots.", |queue| {
        queue.demand().get() as f64
    }),
    (
        "evenkeel_demand_capped",
        "1 if counting stopped early, so that evenkeel_demand is only a lower bound.",
        |queue| f64::from(!queue.demand().is_exact()),
    ),
    (
        "evenkeel_last_death_timestamp_seconds",
        "Unix time at which the newest stored dead job in the whole cluster died, or 0.",
        |queue| {
            queue.last_died_at().and_then(|at| at.duration_since(UNIX_EPOCH).ok()).unwrap_or_default().as_secs_f64()
        },
    ),
];

/// A failure fails the scrape, since zeros would silence alerts and scale workers away.
pub(crate) async fn scrape(State(site): State<Arc<Site>>) -> Response {
    match site.read(async { Ok(render(&site.queues().await?, &site.resources().await?)) }).await {
        Ok(text) => ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response(),
        Err(fault) => (StatusCode::SERVICE_UNAVAILABLE, format!("{}\n", fault.message)).into_response(),
    }
}

fn render(queues: &[QueueInfo], resources: &[ResourceInfo]) -> String {
    let mut text = heading("evenkeel_jobs", JOBS_HELP);
    for queue in queues {
        for &state in JobState::ALL {
            text += &format!(
                "evenkeel_jobs{{{},state=\"{state}\"}} {}\n",
                label("queue", queue.name()),
                queue.jobs(state).get()
            );
        }
    }
    for (name, help, value) in GAUGES {
        text += &heading(name, help);
        text.extend(
            queues.iter().map(|queue| format!("{name}{{{}}} {}\n", label("queue", queue.name()), value(queue))),
        );
    }
    for (name, help, value) in RESOURCE_GAUGES.iter().filter(|_| !resources.is_empty()) {
        text += &heading(name, help);
        text.extend(resources.iter().map(|it| format!("{name}{{{}}} {}\n", label("resource", it.name()), value(it))));
    }
    text
}

fn heading(name: &str, help: &str) -> String {
    format!("# HELP {name} {help}\n# TYPE {name} gauge\n")
}

fn label(name: &str, value: &str) -> String {
    format!("{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}
