//! What the forms of a job's page do.

use axum::http::StatusCode;
use evenkeel_core::{Cancellation, JobEdit, JobHandle, JobId, JobState, Signalled};
use serde_json::value::RawValue;

use super::Done;
use crate::{edit::Edit, fault::Fault, params::Params, site::Site};

pub(super) async fn change(site: &Site, id: JobId, action: &str, form: &Params) -> Result<Done, Fault> {
    let client = &site.client;
    match action {
        "signal" => signal(client.job(id), form).await,
        "edit" if client.job(id).edit(edit(site, form).await?).await? => Ok(Done::One("edited")),
        "edit" => Err(Fault::new(StatusCode::CONFLICT, "the job no longer waits, or is suspended and so has no time")),
        _ => press(client.job(id), action).await,
    }
}

/// A job that already is as the button would leave it is no fault, so a form that is sent twice does no harm.
async fn press(job: JobHandle, action: &str) -> Result<Done, Fault> {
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

async fn edit(site: &Site, form: &Params) -> Result<JobEdit, Fault> {
    let edit = JobEdit::from(&Edit::read(site, form, "queue").await?);
    Ok(form.get("payload").into_iter().fold(edit, JobEdit::payload_json))
}
