//! Cancelling, editing, retrying and deleting jobs, by id or by filter.

use evenkeel_core::{Cancellation, ChangeMany, Deletion, JobEdit, JobFilter, JobId, Previewed};
use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use super::filter::Filter;
use crate::{
    app::App,
    failure::{Exit, Failure, Result},
    guard::Consent,
    output::{Progress, text},
    parse,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The jobs' ids
    #[arg(value_parser = parse::job_id, value_name = "ID")]
    ids: Vec<JobId>,
    /// Every job that this can apply to, where there are no ids and no filter
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Clone, Copy)]
pub(super) enum Action<'a> {
    Cancel,
    Retry,
    RunNow,
    Delete,
    Edit(&'a JobEdit),
}

#[derive(Default, Serialize)]
struct Done {
    matched: u64,
    changed: u64,
    /// Changed while running, and not yet stopped.
    stopping: u64,
    /// Held by another transaction.
    skipped: u64,
    /// Named by id, and in a state that the action does not apply to.
    unchanged: Vec<JobId>,
    not_found: Vec<JobId>,
}

impl Args {
    pub(super) async fn run(self, app: &App, action: Action<'_>) -> Result {
        let done = match (self.ids.is_empty(), self.filter.is_empty()) {
            (true, true) if !self.all => return Err(Failure::usage("name the jobs: give ids, a filter, or --all")),
            (false, true) => self.by_id(app, action).await?,
            _ => self.by_filter(app, action).await?,
        };
        done.map_or(Ok(()), |done| done.report(app, action))
    }

    pub(super) async fn retry_from(self, app: &App, step: &str) -> Result {
        let (&[id], true) = (&self.ids[..], self.filter.is_empty()) else {
            return Err(Failure::usage("--from-step is for one job: give its id, and no filter"));
        };
        if self.consent.dry_run {
            return self.run(app, Action::Retry).await;
        }
        let mut done = Done { matched: 1, ..Done::default() };
        done.count(app, id, app.client.job(id).retry().from_step(step).await?, false).await?;
        done.report(app, Action::Retry)
    }

    /// `None` after a dry run.
    async fn by_id(self, app: &App, action: Action<'_>) -> Result<Option<Done>> {
        let ids: Vec<_> = self.ids.iter().copied().sorted().dedup().collect();
        let mut done = Done { matched: ids.len() as u64, ..Done::default() };
        if self.consent.dry_run {
            let jobs = action.preview(&app.client.jobs().ids(ids)).await?.ids().len() as u64;
            return foretell(app, jobs, &action.deed(jobs)).map(|()| None);
        } else if action.destroys() && ids.len() > 1 {
            self.consent.ask(&action.deed(done.matched))?;
        }
        let progress = Progress::jobs("Changing", done.matched);
        // As with a filter, jobs that are ended go newest first, so that none makes way for another that is to end too.
        for id in if action.destroys() { ids.into_iter().rev().collect() } else { ids } {
            done.change_one(app, action, id).await?;
            progress.reach(done.changed);
        }
        Ok(Some(done))
    }

    async fn by_filter(self, app: &App, action: Action<'_>) -> Result<Option<Done>> {
        let mut matching = self.filter.jobs(app).await?.all();
        if !self.ids.is_empty() {
            matching = matching.ids(self.ids);
        }
        let found = action.preview(&matching).await?;
        let matched = found.ids().len() as u64;
        if matched == 0 {
            self.filter.check_groups(app).await?;
        }
        let deed = format!("{} ({matching})", action.deed(matched));
        if self.consent.dry_run {
            return foretell(app, matched, &deed).map(|()| None);
        } else if matched > 0 && action.destroys() {
            self.consent.ask(&deed)?;
        }
        let progress = Progress::jobs("Changing", matched);
        let change = action.on(&matching).only(found.ids().iter().copied());
        let changed = change.on_progress(|so_far| progress.reach(so_far.jobs())).await?;
        let (changed, stopping, skipped) = (changed.jobs(), changed.stopping(), changed.skipped());
        Ok(Some(Done { matched, changed, stopping, skipped, ..Done::default() }))
    }
}

fn foretell(app: &App, jobs: u64, deed: &str) -> Result {
    app.output.say(&json!({ "matched": jobs }), format!("This would {deed}."))
}

