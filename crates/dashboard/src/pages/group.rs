use std::time::{Duration, SystemTime};

use askama::Template;
use evenkeel_core::{JobState, display::label};
use evenkeel_duration::rounded;

use super::{groups, job_table, queues};
use crate::{
    content::Content,
    fault::Fault,
    params::link,
    parts::{Buttons, Cell, Facts, HoldForms, SettingForm, Table, Tone, Why},
    visit::Visit,
};

const JOBS_SHOWN: usize = 10;
/// For each of the page's searches.
const TIME_LIMIT: Duration = Duration::from_millis(100);

#[derive(Template)]
#[template(path = "group.html")]
struct GroupPage<'a> {
    key: &'a str,
    queue: Cell,
    badges: Vec<Cell>,
    buttons: Buttons,
    facts: Facts,
    why: Option<Why>,
    settings: Vec<SettingForm>,
    holds: Option<HoldForms>,
    jobs: Table,
}

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let client = &visit.site.client;
    let (queue, key) = (visit.params.require("queue")?, visit.params.require("group")?);
    let handle = client.queue(queue).group(key);
    let (group, explanation) = (handle.get().await?, handle.explain().await?);
    let its_queue = client.queue(queue).outline().await?.ok_or_else(|| Fault::no_queue(queue))?;
    let used = client.usage().queue(queue).group(key).first_day(SystemTime::now()).busiest(1).await?;
    let used = used.first().map_or_else(Cell::none, |used| Cell::text(rounded(used.slot_time())));
    let its_jobs = client.jobs().queue(queue).group(key);
    let latest = its_jobs.list().limit(JOBS_SHOWN).time_limit(TIME_LIMIT).await?;
    let dead = its_jobs.clone().state(JobState::Dead).count().up_to(1000).time_limit(TIME_LIMIT).await?;

    let jobs_link = |state: &str| link("jobs", &[("queue", queue), ("group", key), ("state", state)]);
    let deferred = group.unfinished().filter(|(state, _)| state.is_deferred());
    let deferred =
        deferred.map(|(state, jobs)| (label(state.as_str()), Cell::figure(jobs).link(jobs_link(state.as_str()))));
    let tier = group.tier().map(|tier| Cell::badge(format!("{tier} tier"), Tone::Quiet));
    let can_resume = group.is_paused() || group.snoozed_until().is_some();
    let page = GroupPage {
        key,
        queue: Cell::queue(queue),
        badges: [groups::status(&group)].into_iter().chain(queues::troubles(&its_queue)).chain(tier).collect(),
        buttons: Buttons::new(visit, &[("pause", "Pause", !group.is_paused()), ("resume", "Resume", can_resume)]),
        facts: Facts::new(vec![
            ("Running", Cell::usage(group.running(), group.concurrency().get().get()).link(jobs_link("running"))),
            ("Ready", Cell::figure(group.ready()).link(jobs_link("ready"))),
            ("Oldest wait", Cell::wait(group.oldest_wait())),
            ("Demand", Cell::figure(group.demand())),
        ])
        .and(deferred)
        .and([
            ("Dead", Cell::count(dead.get(), dead.is_exact()).link(jobs_link("dead"))),
            ("Slot time today", used.link(link("usage", &[("queue", queue), ("group", key)]))),
        ]),
        why: explanation.as_ref().map(Why::of_group),
        settings: SettingForm::all(visit, group.limits()),
        holds: HoldForms::new(visit, group.holds()),
        jobs: job_table::table(&latest, None).more("All its jobs", Some(jobs_link(""))),
    };
    Content::new(format!("{key} in {queue}"), &page)
}
