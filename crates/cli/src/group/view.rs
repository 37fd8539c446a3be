use evenkeel_core::{GroupInfo, display::label, limit_kinds::LimitKind};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    app::App,
    failure::Result,
    job::Why,
    output::{Details, text},
};

pub(super) async fn show(app: &App, queue: &str, key: &str) -> Result {
    let group = app.client.queue(queue).group(key).get().await?;
    let why = Why::of_group(app, queue, key).await?;
    let (unusual, usual): (Vec<_>, Vec<_>) = group.unfinished().partition(|(state, _)| state.is_unusual());
    let mut details = Details::default();
    details
        .add("Group", group.key())
        .add("Queue", queue)
        .add_some("Tier", group.tier())
        .add("Paused", if group.is_paused() { "yes" } else { "no" })
        .add_all("Held", group.holds().iter().map(|hold| format!("{} since {}", hold.name(), text::time(hold.since()))))
        .add_some("Snoozed until", group.snoozed_until().map(text::time))
        .add("Jobs", usual.iter().map(|(state, jobs)| format!("{jobs} {state}")).join(", "));
    for (state, jobs) in unusual.into_iter().filter(|(_, jobs)| jobs.get() > 0) {
        details.add(&label(state.as_str()), jobs);
    }
    details.add("Oldest wait", text::wait(group.oldest_wait()));
    for limit @ (term, _) in group.limits() {
        let throttled_until = group.throttled_until().filter(|_| term.kind == LimitKind::Rate);
        details.add_limits([limit]).add_some("Throttled until", throttled_until.map(text::time));
    }
    if let Some(why) = &why {
        why.add_to(details.add("Next job", why.job));
    }
    let mut value = to_json(queue, &group);
    value["next_job"] = json!(why.map(|why| why.to_json()));
    value["oldest_ready_job"] = if group.ready().get() > 0 { value["next_job"].clone() } else { Value::Null };
    app.output.show(&value, details)
}

pub(super) fn to_json(queue: &str, group: &GroupInfo) -> Value {
    let mut value = json!(group);
    value["queue"] = queue.into();
    value
}
