//! What the forms do. The page's address says to what, and the form says which change.

mod done;
mod job;
mod limits;

pub(crate) use self::done::{Done, notice};
use self::limits::Owner;
use crate::{
    bulk,
    fault::Fault,
    page::Page,
    params::{Form, Params},
    site::Site,
};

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
        (Page::Job, _) => return job::change(site, params.job_id("id")?, action, fields).await,
        // A queue without settings is gone once its last job has left.
        (Page::Queue, "move") => return bulk::make(site, page, params, fields).await.map(Done::gone),
        (Page::Jobs | Page::Workers, _) => return bulk::make(site, page, params, fields).await,
        (Page::Queue, _) => Owner::in_queue(client, params.require("queue")?, None).await?,
        (Page::Group, _) => Owner::in_queue(client, params.require("queue")?, Some(params.require("group")?)).await?,
        (Page::Resource, _) => Owner::in_resource(client, params.require("resource")?, None).await?,
        (Page::Key, _) => Owner::in_resource(client, params.require("resource")?, Some(params.require("key")?)).await?,
        _ => return Err(Fault::unknown_action(action)),
    };
    owner.change(action, form).await
}
