//! The resources that a new job uses, in the JSON that SQL's `enqueue` takes.

use evenkeel_core::{NewJob, Use};
use serde::Deserialize;

use super::key::Key;

#[derive(Clone, Deserialize)]
pub(super) struct Uses(Vec<Entry>);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a \"resource\"")]
struct Entry {
    resource: String,
    key: Option<Key>,
    cost: Option<i64>,
}

impl Uses {
    pub(super) fn parse(json: &str) -> Result<Self, String> {
        let example = r#"[{"resource": "tokens", "key": "acme", "cost": 900}]"#;
        serde_json::from_str(json).map_err(|fault| format!("{fault}: write JSON, such as '{example}'"))
    }

    pub(super) fn add_to(&self, job: NewJob) -> NewJob {
        self.0.iter().fold(job, |job, Entry { resource, key, cost }| {
            job.uses(Use::new(resource).with_key(key.as_ref().map(|key| &key.0)).with_cost(cost.unwrap_or(1)))
        })
    }
}
