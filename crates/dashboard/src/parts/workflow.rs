use std::time::SystemTime;

use askama::Template;
use evenkeel_core::{JobInfo, JobState, StepInfo, StepKind, WorkflowInfo};
use evenkeel_duration::rounded;

use super::{Cell, Facts};
use crate::{params::link, text, visit::Visit};

const STEPS_SHOWN: usize = 200;
/// In percent of the time line, so that a short step can be seen.
const NARROWEST_BAR: f64 = 0.6;

/// A job's children by state, and its steps on a time line.
#[derive(Template)]
#[template(path = "parts/workflow.html")]
pub(crate) struct Workflow {
    children: Option<Facts>,
    steps: Vec<Step>,
    steps_left_out: usize,
}

struct Step {
    name: Cell,
    began: Cell,
    took: String,
    tone: &'static str,
    /// In percent.
    start: String,
    width: String,
}

impl Workflow {
    pub(crate) fn new(job: &JobInfo, workflow: &WorkflowInfo) -> Self {
        let count = |state: &JobState| {
            let list = link("jobs", &[("parent", &job.id().to_string()), ("state", state.as_str())]);
            let children = workflow.children(*state);
            (children.get() > 0).then(|| (state.as_str(), Cell::figure(children).link(list)))
        };
        let children: Vec<_> = JobState::ALL.iter().filter_map(count).collect();
        let (earlier, latest) = workflow.steps().split_at(workflow.steps().len().saturating_sub(STEPS_SHOWN));
        let end = job.finished_at().unwrap_or_else(SystemTime::now);
        let line = (latest.first().map_or(end, StepInfo::began_at), end);
        Self {
            children: (!children.is_empty()).then(|| Facts::new(children)),
            steps: latest.iter().map(|step| Step::new(step, line)).collect(),
            steps_left_out: earlier.len(),
        }
    }
}

impl Step {
    fn new(step: &StepInfo, (first, last): (SystemTime, SystemTime)) -> Self {
        let since = |from, time: SystemTime| time.duration_since(from).unwrap_or_default();
        let percent = |time| 100.0 * since(first, time).as_secs_f64() / since(first, last).as_secs_f64().max(1e-6);
        let end = step.ended_at().unwrap_or(last);
        let start = percent(step.began_at()).min(100.0 - NARROWEST_BAR);
        let took = rounded(since(step.began_at(), end));
        Self {
            name: Cell::text(step.name().unwrap_or("Prerequisites")).note(text::shorten(&step.summary(), 100)),
            began: Cell::time(step.began_at()),
            took: if step.ended_at().is_some() { took } else { format!("{took}, not over") },
            tone: match (step.kind(), step.ended_at()) {
                (StepKind::Step, _) => "good",
                (_, Some(_)) => "busy",
                (_, None) => "warning",
            },
            start: format!("{start:.1}"),
            width: format!("{:.1}", (percent(end).min(100.0) - start).max(NARROWEST_BAR)),
        }
    }
}

/// The means to send a job a signal.
#[derive(Template)]
#[template(path = "parts/signal.html")]
pub(crate) struct SignalForm {
    name: String,
    value: String,
    error: Option<String>,
}

impl SignalForm {
    /// Only for a job that has steps and may yet ask for a signal, or to say why one was refused.
    pub(crate) fn new(visit: &Visit<'_>, job: &JobInfo, workflow: &WorkflowInfo) -> Option<Self> {
        if let error @ Some(_) = visit.error(Some("signal")) {
            return Some(Self { name: visit.typed("signal", "name"), value: visit.typed("signal", "value"), error });
        }
        let is_awaited =
            |step: &&StepInfo| step.kind() == StepKind::Signal && step.preview().is_none() && !step.has_timed_out();
        let name = workflow.steps().iter().find(is_awaited).and_then(StepInfo::name).unwrap_or_default().to_owned();
        let is_offered = !visit.site.is_read_only && !job.state().is_finished() && !workflow.steps().is_empty();
        is_offered.then(|| Self { name, value: String::new(), error: None })
    }
}
