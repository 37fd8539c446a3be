//! Gauges for a bounded set of groups.

use std::sync::{Mutex, PoisonError};

use evenkeel_core::{
    Error, GroupInfo, GroupKey,
    engine::{Census, Watch},
};

use super::Recorders;
use crate::{catalog::ServedQueue, error::invalid, settings::Settings};

/// The groups of one queue that get gauges of their own. No group does by default.
///
/// ```
/// # use evenkeel_worker::GroupMetrics;
/// let watched = GroupMetrics::new("exports").group("acme").group("globex").longest_waiting(10);
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct GroupMetrics(Watch);

impl GroupMetrics {
    /// No group yet of this queue, which the worker must serve.
    pub fn new(queue: impl Into<String>) -> Self {
        Self(Watch { queue: queue.into(), ..Watch::default() })
    }

    /// This group, whether or not it has jobs. Call it once for each of up to 100 groups.
    pub fn group(mut self, key: impl GroupKey) -> Self {
        self.0.named.insert(key.group_key());
        self
    }

    /// The groups whose ready jobs have waited longest: from 1 to 100 of them.
    ///
    /// A group's series go away when it is no longer among them. A global recorder cannot drop a series, so these appear
    /// only at the worker's own [`metrics_addr`](crate::WorkerBuilder::metrics_addr), which must be set.
    pub fn longest_waiting(mut self, groups: usize) -> Self {
        self.0.longest_waiting = Some(groups);
        self
    }

    /// The groups that have used most slot time today, in UTC: from 1 to 100 of them. Their series come and go as those of
    /// the [longest waiting](Self::longest_waiting) do.
    pub fn busiest(mut self, groups: usize) -> Self {
        self.0.busiest = Some(groups);
        self
    }
}

pub(crate) struct GroupGauges {
    /// One for each served queue, in their order.
    pub(crate) watches: Vec<Watch>,
    /// The latest census, in Prometheus's text format.
    rendered: Mutex<String>,
}

impl GroupGauges {
    pub(crate) fn new(settings: &Settings, queues: &[ServedQueue]) -> Result<Self, Error> {
        let mut watches: Vec<_> = queues.iter().map(|queue| GroupMetrics::new(queue.name).0).collect();
        for GroupMetrics(asked) in &settings.group_metrics {
            let queue = &asked.queue;
            let Some(watch) = watches.iter_mut().find(|watch| watch.queue == *queue) else {
                return Err(invalid(format!(
                    "group metrics are asked for the queue {queue:?}, which this worker does not serve"
                )));
            };
            watch.named.extend(asked.named.iter().cloned());
            watch.longest_waiting = asked.longest_waiting.or(watch.longest_waiting);
            watch.busiest = asked.busiest.or(watch.busiest);
            watch.validate()?;
            if watch.longest_waiting.or(watch.busiest).is_some() && settings.metrics_addr.is_none() {
                return Err(invalid(
                    "metrics of the busiest or longest waiting groups appear only at the worker's own address: call `metrics_addr`",
                ));
            }
        }
        Ok(Self { watches, rendered: Mutex::default() })
    }

    /// Each census gets a recorder of its own, so that the series of earlier ones go away.
    pub(crate) fn record(&self, recorders: &Recorders, censuses: &[Census]) {
        let mut recorders = recorders.transient();
        for (watch, census) in self.watches.iter().zip(censuses) {
            for group in &census.groups {
                recorders.reaches_global = watch.named.contains(&Some(group.key().to_owned()));
                let seconds_today = census.seconds_today.get(group.key()).copied().unwrap_or_default();
                record_group(&recorders, &watch.queue, group, seconds_today);
            }
        }
        *self.rendered.lock().unwrap_or_else(PoisonError::into_inner) = recorders.render_own();
    }

    pub(super) fn render(&self) -> String {
        self.rendered.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

fn record_group(recorders: &Recorders, queue: &str, group: &GroupInfo, seconds_today: f64) {
    let set = |name, help, labels: &[(&'static str, &str)], value| recorders.gauge(name, help, labels).set(value);
    let labels @ [queue, key] = [("queue", queue), ("group", group.key())];
    for (state, jobs) in group.unfinished() {
        let help = "Jobs of a group. All but running ones are capped at 1000.";
        set("evenkeel_group_jobs", help, &[queue, key, ("state", state.as_str())], jobs.get() as f64);
    }
    set(
        "evenkeel_group_oldest_wait_seconds",
        "Time that the oldest ready job of a group has waited. Estimated above 1000 ready jobs.",
        &labels,
        group.oldest_wait().get().as_secs_f64(),
    );
    set(
        "evenkeel_group_slot_seconds_today",
        "Slot time of a group's attempts that have ended today, in UTC.",
        &labels,
        seconds_today,
    );
    set(
        "evenkeel_group_demand",
        "Jobs of a group that could start now if there were slots. Capped at 1000.",
        &labels,
        group.demand().get() as f64,
    );
    set(
        "evenkeel_group_concurrency_limit",
        "Handlers of a group that may run at once. Infinite if there is no limit.",
        &labels,
        group.concurrency().get().get().map_or(f64::INFINITY, f64::from),
    );
}
