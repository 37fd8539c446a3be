use askama::Template;
use evenkeel_core::{Client, JobId, JobInfo, JobState, Reason};
use serde_json::value::RawValue;

use super::{Content, Visit, jobs};
use crate::{
    fault::Fault,
    params::link,
    parts::{Buttons, Cell, Facts, SignalForm, Workflow},
    text,
};

const FAILURES_SHOWN: usize = 50;

#[derive(Template)]
#[template(path = "job.html")]
struct JobPage {
    id: JobId,
    state: Cell,
    buttons: Buttons,
    why: Option<Why>,
    facts: Facts,
    signal: Option<SignalForm>,
    workflow: Workflow,
    payload: String,
    progress: Option<String>,
    output: Option<String>,
    /// The attempt, time and error of each, latest first.
    failures: Vec<(u32, String, String)>,
    failures_left_out: usize,
}

/// Why a job has not finished.
#[derive(Template)]
#[template(path = "parts/why.html")]
pub(super) struct Why {
    job: Cell,
    is_running: bool,
    /// Each with the jobs that it names.
    reasons: Vec<(String, Vec<Cell>)>,
}

impl Why {
    pub(super) async fn read(client: &Client, id: JobId) -> Result<Option<Self>, Fault> {
        let Some(explanation) = client.job(id).explain().await? else { return Ok(None) };
        let reasons = explanation.reasons();
        let describe = |reason: &Reason| {
            let named = match reason {
                Reason::Behind { job, .. } | Reason::ResourceReserved { job, .. } => std::slice::from_ref(job),
                Reason::GroupAtLimit { holders, .. }
                | Reason::QueueAtLimit { holders, .. }
                | Reason::ResourceAtLimit { holders, .. } => &holders[..],
                Reason::AwaitingChildren { jobs, .. } | Reason::AwaitingPrerequisites { jobs, .. } => &jobs[..],
                _ => &[],
            };
            (reason.to_string(), named.iter().copied().map(Cell::job).collect())
        };
        Ok((!matches!(reasons, [Reason::Finished { .. }, ..])).then(|| Self {
            job: Cell::job(id),
            is_running: matches!(reasons, [Reason::Running { .. }, ..]),
            reasons: reasons.iter().map(describe).collect(),
        }))
    }
}

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let client = &visit.site.client;
    let id = visit.params.job_id("id")?;
    let missing = || Fault::not_found(format!("there is no job {id}. It may have been deleted or purged"));
    let job = client.job(id).get().await?.ok_or_else(missing)?;
    let why = Why::read(client, id).await?;
    let workflow = client.job(id).workflow().await?;

    let holds_sequence = job.state() == JobState::Dead
        && job.sequence().is_some()
        && !client.jobs().ids([id]).cancel().preview().await?.ids().is_empty();
    let buttons = [
        ("run-now", "Run now", job.state() == JobState::Scheduled),
        ("retry", "Retry", matches!(job.state(), JobState::Dead | JobState::Cancelled)),
        ("cancel", "Cancel", !job.state().is_finished() || holds_sequence),
    ];
    let json = |json: &RawValue| text::indent_json(json.get());
    let failures = job.failures().iter().rev().take(FAILURES_SHOWN);
    let page = JobPage {
        id,
        state: Cell::state(job.state()),
        buttons: Buttons::new(visit, &buttons),
        why,
        facts: facts(&job),
        signal: SignalForm::new(visit, &job, &workflow),
        workflow: Workflow::new(&job, &workflow),
        payload: json(job.payload::<&RawValue>()?),
        progress: job.progress::<&RawValue>()?.map(json),
        output: match job.output_error() {
            Some(reason) => Some(format!("Not stored: {reason}.")),
            None => job.output::<&RawValue>()?.map(json),
        },
        failures: failures
            .map(|one| (one.attempt(), text::absolute(one.failed_at()), one.error().to_owned()))
            .collect(),
        failures_left_out: job.failures().len().saturating_sub(FAILURES_SHOWN),
    };
    Content::new(format!("Job {id}"), &page)
}

fn facts(job: &JobInfo) -> Facts {
    let time = |time| Cell::time(time).note(text::absolute(time));
    let uses: Vec<_> = job.uses().iter().map(ToString::to_string).collect();
    let facts = [
        ("Kind", Some(Cell::text(job.kind()).link(link("jobs", &[("kind", job.kind())])))),
        ("Group", Some(Cell::group(job.queue(), job.group()))),
        ("Queue", Some(Cell::queue(job.queue()))),
        ("Parent", job.parent().map(Cell::job)),
        ("Attempts", Some(jobs::attempts(job))),
        ("Priority", Some(Cell::text(job.priority().to_string()))),
        ("Sequence", job.sequence().map(Cell::text)),
        ("Uses", (!uses.is_empty()).then(|| Cell::text(uses.join(", ")))),
        ("Worker", job.worker().map(Cell::text)),
        ("Created", Some(time(job.created_at()))),
        ("Due", (job.state() != JobState::Suspended).then(|| time(job.run_at()))),
        ("Started", job.started_at().map(time)),
        ("Finished", job.finished_at().map(time)),
    ];
    Facts::new(facts.into_iter().filter_map(|(label, cell)| Some((label, cell?))).collect())
}
