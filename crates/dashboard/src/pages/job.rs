use askama::Template;
use evenkeel_core::{JobId, JobInfo, JobState, display::Fact};
use serde_json::value::RawValue;

use crate::{
    content::Content,
    fault::Fault,
    params::link,
    parts::{Buttons, Cell, EditForm, Facts, SignalForm, Why, Workflow},
    text,
    visit::Visit,
};

/// How much a page shows, until the visitor asks for the whole job.
const FAILURES_SHOWN: usize = 50;
const JSON_CHARS_SHOWN: usize = 50_000;

#[derive(Template)]
#[template(path = "job.html")]
struct JobPage {
    id: JobId,
    state: Cell,
    buttons: Buttons,
    why: Option<Why>,
    facts: Facts,
    signal: Option<SignalForm>,
    edit: Option<EditForm>,
    workflow: Workflow,
    payload: Json,
    progress: Option<Json>,
    output: Option<Json>,
    /// The attempt, time and error of each, latest first.
    failures: Vec<(u32, String, String)>,
    failures_left_out: usize,
    whole_link: String,
}

#[derive(Template)]
#[template(path = "parts/json.html")]
struct Json {
    title: &'static str,
    text: String,
    /// Its size and the link to all of it, if it is cut short.
    rest: Option<(String, String)>,
}

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let client = &visit.site.client;
    let id = visit.params.job_id("id")?;
    let missing = || Fault::not_found(format!("there is no job {id}. It may have been deleted or purged"));
    let job = client.job(id).get().await?.ok_or_else(missing)?;
    let why = client.job(id).explain().await?.as_ref().and_then(Why::of_job);
    let workflow = client.job(id).workflow().await?;

    let holds_sequence = job.state() == JobState::Dead
        && job.sequence().is_some()
        && !client.jobs().ids([id]).cancel().preview().await?.ids().is_empty();
    let buttons = [
        ("run-now", "Run now", job.state() == JobState::Scheduled),
        ("retry", "Retry", job.state().is_retryable()),
        ("cancel", "Cancel", !job.state().is_finished() || holds_sequence),
    ];
    let (most_failures, most_chars) =
        if visit.params.get("whole").is_some() { (usize::MAX, usize::MAX) } else { (FAILURES_SHOWN, JSON_CHARS_SHOWN) };
    let whole_link = visit.params.link("job", &[("whole", "yes")]);
    let json = |title, json: &RawValue| Json {
        title,
        text: text::indent_json(json.get(), most_chars),
        rest: json
            .get()
            .chars()
            .nth(most_chars)
            .map(|_| (text::plural(json.get().len() as u64, "byte"), whole_link.clone())),
    };
    let failures = job.failures().iter().rev().take(most_failures);
    let page = JobPage {
        id,
        state: Cell::state(job.state()),
        buttons: Buttons::new(visit, &buttons),
        why,
        facts: facts(&job),
        signal: SignalForm::new(visit, &job, &workflow),
        edit: EditForm::new(visit, &job),
        workflow: Workflow::new(&job, &workflow),
        payload: json("Payload", job.payload::<&RawValue>()?),
        progress: job.progress::<&RawValue>()?.map(|progress| json("Progress", progress)),
        output: match job.output_error() {
            Some(reason) => Some(Json { title: "Output", text: format!("Not stored: {reason}."), rest: None }),
            None => job.output::<&RawValue>()?.map(|output| json("Output", output)),
        },
        failures: failures
            .map(|one| (one.attempt(), text::absolute(one.failed_at()), text::visible(one.error())))
            .collect(),
        failures_left_out: job.failures().len().saturating_sub(most_failures),
        whole_link,
    };
    Content::new(format!("Job {id}"), &page)
}

fn facts(job: &JobInfo) -> Facts {
    let mut facts = vec![
        ("Kind", Cell::text(job.kind()).link(link("jobs", &[("kind", job.kind())]))),
        ("Group", Cell::group(job.queue(), job.group())),
        ("Queue", Cell::queue(job.queue())),
    ];
    facts.extend(
        job.facts().filter_map(|(_, label, fact)| Some((label?, cell(job, fact.filter(|fact| !fact.is_empty())?)))),
    );
    Facts::new(facts)
}

fn cell(job: &JobInfo, fact: Fact<'_>) -> Cell {
    match fact {
        Fact::Text(text) => Cell::text(text),
        Fact::Number(number) => Cell::text(number.to_string()),
        Fact::Count(count) => Cell::count(count, true),
        Fact::Duration(duration) => Cell::text(evenkeel_duration::exact(duration)),
        Fact::Time(time) => Cell::time(time).note(text::absolute(time)),
        Fact::Job(id) => Cell::job(id),
        Fact::Uses(uses) => Cell::text(uses.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")),
        Fact::Attempts(_) => Cell::text(job.attempts(" of ")),
    }
}
