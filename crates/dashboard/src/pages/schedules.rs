use evenkeel_core::ScheduleInfo;

use super::{Content, ListPage, Visit};
use crate::{
    fault::Fault,
    params::link,
    parts::{Cell, Table, Tone},
    text,
};

const COLUMNS: &[&str] = &["Schedule", "Group", "When", "Kind", "Queue", "Next tick", "Last job"];
const SCHEDULES_ON_A_PAGE: usize = 100;

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let group = visit.params.get("after-group").map(str::to_owned);
    let after = visit.params.get("after").map(|name| (group, name.to_owned()));
    let schedules = visit.site.client.schedules().after(after).limit(SCHEDULES_ON_A_PAGE).await?;
    let next = schedules
        .cursor()
        .map(|(group, name)| link("schedules", &[("after-group", &group.unwrap_or_default()), ("after", &name)]));
    let rows = schedules.items().iter().map(row).collect();
    let table = Table::new(COLUMNS, rows, "There are no schedules.").more("Next page", next);
    Content::new("Schedules", &ListPage { title: "Schedules", table })
}

fn row(schedule: &ScheduleInfo) -> Vec<Cell> {
    let when = match schedule.every() {
        Some(interval) => Cell::text(format!("every {}", evenkeel_duration::exact(interval))),
        None => Cell::text(schedule.cron().unwrap_or_default()).note(schedule.time_zone().map(str::to_owned)),
    };
    let next = match schedule.error() {
        Some(error) => Cell::badge("failing", Tone::Bad).note(text::shorten(error, 300)),
        None => schedule.next_tick().map_or_else(Cell::none, Cell::time),
    };
    vec![
        Cell::text(schedule.name()).note(if schedule.is_declared() { "declared in code" } else { "stored" }.to_owned()),
        Cell::group(schedule.queue(), schedule.group()),
        when,
        Cell::text(schedule.kind()),
        Cell::queue(schedule.queue()),
        next,
        schedule.last_job_id().map_or_else(Cell::none, Cell::job).note(schedule.last_tick().map(text::relative)),
    ]
}
