//! The gauges of a whole queue or resource, which are counted in the database.

use evenkeel_core::{JobState, QueueInfo, ResourceInfo, engine::RESOURCE_GAUGES};

use super::{Recorders, unix_seconds};

/// The series appear with their first values. Zeros before that would silence alerts and scale workers away.
pub(crate) fn record_census(recorders: &Recorders, queue: &QueueInfo) {
    let name = ("queue", queue.name());
    for &state in JobState::ALL {
        let help = "Jobs in the whole cluster. Every state but running is capped at 10000.";
        recorders.gauge("evenkeel_jobs", help, &[name, ("state", state.as_str())]).set(queue.jobs(state).get() as f64);
    }
    let set = |metric, help, value| recorders.gauge(metric, help, &[name]).set(value);
    set(
        "evenkeel_oldest_wait_seconds",
        "Time that the oldest ready job in the whole cluster has waited. Estimated above 10000 ready jobs.",
        queue.oldest_wait().get().as_secs_f64(),
    );
    set(
        "evenkeel_groups_at_limit",
        "Groups in the whole cluster whose running jobs fill their limit, or that have ready jobs and a limit of 0.",
        queue.groups_at_limit().get() as f64,
    );
    set(
        "evenkeel_demand",
        "Jobs in the whole cluster that could start now if there were slots.",
        queue.demand().get() as f64,
    );
    set(
        "evenkeel_demand_capped",
        "1 if counting stopped early, so that evenkeel_demand is only a lower bound.",
        f64::from(!queue.demand().is_exact()),
    );
    set(
        "evenkeel_last_death_timestamp_seconds",
        "Unix time at which the newest stored dead job in the whole cluster died, or 0.",
        queue.last_died_at().map_or(0.0, unix_seconds),
    );
}

pub(crate) fn record_resource(recorders: &Recorders, resource: &ResourceInfo) {
    for (name, help, value) in RESOURCE_GAUGES {
        recorders.gauge(name, help, &[("resource", resource.name())]).set(value(resource));
    }
}
