//! The jobs that an address selects.

use evenkeel_core::{Client, JobFilter};
use serde_json::value::RawValue;

use crate::{fault::Fault, params::Params};

pub(crate) fn job_filter(client: &Client, params: &Params) -> Result<JobFilter, Fault> {
    let mut jobs = client.jobs();
    if let Some(queue) = params.get("queue") {
        jobs = jobs.queue(queue);
    }
    if let Some(group) = params.get("group") {
        jobs = jobs.group(group);
    }
    if let Some(kind) = params.get("kind") {
        jobs = jobs.kind(kind);
    }
    if let Some(state) = params.get("state") {
        jobs = jobs.state(state.parse()?);
    }
    if let Some(error) = params.get("error") {
        jobs = jobs.error_contains(error);
    }
    if params.get("id").is_some() {
        jobs = jobs.ids([params.job_id("id")?]);
    }
    if params.get("parent").is_some() {
        jobs = jobs.parent(params.job_id("parent")?);
    }
    if params.get("worker").is_some() {
        jobs = jobs.worker(params.worker_id("worker")?);
    }
    if let Some(part) = params.get("payload") {
        let not_json =
            |error| Fault::invalid(format!(r#"the part of a payload is not JSON like {{"id": 7}}: {error}"#));
        jobs = jobs.payload_contains(serde_json::from_str::<&RawValue>(part).map_err(not_json)?);
    }
    Ok(jobs)
}
