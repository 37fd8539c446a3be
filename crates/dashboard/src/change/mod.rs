//! What the forms do. The page's address says to what, and the form says which change.

mod job;
mod limits;

use self::limits::Owner;
use crate::{
    bulk::Tally,
    fault::Fault,
    pages::{Page, job_filter},
    params::{Form, Params},
    site::Site,
    text,
};

/// A form that was not accepted, to be shown again with the reason.
pub(crate) struct Refusal {
    pub(crate) form: Form,
    /// The row that the reason belongs to. A mere button has none.
    pub(crate) setting: Option<String>,
    pub(crate) message: String,
}

impl Refusal {
    pub(crate) fn new(form: Form, fault: &Fault) -> Self {
        let pressed = form.rows.iter().find(|row| row.get("action").is_some());
        let setting = fault.setting.clone().or_else(|| Some(pressed?.get("setting")?.to_owned()));
        Self { form, setting, message: text::sentence(&fault.message) }
    }
}

/// A change that was made. Only its code travels in the address, so that no link can put words on a page.
pub(crate) enum Done {
    One(&'static str),
    Many(Tally),
    /// What the page showed is no more.
    Gone(&'static str),
}

impl Done {
    pub(crate) fn code(&self) -> String {
        match self {
            Self::One(code) | Self::Gone(code) => (*code).to_owned(),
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
        "edited" => "The job is changed.",
        "removed" => "The queue is removed.",
        "begun" => "The change has begun.",
        _ => return Tally::from_code(code).map(Tally::sentences),
    };
    Some(notice.to_owned())
}

pub(crate) async fn make(site: &Site, page: Page, params: &Params, form: &Form) -> Result<Done, Fault> {
    let (client, fields) = (&site.client, &form.fields);
    let action = fields.require("action")?;
    let owner = match (page, action) {
        (Page::Queue, "remove") => {
            client.queue(params.require("queue")?).remove().await?;
            return Ok(Done::Gone("removed"));
        }
        (Page::Group, "hold") => {
            client.group(params.require("group")?).hold(fields.text("name").trim()).await?;
            return Ok(Done::One("held"));
        }
        (Page::Group, "release") => {
            client.group(params.require("group")?).release(fields.require("name")?).await?;
            return Ok(Done::One("released"));
        }
        (Page::Job, _) => return job::change(client, params.job_id("id")?, action, fields).await,
        (Page::Jobs, _) => {
            params.require("state")?;
            let tally = site.bulk_changes.make(&job_filter(client, params)?, fields).await?;
            return Ok(tally.map_or(Done::One("begun"), Done::Many));
        }
        (Page::Queue, _) => Owner::in_queue(client, params.require("queue")?, None).await?,
        (Page::Group, _) => Owner::in_queue(client, params.require("queue")?, Some(params.require("group")?)).await?,
        (Page::Resource, _) => Owner::in_resource(client, params.require("resource")?, None).await?,
        (Page::Key, _) => Owner::in_resource(client, params.require("resource")?, Some(params.require("key")?)).await?,
        _ => return Err(Fault::unknown_action(action)),
    };
    owner.change(action, form).await
}
