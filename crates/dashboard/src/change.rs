//! What the forms do. The page's address says to what, and the form says which change.

use axum::http::StatusCode;
use evenkeel_core::{Cancellation, ChangeLimits, JobHandle, JobState, Limit, Rate, Signalled};
use serde_json::value::RawValue;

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
        "held" => "Held in every queue. Running jobs go on, and no more start.",
        "released" => "That hold is released.",
        "ready" => "The job is ready, and starts in its turn.",
        "running" => "The job has started.",
        "due" => "The job is due, and starts in its turn.",
        "cancelled" => "The job is cancelled.",
        "stopping" => "The job's handler is being stopped. It keeps its slot until then, and may yet succeed.",
        "signalled" => "The signal is sent.",
        "begun" => "The change has begun.",
        _ => return Tally::from_code(code).map(Tally::sentences),
    };
    Some(notice.to_owned())
}

pub(crate) async fn make(site: &Site, page: Page, params: &Params, form: &Params) -> Result<Done, Fault> {
    let (client, action) = (&site.client, form.require("action")?);
    match page {
        Page::Queue => change_limits(client.queue(params.require("queue")?).change(), action, form).await,
        Page::Group if action == "hold" => {
            client.group(params.require("group")?).hold(form.text("name").trim()).await?;
            Ok(Done::One("held"))
        }
        Page::Group if action == "release" => {
            client.group(params.require("group")?).release(form.require("name")?).await?;
            Ok(Done::One("released"))
        }
        Page::Group => {
            let group = client.queue(params.require("queue")?).group(params.require("group")?);
            change_limits(group.change(), action, form).await
        }
        Page::Resource => change_limits(client.resource(params.require("resource")?).change(), action, form).await,
        Page::Key => {
            let key = client.resource(params.require("resource")?).key(params.require("key")?);
            change_limits(key.change(), action, form).await
        }
        Page::Job if action == "signal" => signal(client.job(params.job_id("id")?), form).await,
        Page::Job => change_job(client.job(params.job_id("id")?), action).await,
        Page::Jobs => {
            params.require("state")?;
            let tally = site.bulk_changes.make(&job_filter(client, params)?, form).await?;
            Ok(tally.map_or(Done::One("begun"), Done::Many))
        }
        Page::Queues | Page::Groups | Page::Resources | Page::Workers | Page::Schedules => {
            Err(Fault::unknown_action(action))
        }
    }
}

async fn change_limits(change: ChangeLimits, action: &str, form: &Params) -> Result<Done, Fault> {
    let change = match (action, form.get("setting")) {
        ("pause", _) => change.pause(),
        ("resume", _) => change.resume(),
        ("set", Some("concurrency")) => change.concurrency(limit(form)?),
        ("clear", Some("concurrency")) => change.clear_concurrency(),
        ("set", Some("rate")) => change.rate(rate(form)?),
        ("clear", Some("rate")) => change.clear_rate(),
        ("set", Some("weight")) => change.weight(number("weight", &form.text("value"))?),
        ("clear", Some("weight")) => change.clear_weight(),
        ("set", Some("group-concurrency")) => change.group_concurrency(limit(form)?),
        ("clear", Some("group-concurrency")) => change.clear_group_concurrency(),
        ("set", Some("group-rate")) => change.group_rate(rate(form)?),
        ("clear", Some("group-rate")) => change.clear_group_rate(),
        _ => return Err(Fault::unknown_action(action)),
    };
    change.await?;
    Ok(Done::One(match action {
        "pause" => "paused",
        "resume" => "resumed",
        _ => "saved",
    }))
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

async fn signal(job: JobHandle, form: &Params) -> Result<Done, Fault> {
    let value = serde_json::from_str::<&RawValue>(form.get("value").unwrap_or("null"))
        .map_err(|error| Fault::invalid(format!(r#"the value is not JSON like true or "yes": {error}"#)))?;
    let refusal = match job.signal(form.require("name")?, value).await? {
        Signalled::Delivered => return Ok(Done::One("signalled")),
        Signalled::Duplicate => "the job already has a signal of that name",
        Signalled::TimedOut => "the job's wait for that signal has timed out",
        Signalled::NotFound => "there is no such job, or no longer",
        _ => "the job has already finished",
    };
    Err(Fault::new(StatusCode::CONFLICT, refusal))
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
