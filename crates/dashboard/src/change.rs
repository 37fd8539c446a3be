//! What the forms do. The page's address says to what, and the form says which change.

use std::time::Duration;

use axum::http::StatusCode;
use evenkeel_core::{Cancellation, Client, GroupHandle, JobFilter, JobHandle, Limit, QueueHandle, Rate};

use crate::{
    fault::Fault,
    pages::{Page, job_filter},
    params::Params,
    text,
};

/// How long a change of many jobs may keep its page waiting.
const PATIENCE: Duration = Duration::from_secs(5);

/// A form that was not accepted, to be shown again with the reason.
pub(crate) struct Refusal {
    pub(crate) form: Params,
    pub(crate) message: String,
}

/// A change that was made. Only its code travels in the address, so that no link can put words on a page.
pub(crate) enum Done {
    One(&'static str),
    Many { verb: &'static str, jobs: u64, skipped: u64 },
}

impl Done {
    pub(crate) fn code(&self) -> String {
        match self {
            Self::One(code) => (*code).to_owned(),
            Self::Many { verb, jobs, skipped } => format!("{verb}-{jobs}-{skipped}"),
        }
    }
}

pub(crate) fn notice(code: &str) -> Option<String> {
    let notice = match code.split('-').collect::<Vec<_>>()[..] {
        ["saved"] => "Saved. It holds on every worker from now on.",
        ["paused"] => "Paused. Running jobs go on, and no more start.",
        ["resumed"] => "Resumed.",
        ["ready"] => "The job is ready, and starts in its turn.",
        ["due"] => "The job is due, and starts in its turn.",
        ["cancelled"] => "The job is cancelled.",
        ["stopping"] => "The job's handler is being stopped. It keeps its slot until then.",
        ["continuing"] => "There are many jobs, so the change goes on in the background.",
        [verb @ ("retried" | "cancelled"), jobs, skipped] => {
            let done = text::sentence(&format!("{verb} {}", text::plural(jobs.parse().ok()?, "job")));
            return Some(match skipped.parse::<u64>().ok()? {
                0 => done,
                skipped => format!("{done} Skipped {skipped} that another transaction holds."),
            });
        }
        _ => return None,
    };
    Some(notice.to_owned())
}

pub(crate) async fn make(client: &Client, page: Page, params: &Params, form: &Params) -> Result<Done, Fault> {
    let action = form.require("action")?;
    match page {
        Page::Queue => change_queue(client.queue(params.require("queue")?), action, form).await,
        Page::Group => {
            change_group(client.queue(params.require("queue")?).group(params.require("group")?), action, form).await
        }
        Page::Job => change_job(client.job(params.job_id("id")?), action).await,
        Page::Jobs => {
            params.require("state")?;
            change_jobs(job_filter(client, params)?, action).await
        }
        Page::Queues | Page::Groups | Page::Workers | Page::Schedules => Err(unknown(action)),
    }
}

async fn change_queue(queue: QueueHandle, action: &str, form: &Params) -> Result<Done, Fault> {
    match (action, form.get("setting")) {
        ("pause", _) => queue.pause().await?,
        ("resume", _) => queue.resume().await?,
        ("set", Some("concurrency")) => queue.set_concurrency(limit(form)?).await?,
        ("clear", Some("concurrency")) => queue.clear_concurrency().await?,
        ("set", Some("rate")) => queue.set_rate(rate(form)?).await?,
        ("clear", Some("rate")) => queue.clear_rate().await?,
        ("set", Some("group-concurrency")) => queue.set_group_concurrency(limit(form)?).await?,
        ("clear", Some("group-concurrency")) => queue.clear_group_concurrency().await?,
        ("set", Some("group-rate")) => queue.set_group_rate(rate(form)?).await?,
        ("clear", Some("group-rate")) => queue.clear_group_rate().await?,
        _ => return Err(unknown(action)),
    }
    Ok(controlled(action))
}

async fn change_group(group: GroupHandle, action: &str, form: &Params) -> Result<Done, Fault> {
    match (action, form.get("setting")) {
        ("pause", _) => group.pause().await?,
        ("resume", _) => group.resume().await?,
        ("set", Some("concurrency")) => group.set_concurrency(limit(form)?).await?,
        ("clear", Some("concurrency")) => group.clear_concurrency().await?,
        ("set", Some("rate")) => group.set_rate(rate(form)?).await?,
        ("clear", Some("rate")) => group.clear_rate().await?,
        ("set", Some("weight")) => group.set_weight(number("weight", &form.text("value"))?).await?,
        ("clear", Some("weight")) => group.clear_weight().await?,
        _ => return Err(unknown(action)),
    }
    Ok(controlled(action))
}

async fn change_job(job: JobHandle, action: &str) -> Result<Done, Fault> {
    let outcome = match action {
        "retry" => job.retry().await?.then_some("ready").ok_or("only a dead or cancelled job can be retried"),
        "run-now" => job.run_now().await?.then_some("due").ok_or("only a scheduled job can be run now"),
        "cancel" => match job.cancel().await? {
            Cancellation::Cancelled => Ok("cancelled"),
            Cancellation::Stopping => Ok("stopping"),
            Cancellation::NotFound => Err("there is no such job, or no longer"),
            _ => Err("the job has already finished"),
        },
        _ => return Err(unknown(action)),
    };
    outcome.map(Done::One).map_err(|why| Fault::new(StatusCode::CONFLICT, why))
}

/// Runs as a task, so that it does not stop halfway when the browser or a proxy gives up.
async fn change_jobs(jobs: JobFilter, action: &str) -> Result<Done, Fault> {
    let (verb, change) = match action {
        "retry" => ("retried", jobs.retry()),
        "cancel" => ("cancelled", jobs.cancel()),
        _ => return Err(unknown(action)),
    };
    let task = tokio::spawn(async move {
        change.await.inspect_err(|error| tracing::warn!(%error, "not all the matching jobs were {verb}"))
    });
    let Ok(ended) = tokio::time::timeout(PATIENCE, task).await else { return Ok(Done::One("continuing")) };
    let changed = ended.map_err(|error| Fault::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))??;
    Ok(Done::Many { verb, jobs: changed.jobs(), skipped: changed.skipped() })
}

fn controlled(action: &str) -> Done {
    Done::One(match action {
        "pause" => "paused",
        "resume" => "resumed",
        _ => "saved",
    })
}

fn limit(form: &Params) -> Result<Limit, Fault> {
    Ok(form.text("value").parse()?)
}

fn rate(form: &Params) -> Result<Rate, Fault> {
    match (form.text("value").parse()?, form.get("burst")) {
        (rate, None) => Ok(rate),
        (Rate::UNLIMITED, Some(_)) => Err(Fault::invalid("an unlimited rate has no burst: leave that empty")),
        (rate, Some(burst)) => Ok(rate.with_burst(number("burst", burst)?)),
    }
}

fn number(what: &str, typed: &str) -> Result<u32, Fault> {
    typed.trim().parse().map_err(|_| Fault::invalid(format!("{typed:?} is not a {what}: give a whole number from 1")))
}

fn unknown(action: &str) -> Fault {
    Fault::invalid(format!("this page has no such action as {action:?}"))
}
