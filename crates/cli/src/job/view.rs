use std::time::SystemTime;

use evenkeel_core::{Failure, JobInfo, JobState, StepInfo, WorkflowInfo, display::Fact};
use evenkeel_duration::rounded;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::Why;
use crate::{
    app::App,
    failure::Result,
    output::{Details, json, text},
};

const MOST_STEPS: usize = 30;
const MOST_FAILURES: usize = 10;
const MOST_LINES_OF_AN_ERROR: usize = 20;

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    job: &'a JobInfo,
    #[serde(flatten)]
    more: Value,
}

pub(super) fn show(app: &App, job: &JobInfo, workflow: &WorkflowInfo, why: &Why) -> Result {
    let children = JobState::ALL.iter().map(|&state| (state.as_str(), workflow.children(state)));
    let more = json!({
        "reasons": why.reasons,
        "steps": workflow.steps().iter().map(step_to_json).collect::<Value>(),
        "children": children.clone().map(|(state, jobs)| (state, json!(jobs))).collect::<Value>(),
    });
    let output = if job.output_error().is_some() { None } else { job.output()? };
    let children =
        children.filter(|(_, jobs)| jobs.get() > 0).map(|(state, jobs)| format!("{jobs} {state}")).join(", ");
    let one_line = |json: &RawValue| text::harmless_json(json.get());
    let mut details = Details::default();
    details
        .add("Job", job.id())
        .add("State", job.state())
        .add("Queue", job.queue())
        .add("Kind", job.kind())
        .add_some("Group", job.group());
    for (name, label, fact) in job.facts() {
        if let (Some(label), Some(fact)) = (label, fact.filter(|fact| !fact.is_empty())) {
            add_fact(&mut details, job, label, fact);
        }
        if name == "parent" && !children.is_empty() {
            details.add("Children", &children);
        }
    }
    details
        .add("Payload", one_line(job.payload()?))
        .add_some("Progress", job.progress()?.map(one_line))
        .add_some("Output", output.map(one_line))
        .add_some("Output", job.output_error().map(|reason| format!("not stored: {reason}")));
    add_steps(&mut details, job, workflow.steps());
    add_failures(&mut details, job.failures());
    why.add_to(&mut details);
    app.output.show(&Shown { job, more }, details)
}

fn add_fact(details: &mut Details, job: &JobInfo, label: &str, fact: Fact<'_>) {
    match fact {
        Fact::Text(text) => details.add(label, text),
        Fact::Number(number) => details.add(label, number),
        Fact::Count(count) => details.add(label, count),
        Fact::Duration(duration) => details.add(label, evenkeel_duration::exact(duration)),
        Fact::Time(time) => details.add(label, text::time(time)),
        Fact::Job(id) => details.add(label, id),
        Fact::Uses(uses) => details.add_all(label, uses),
        Fact::Attempts(_) => details.add(label, job.attempts("/")),
    };
}

fn step_to_json(step: &StepInfo) -> Value {
    json!({
        "name": step.name(),
        "kind": step.kind().as_str(),
        "began_at": json::time(step.began_at()),
        "ended_at": json::time(step.ended_at()),
        "until": json::time(step.until()),
        "jobs": step.jobs(),
        "timed_out": step.has_timed_out(),
        "preview": step.preview(),
    })
}

/// Each with when it began, counted from the job's enqueue, and how long it took.
fn add_steps(details: &mut Details, job: &JobInfo, steps: &[StepInfo]) {
    let (earlier, latest) = steps.split_at(steps.len().saturating_sub(MOST_STEPS));
    let between = |from, to: SystemTime| rounded(to.duration_since(from).unwrap_or_default());
    let lines = latest.iter().map(|step| {
        let took = step.ended_at().map_or_else(|| "open".to_owned(), |end| between(step.began_at(), end));
        format!("+{:<8} {took:<8} {step}", between(job.created_at(), step.began_at()))
    });
    let left_out = (!earlier.is_empty()).then(|| format!("{} earlier, which --json shows", earlier.len()));
    details.add_all("Steps", left_out.into_iter().chain(lines));
}

fn add_failures(details: &mut Details, failures: &[Failure]) {
    let (earlier, latest) = failures.split_at(failures.len().saturating_sub(MOST_FAILURES));
    if !earlier.is_empty() {
        details.add("Failures", format!("{} earlier, which --json shows", earlier.len()));
    }
    // Rescues, retries and steps all repeat the number of an attempt.
    for (number, failure) in (earlier.len() + 1..).zip(latest) {
        let when = format!("{}, in attempt {}", text::time(failure.failed_at()), failure.attempt());
        details.add(&format!("Failure {number}"), when);
        let mut lines = failure.error().lines();
        details.add_all("", lines.by_ref().take(MOST_LINES_OF_AN_ERROR));
        details.add_some("", lines.next().map(|_| "…"));
    }
}
