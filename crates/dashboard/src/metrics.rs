//! `/metrics`: the gauges that workers give of their own queues and resources, for all of them.

use std::sync::Arc;

use axum::{
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use evenkeel_core::{
    QueueInfo, ResourceInfo,
    engine::{QUEUE_GAUGES, RESOURCE_GAUGES},
};

use crate::site::Site;

/// A failure fails the scrape, since zeros would silence alerts and scale workers away.
pub(crate) async fn scrape(State(site): State<Arc<Site>>) -> Response {
    match site.read(async { Ok(render(&site.queues().await?, &site.resources().await?)) }).await {
        Ok(text) => ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response(),
        Err(fault) => (StatusCode::SERVICE_UNAVAILABLE, format!("{}\n", fault.message)).into_response(),
    }
}

fn render(queues: &[QueueInfo], resources: &[ResourceInfo]) -> String {
    let mut text = String::new();
    for (name, help, values) in QUEUE_GAUGES {
        text += &heading(name, help);
        for queue in queues {
            for (other, value) in values(queue) {
                let other = other.map(|(name, value)| format!(",{}", label(name, value))).unwrap_or_default();
                text += &format!("{name}{{{}{other}}} {value}\n", label("queue", queue.name()));
            }
        }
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
