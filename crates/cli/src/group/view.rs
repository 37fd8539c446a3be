use std::convert::identity;

use evenkeel_core::{GroupInfo, JobState};
use serde_json::{Value, json};

use crate::{
    app::App,
    failure::Result,
    job::Why,
    output::{Details, text},
};

pub(super) async fn show(app: &App, queue: &str, key: &str) -> Result {
    let group = app.client.queue(queue).group(key).get().await?;
    let why = why_it_waits(app, queue, &group).await?;
    let mut details = Details::default();
    details
        .add("Group", group.key())
        .add("Queue", queue)
        .add_some("Tier", group.tier())
        .add("Paused", if group.is_paused() { "yes" } else { "no" })
        .add_all("Held", group.holds().iter().map(|hold| format!("{} since {}", hold.name(), text::time(hold.since()))))
        .add_some("Snoozed until", group.snoozed_until().map(text::time))
        .add("Jobs", format!("{} scheduled, {} ready, {} running", group.scheduled(), group.ready(), group.running()))
        .add_some("Suspended", Some(group.suspended()).filter(|jobs| jobs.get() > 0))
        .add("Oldest wait", text::wait(group.oldest_wait()))
        .add("Concurrency", text::setting(group.concurrency(), identity))
        .add("Rate", text::setting(group.rate(), identity))
        .add_some("Throttled until", group.throttled_until().map(text::time))
        .add("Weight", text::setting(group.weight(), identity));
    if let Some(why) = &why {
        why.add_to(details.add("Oldest ready job", why.job));
    }
    let mut value = to_json(queue, &group);
    value["oldest_ready_job"] = json!(why.map(|why| why.to_json()));
    app.output.show(&value, details)
}

async fn why_it_waits(app: &App, queue: &str, group: &GroupInfo) -> Result<Option<Why>> {
    if group.ready().get() == 0 {
        return Ok(None);
    }
    let ready = app.client.jobs().queue(queue).group(group.key()).state(JobState::Ready);
    match ready.list().oldest_first().limit(1).await?.items().first() {
        Some(job) => Why::of(app, job).await,
        None => Ok(None),
    }
}

pub(super) fn to_json(queue: &str, group: &GroupInfo) -> Value {
    let mut value = json!(group);
    value["queue"] = queue.into();
    value
}
