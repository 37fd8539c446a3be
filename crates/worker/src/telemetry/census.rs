//! The gauges of a whole queue or resource, which are counted in the database.

use evenkeel_core::{
    QueueInfo, ResourceInfo,
    engine::{QUEUE_GAUGES, RESOURCE_GAUGES},
};

use super::Recorders;

/// The series appear with their first values. Zeros before that would silence alerts and scale workers away.
pub(crate) fn record_census(recorders: &Recorders, queue: &QueueInfo) {
    for (name, help, values) in QUEUE_GAUGES {
        for (label, value) in values(queue) {
            let labels: Vec<_> = [("queue", queue.name())].into_iter().chain(label).collect();
            recorders.gauge(name, help, &labels).set(value);
        }
    }
}

pub(crate) fn record_resource(recorders: &Recorders, resource: &ResourceInfo) {
    for (name, help, value) in RESOURCE_GAUGES {
        recorders.gauge(name, help, &[("resource", resource.name())]).set(value(resource));
    }
}
