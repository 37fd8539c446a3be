//! The figures for a worker's gauges.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Session;
use crate::{Error, GroupInfo, Param, QueueInfo, ResourceInfo, limits::require_key, observe::validate_longest_waiting};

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
        self.longest_waiting.map_or(Ok(()), validate_longest_waiting)
    }
}

/// What was counted for one [`Watch`].
#[derive(Debug, Deserialize)]
pub struct Census {
    /// The queue, unless another worker is counting it just now.
    pub queue: Option<QueueInfo>,
    /// Its watched groups.
    pub groups: Vec<GroupInfo>,
}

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
        let sql = "select to_json(evenkeel._census(array(select evenkeel._resource_row_name(unnest($1)))))::text";
        let names: Vec<_> = names.iter().copied().map(Some).collect();
        self.ask(sql, &[Param::TextArray(Some(&names))]).await
    }

    /// Counts these queues, in one statement.
    pub async fn census(&mut self, watches: &[Watch]) -> Result<Vec<Census>, Error> {
        let watches = serde_json::json!(watches).to_string();
        self.ask(include_str!("../../sql/queries/census.sql"), &[watches.as_str().into()]).await
    }
}