impl Action<'_> {
    fn destroys(self) -> bool {
        matches!(self, Self::Cancel | Self::Delete | Self::Edit(_))
    }

    async fn preview(self, matching: &JobFilter) -> Result<Previewed> {
        let _progress = Progress::spinner("Counting");
        Ok(self.on(matching).preview().await?)
    }

    fn on(self, matching: &JobFilter) -> ChangeMany<'static> {
        match self {
            Self::Cancel => matching.cancel(),
            Self::Retry => matching.retry(),
            Self::RunNow => matching.run_now(),
            Self::Delete => matching.delete(),
            Self::Edit(edit) => matching.edit(edit.clone()),
        }
    }

    /// The verb, and its past.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Cancel => ("cancel", "Cancelled"),
            Self::Retry => ("retry", "Retried"),
            Self::RunNow => ("bring forward", "Brought forward"),
            Self::Delete => ("delete", "Deleted"),
            Self::Edit(_) => ("edit", "Edited"),
        }
    }

    fn deed(self, jobs: u64) -> String {
        format!("{} {}", self.words().0, text::count(jobs, "job"))
    }

    fn scope(self) -> String {
        let states = match self {
            Self::Cancel => "unfinished, or dead and holding up a sequence",
            Self::Retry => "dead or cancelled",
            Self::RunNow => "scheduled",
            Self::Delete => "stored",
            Self::Edit(_) => "ready, scheduled or suspended",
        };
        format!("you can {} only jobs that are {states}", self.words().0)
    }
}

impl Done {
    async fn change_one(&mut self, app: &App, action: Action<'_>, id: JobId) -> Result {
        let job = app.client.job(id);
        let (is_changed, is_stopping) = match action {
            Action::Cancel => {
                let done = job.cancel().await?;
                (done == Cancellation::Cancelled, done == Cancellation::Stopping)
            }
            Action::Delete => {
                let done = job.delete().await?;
                (done == Deletion::Deleted, done == Deletion::Stopping)
            }
            Action::Retry => (job.retry().await?, false),
            Action::RunNow => (job.run_now().await?, false),
            Action::Edit(edit) => (job.edit(edit.clone()).await?, false),
        };
        self.count(app, id, is_changed, is_stopping).await
    }

    async fn count(&mut self, app: &App, id: JobId, is_changed: bool, is_stopping: bool) -> Result {
        if is_changed || is_stopping {
            self.changed += 1;
            self.stopping += u64::from(is_stopping);
        } else if app.client.job(id).get().await?.is_some() {
            self.unchanged.push(id);
        } else {
            self.not_found.push(id);
        }
        Ok(())
    }

    fn report(&self, app: &App, action: Action<'_>) -> Result {
        let ended = self.changed - self.stopping;
        let prospect = if matches!(action, Action::Delete) { "will then be deleted" } else { "may yet succeed" };
        let sentences = [
            (ended > 0 || self.stopping == 0, format!("{} {}.", action.words().1, text::count(ended, "job"))),
            (
                self.stopping > 0,
                format!("Told {} to stop, which {prospect}.", text::count(self.stopping, "running job")),
            ),
        ];
        app.output
            .say(self, sentences.into_iter().filter_map(|(holds, sentence)| holds.then_some(sentence)).join(" "))?;

        let ids = |ids: &[JobId]| ids.iter().sorted().join(", ");
        let busy = if matches!(action, Action::Edit(_)) { " or running sequences" } else { "" };
        let faults = [
            (!self.not_found.is_empty(), format!("there is no job {}", ids(&self.not_found))),
            (!self.unchanged.is_empty(), format!("job {} stayed unchanged: {}", ids(&self.unchanged), action.scope())),
            (
                self.skipped > 0,
                format!("other transactions{busy} hold {}: run this again", text::count(self.skipped, "job")),
            ),
        ];
        let message = faults.into_iter().filter_map(|(holds, fault)| holds.then_some(fault)).join("; ");
        let exit = if self.not_found.len() as u64 == self.matched { Exit::NotFound } else { Exit::Incomplete };
        if message.is_empty() { Ok(()) } else { Err(Failure::new(exit, message)) }
    }
}
