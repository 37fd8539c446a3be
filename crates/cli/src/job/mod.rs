//! `evenkeel job`.

mod change;
mod defaults;
mod edit;
mod enqueue;
mod filter;
mod key;
mod lines;
mod list;
mod options;
mod signal;
mod uses;
mod view;
mod why;

use clap::Subcommand;
use evenkeel_core::{JobId, JobInfo, JobState};
pub(crate) use options::Options;
pub(crate) use why::Why;

use self::change::Action;
use crate::{
    app::App,
    failure::{Failure, Result},
    output::Details,
    parse,
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the jobs that match, newest first
    List(list::Args),
    /// Show a job with its payload, its steps, its failures and why it waits
    Show {
        /// The job's id
        #[arg(value_parser = parse::job_id)]
        id: JobId,
    },
    /// Say why a job is not running, and what would start it
    Why {
        /// The job's id
        #[arg(value_parser = parse::job_id)]
        id: JobId,
    },
    /// Add one job, or JSON Lines of them: all or none
    Enqueue(Box<enqueue::Args>),
    /// Send a job a signal, which its handler waits for or may ask for later
    Signal(signal::Args),
    /// Change the priority, time, payload or queue of jobs that wait
    Edit {
        #[command(flatten)]
        jobs: change::Args,
        #[command(flatten)]
        changes: edit::Changes,
    },
    /// Cancel jobs that have not finished, and stop their handlers
    Cancel(change::Args),
    /// Make dead or cancelled jobs ready again, with all their attempts
    Retry {
        #[command(flatten)]
        jobs: change::Args,
        /// Forget this step of one job, and all that it stored after it
        #[arg(long, value_name = "NAME", help_heading = None)]
        from_step: Option<String>,
    },
    /// End the delay, backoff or snooze of scheduled jobs
    RunNow(change::Args),
    /// Delete jobs with their history, and stop their handlers
    Delete(change::Args),
}

impl Command {
    pub(crate) async fn run(self, app: &App) -> Result {
        match self {
            Self::List(args) => args.run(app).await,
            Self::Show { id } => {
                let (job, why) = explained(app, id).await?;
                view::show(app, &job, &app.client.job(id).workflow().await?, &why)
            }
            Self::Why { id } => {
                let (job, why) = explained(app, id).await?;
                let group = job.group().map(|group| format!(", group {group:?}")).unwrap_or_default();
                let mut details = Details::default();
                details.add("Job", format!("{id}: kind {:?}, queue {:?}{group}", job.kind(), job.queue()));
                if let Some(failure) = job.failures().last().filter(|_| job.state() != JobState::Succeeded) {
                    details.add("Attempts", job.attempts("/")).add("Last error", failure.error());
                }
                why.add_to(&mut details);
                app.output.show(&why.to_json(), details)
            }
            Self::Enqueue(args) => args.run(app).await,
            Self::Edit { jobs, changes } => jobs.run(app, Action::Edit(&changes.checked(app).await?)).await,
            Self::Cancel(args) => args.run(app, Action::Cancel).await,
            Self::Retry { jobs, from_step: None } => jobs.run(app, Action::Retry).await,
            Self::Retry { jobs, from_step: Some(step) } => jobs.retry_from(app, &step).await,
            Self::Signal(args) => args.run(app).await,
            Self::RunNow(args) => args.run(app, Action::RunNow).await,
            Self::Delete(args) => args.run(app, Action::Delete).await,
        }
    }
}

async fn explained(app: &App, id: JobId) -> Result<(JobInfo, Why)> {
    let job = app.client.job(id).get().await?.ok_or_else(|| Failure::no_job(id))?;
    let why = Why::of(app, &job).await?.ok_or_else(|| Failure::no_job(id))?;
    Ok((job, why))
}
