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

use crate::{
    fault::Fault,
    site::{Site, Sites},
};

type Figures = (Arc<[QueueInfo]>, Arc<[ResourceInfo]>);

/// The scrape fails only if no installation answers.
pub(crate) async fn scrape(State(sites): State<Sites>) -> Response {
    let readings = sites.read_each(|site| async { Ok((site.queues().await?, site.resources().await?)) }).await;
    match &readings[..] {
        [(_, Err(fault)), rest @ ..] if rest.iter().all(|(_, figures)| figures.is_err()) => {
            (StatusCode::SERVICE_UNAVAILABLE, format!("{}\n", fault.message)).into_response()
        }
        _ => ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], render(&readings)).into_response(),
    }
}

fn render(readings: &[(&Site, Result<Figures, Fault>)]) -> String {
    let are_several = readings.len() > 1;
    let series = |name: &str, site: &Site, labels: &[(&str, &str)], value: f64| {
        let installation = are_several.then(|| ("installation", site.client.name()));
        let labels: Vec<_> = installation.iter().chain(labels).map(|(name, value)| label(name, value)).collect();
        format!("{name}{{{}}} {value}\n", labels.join(","))
    };
    let answered = || readings.iter().filter_map(|(site, figures)| Some((*site, figures.as_ref().ok()?)));

    let mut text = String::new();
    for (name, help, values) in QUEUE_GAUGES {
        text += &heading(name, help);
        for (site, queue) in answered().flat_map(|(site, (queues, _))| queues.iter().map(move |queue| (site, queue))) {
            for (other, value) in values(queue) {
                text +=
                    &series(name, site, &[("queue", queue.name())].into_iter().chain(other).collect::<Vec<_>>(), value);
            }
        }
    }
    let resources = || answered().flat_map(|(site, (_, resources))| resources.iter().map(move |it| (site, it)));
    for (name, help, value) in RESOURCE_GAUGES.iter().filter(|_| resources().next().is_some()) {
        text += &heading(name, help);
        text.extend(resources().map(|(site, it)| series(name, site, &[("resource", it.name())], value(it))));
    }
    if are_several {
        let name = "evenkeel_installation_up";
        text += &heading(name, "Whether this installation has answered.");
        text.extend(readings.iter().map(|(site, figures)| series(name, site, &[], figures.is_ok().into())));
    }
    text
}

fn heading(name: &str, help: &str) -> String {
    format!("# HELP {name} {help}\n# TYPE {name} gauge\n")
}

fn label(name: &str, value: &str) -> String {
    format!("{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}
