//! Why a job waits, with the command that would end each wait.

use evenkeel_core::{Explanation, JobId, JobInfo, JobState, Reason};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{app::App, failure::Result, output::Details};

pub(crate) struct Why {
    pub(crate) job: JobId,
    pub(super) reasons: Vec<Cause>,
}

#[derive(Serialize)]
pub(super) struct Cause {
    reason: &'static str,
    message: String,
    remedy: Option<String>,
}

impl Why {
    /// `None` if the job is gone.
    pub(crate) async fn of(app: &App, job: &JobInfo) -> Result<Option<Self>> {
        let explanation = app.client.job(job.id()).explain().await?;
        Ok(explanation.map(|explanation| Self::new(app, job.queue(), job.group(), &explanation)))
    }

    /// `None` if the group has no job that waits.
    pub(crate) async fn of_group(app: &App, queue: &str, key: &str) -> Result<Option<Self>> {
        let explanation = app.client.queue(queue).group(key).explain().await?;
        Ok(explanation.map(|explanation| Self::new(app, queue, Some(key), &explanation)))
    }

    fn new(app: &App, queue: &str, group: Option<&str>, explanation: &Explanation) -> Self {
        let job = explanation.job();
        Self {
            job,
            reasons: explanation.reasons().iter().map(|reason| Cause::new(app, job, queue, group, reason)).collect(),
        }
    }

    pub(crate) fn add_to(&self, details: &mut Details) {
        details.add_all("Why", self.reasons.iter().map(|cause| &cause.message));
        details.add_all("Try", self.reasons.iter().filter_map(|cause| cause.remedy.as_ref()).dedup());
    }

    pub(crate) fn to_json(&self) -> Value {
        json!({ "id": self.job, "reasons": self.reasons })
    }
}

impl Cause {
    fn new(app: &App, id: JobId, queue: &str, group: Option<&str>, reason: &Reason) -> Self {
        let on_job = |command: &str, id: JobId| Some(app.command(command, &[&id.to_string()], ""));
        let on_queue = |command: &str, flags: &str| Some(app.command(command, &[queue], flags));
        let on_group = |command: &str, flags: &str| Some(app.command(command, &[queue, group?], flags));
        let on_resource = |command: &str, names: &[&str], flags: &str| Some(app.command(command, names, flags));
        let workers = || Some(app.command("worker list", &[], ""));
        let one_more = |running: u32| format!("--concurrency {}", u64::from(running) + 1);
        let (name, remedy) = match reason {
            Reason::Finished { state: JobState::Succeeded, .. } => ("finished", None),
            Reason::Finished { .. } => ("finished", on_job("job retry", id)),
            Reason::Running { .. } => ("running", None),
            Reason::Sleeping { .. } => ("sleeping", None),
            Reason::AwaitingSignal { name, .. } => {
                ("awaiting_signal", Some(app.command("job signal", &[&id.to_string(), name], "VALUE")))
            }
            Reason::AwaitingChildren { .. } => {
                ("awaiting_children", Some(app.command("job list", &[], &format!("--parent {id}"))))
            }
            Reason::AwaitingPrerequisites { jobs, .. } => {
                ("awaiting_prerequisites", jobs.first().and_then(|first| on_job("job why", *first)))
            }
            Reason::PastDeadline { .. } => ("past_deadline", None),
            Reason::NotDue { .. } => ("not_due", on_job("job run-now", id)),
            Reason::Suspect { .. } => ("suspect", None),
            Reason::GroupHeld { name, .. } => {
                ("group_held", group.map(|group| app.command("group release", &[group, name], "")))
            }
            Reason::QueuePaused => ("queue_paused", on_queue("queue resume", "")),
            Reason::GroupPaused => ("group_paused", on_group("group resume", "")),
            Reason::QueueUnserved { .. } => ("queue_unserved", workers()),
            Reason::KindUnserved { .. } => ("kind_unserved", workers()),
            Reason::Behind { job, state: JobState::Dead, .. } => ("behind", on_job("job retry", *job)),
            Reason::Behind { job, .. } => ("behind", on_job("job why", *job)),
            Reason::Gathering { .. } => ("gathering", None),
            Reason::GroupSnoozed { .. } => ("group_snoozed", on_group("group resume", "")),
            Reason::GroupAtLimit { running, .. } => ("group_at_limit", on_group("group set", &one_more(*running))),
            Reason::QueueAtLimit { running, .. } => ("queue_at_limit", on_queue("queue set", &one_more(*running))),
            Reason::GroupThrottled { .. } => ("group_throttled", on_group("group set", "--rate RATE")),
            Reason::QueueThrottled { .. } => ("queue_throttled", on_queue("queue set", "--rate RATE")),
            Reason::ResourceUndefined { resource, .. } => {
                ("resource_undefined", on_resource("resource set", &[resource], "--concurrency LIMIT --create"))
            }
            Reason::CostTooHigh { resource, key, cost, is_burst, .. } => {
                let flag = if *is_burst { "--rate RATE --burst" } else { "--concurrency" };
                ("cost_too_high", on_resource("resource set", &[resource, key], &format!("{flag} {cost}")))
            }
            Reason::ResourcePaused { resource, is_whole: true, .. } => {
                ("resource_paused", on_resource("resource resume", &[resource], ""))
            }
            Reason::ResourcePaused { resource, key, .. } => {
                ("resource_paused", on_resource("resource resume", &[resource, key], ""))
            }
            Reason::ResourceSnoozed { resource, key, .. } => {
                ("resource_snoozed", on_resource("resource resume", &[resource, key], ""))
            }
            Reason::ResourceAtLimit { resource, key, cost, in_use, .. } => {
                let enough = format!("--concurrency {}", u64::from(*in_use) + u64::from(*cost));
                ("resource_at_limit", on_resource("resource set", &[resource, key], &enough))
            }
            Reason::ResourceThrottled { resource, key, .. } => {
                ("resource_throttled", on_resource("resource set", &[resource, key], "--rate RATE"))
            }
            Reason::ResourceReserved { job, .. } => ("resource_reserved", on_job("job why", *job)),
            Reason::AwaitingSlot { .. } => ("awaiting_slot", None),
            Reason::InLine { .. } => ("in_line", None),
            Reason::GroupFailing { job, .. } => ("group_failing", on_job("job show", *job)),
            _ => ("other", None),
        };
        Self { reason: name, message: reason.to_string(), remedy }
    }
}
