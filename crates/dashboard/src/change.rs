//! What the forms do. The page's address says to what, and the form says which change.

use axum::http::StatusCode;
use evenkeel_core::{Cancellation, GroupHandle, JobHandle, JobState, Limit, QueueHandle, Rate};

use crate::{
    bulk::Tally,
    fault::Fault,
    pages::{Page, job_filter},
    params::Params,
    site::Site,
};

/// A form that was not accepted, to be shown again with the reason.
pub(crate) struct Refusal {
    pub(crate) form: Params,
    pub(crate) message: String,
}

/// A change that was made. Only its code travels in the address, so that no link can put words on a page.
pub(crate) enum Done {
    One(&'static str),
    Many(Tally),
}

impl Done {
    pub(crate) fn code(&self) -> String {
        match self {
            Self::One(code) => (*code).to_owned(),
            Self::Many(tally) => tally.code(),
        }
    }
}

pub(crate) fn notice(code: &str) -> Option<String> {
    let notice = match code {
        "saved" => "Saved. It holds on every worker from now on.",
        "paused" => "Paused. Running jobs go on, and no more start.",
        "resumed" => "Resumed.",
        "ready" => "The job is ready, and starts in its turn.",
        "running" => "The job has started.",
        "due" => "The job is due, and starts in its turn.",
        "cancelled" => "The job is cancelled.",
        "stopping" => "The job's handler is being stopped. It keeps its slot until then, and may yet succeed.",
        "begun" => "The change has begun.",
        _ => return Tally::from_code(code).map(Tally::sentences),
    };
    Some(notice.to_owned())
}

pub(crate) async fn make(site: &Site, page: Page, params: &Params, form: &Params) -> Result<Done, Fault> {
    let (client, action) = (&site.client, form.require("action")?);
    match page {
        Page::Queue => change_queue(client.queue(params.require("queue")?), action, form).await,
        Page::Group => {
            change_group(client.queue(params.require("queue")?).group(params.require("group")?), action, form).await
        }
        Page::Job => change_job(client.job(params.job_id("id")?), action).await,
        Page::Jobs => {
            params.require("state")?;
            let tally = site.bulk_changes.make(&job_filter(client, params)?, form).await?;
            Ok(tally.map_or(Done::One("begun"), Done::Many))
        }
        Page::Queues | Page::Groups | Page::Workers | Page::Schedules => Err(Fault::unknown_action(action)),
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
        _ => return Err(Fault::unknown_action(action)),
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
        _ => return Err(Fault::unknown_action(action)),
    }
    Ok(controlled(action))
}

/// A job that already is as the button would leave it is no fault, so a form that is sent twice does no harm.
async fn change_job(job: JobHandle, action: &str) -> Result<Done, Fault> {
    let (done, scope) = match action {
        "retry" => (job.retry().await?.then_some("ready"), "only a dead or cancelled job can be retried"),
        "run-now" => (job.run_now().await?.then_some("due"), "only a scheduled job can be run now"),
        "cancel" => match job.cancel().await? {
            Cancellation::Cancelled => return Ok(Done::One("cancelled")),
            Cancellation::Stopping => return Ok(Done::One("stopping")),
            _ => (None, "the job has already finished"),
        },
        _ => return Err(Fault::unknown_action(action)),
    };
    if let Some(code) = done {
        return Ok(Done::One(code));
    }
    match (action, job.get().await?.map(|job| job.state())) {
        ("retry" | "run-now", Some(JobState::Ready)) => Ok(Done::One("ready")),
        ("retry" | "run-now", Some(JobState::Running)) => Ok(Done::One("running")),
        ("cancel", Some(JobState::Cancelled)) => Ok(Done::One("cancelled")),
        (_, Some(_)) => Err(Fault::new(StatusCode::CONFLICT, scope)),
        (_, None) => Err(Fault::new(StatusCode::CONFLICT, "there is no such job, or no longer")),
    }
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
