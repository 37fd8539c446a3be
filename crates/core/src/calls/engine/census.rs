//! The figures for a worker's gauges.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::UNIX_EPOCH,
};

use serde::{Deserialize, Serialize};

use super::Session;
use crate::{
    Error, GroupInfo, HeldBack, JobState, Param, QueueInfo, ResourceInfo,
    calls::{limits::require_key, observe::validate_top},
};

const MOST_NAMED: usize = 100;

/// A queue to count, and which of its groups.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Watch {
    /// The queue's name.
    pub queue: String,
    /// The keys of groups that are always counted.
    pub named: BTreeSet<Option<String>>,
    /// How many of the groups that have waited longest are counted too.
    pub longest_waiting: Option<usize>,
    /// How many of the groups that have used most slot time today are counted too.
    pub busiest: Option<usize>,
}

impl Watch {
    /// Checks the keys, and that there are not too many groups.
    pub fn validate(&self) -> Result<(), Error> {
        if self.named.len() > MOST_NAMED {
            let (queue, named) = (&self.queue, self.named.len());
            let message = format!("metrics are asked for {named} groups of {queue:?}, and the limit is {MOST_NAMED}");
            return Err(Error::invalid(message));
        }
        self.named.iter().try_for_each(|key| require_key(key.as_deref()).map(drop))?;
        self.longest_waiting.map_or(Ok(()), |groups| validate_top("longest waiting", groups))?;
        self.busiest.map_or(Ok(()), |groups| validate_top("busiest", groups))
    }
}

/// What was counted for one [`Watch`].
#[derive(Debug, Deserialize)]
pub struct Census {
    /// The queue, unless another worker is counting it just now.
    pub queue: Option<QueueInfo>,
    /// Its watched groups.
    pub groups: Vec<GroupInfo>,
    /// The slot time that each of them has used today, if any.
    pub seconds_today: BTreeMap<String, f64>,
}

/// A gauge's name, its help, and its values for a queue, each with the label that it has besides the queue's.
pub type QueueGauge = (&'static str, &'static str, fn(&QueueInfo) -> Vec<(Option<(&'static str, &'static str)>, f64)>);

/// What workers and the dashboard's server export of each queue.
pub const QUEUE_GAUGES: [QueueGauge; 7] = [
    ("evenkeel_jobs", "Jobs in the whole cluster. Every state but running is capped at 10000.", |queue| {
        JobState::ALL.iter().map(|&state| (Some(("state", state.as_str())), queue.jobs(state).get() as f64)).collect()
    }),
    (
        "evenkeel_held_back_jobs",
        "Ready jobs in the whole cluster that could not start even with free slots. A lower bound in a large backlog.",
        |queue| {
            let jobs = |cause| queue.held_back(cause).get() as f64;
            HeldBack::ALL.iter().map(|&cause| (Some(("reason", cause.as_str())), jobs(cause))).collect()
        },
    ),
    (
        "evenkeel_oldest_wait_seconds",
        "Time that the oldest ready job in the whole cluster has waited. Estimated above 10000 ready jobs.",
        |queue| vec![(None, queue.oldest_wait().get().as_secs_f64())],
    ),
    (
        "evenkeel_groups_at_limit",
        "Groups in the whole cluster whose running jobs fill their limit, or that have ready jobs and a limit of 0.",
        |queue| vec![(None, queue.groups_at_limit().get() as f64)],
    ),
    ("evenkeel_demand", "Jobs in the whole cluster that could start now if there were slots.", |queue| {
        vec![(None, queue.demand().get() as f64)]
    }),
    (
        "evenkeel_demand_capped",
        "1 if counting stopped early, so that evenkeel_demand is only a lower bound.",
        |queue| vec![(None, f64::from(!queue.demand().is_exact()))],
    ),
    (
        "evenkeel_last_death_timestamp_seconds",
        "Unix time at which the newest stored dead job in the whole cluster died, or 0.",
        |queue| {
            let since_1970 = queue.last_died_at().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
            vec![(None, since_1970.unwrap_or_default().as_secs_f64())]
        },
    ),
];

/// A gauge's name, its help, and its value for a resource.
pub type ResourceGauge = (&'static str, &'static str, fn(&ResourceInfo) -> f64);

/// What workers and the dashboard's server export of each resource.
pub const RESOURCE_GAUGES: [ResourceGauge; 3] = [
    ("evenkeel_resource_running", "Cost of the running jobs that use a resource, under all its keys.", |resource| {
        resource.running() as f64
    }),
    ("evenkeel_resource_keys_at_limit", "Keys of a resource whose running jobs fill their limit.", |resource| {
        resource.keys_at_limit() as f64
    }),
    ("evenkeel_resource_waiting_flows", "Flows that wait for a key of a resource. Capped at 10000.", |resource| {
        resource.waiting_flows().get() as f64
    }),
];

impl Session {
    /// Counts these resources, in one statement. One that another worker is counting just now is `None`.
    pub async fn resource_census(&mut self, names: &[&str]) -> Result<Vec<Option<ResourceInfo>>, Error> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let sql =
            "select to_json(evenkeel._read_gauge_figures(array(select evenkeel._resource_row_name(unnest($1)))))::text";
        let names: Vec<_> = names.iter().copied().map(Some).collect();
        self.ask(sql, &[Param::TextArray(Some(&names))]).await
    }

    /// Counts these queues, in one statement.
    pub async fn census(&mut self, watches: &[Watch]) -> Result<Vec<Census>, Error> {
        let watches = serde_json::json!(watches).to_string();
        self.ask(include_str!("../../../sql/queries/census.sql"), &[watches.as_str().into()]).await
    }
}
