use std::{collections::HashSet, time::Duration};

use evenkeel_core::{JobId, ScheduleInfo};

use super::list::ListPage;
use crate::{
    content::Content,
    fault::Fault,
    params::link,
    parts::{Cell, Table, Tone},
    text,
    visit::Visit,
};

const COLUMNS: &[&str] = &["Schedule", "Group", "When", "Kind", "Queue", "Next tick", "Last job"];
const SCHEDULES_ON_A_PAGE: usize = 100;
/// Any live worker would have made the tick by then.
const OVERDUE_AFTER: Duration = Duration::from_secs(10);

pub(super) async fn read(visit: &Visit<'_>) -> Result<Content, Fault> {
    let group = visit.params.get("after-group").map(str::to_owned);
    let after = visit.params.get("after").map(|name| (group, name.to_owned()));
    let schedules = visit.site.client.schedules().after(after).limit(SCHEDULES_ON_A_PAGE).await?;
    let next = schedules
        .cursor()
        .map(|(group, name)| link("schedules", &[("after-group", &group.unwrap_or_default()), ("after", &name)]));
    let last_jobs = visit.site.client.jobs().ids(schedules.items().iter().filter_map(ScheduleInfo::last_job_id));
    let (mut stored, mut after) = (HashSet::new(), None);
    loop {
        let jobs = last_jobs.list().after(after).limit(SCHEDULES_ON_A_PAGE).await?;
        stored.extend(jobs.items().iter().map(|job| job.id()));
        after = jobs.cursor();
        if after.is_none() {
            break;
        }
    }
    let rows = schedules.items().iter().map(|schedule| row(schedule, &stored)).collect();
    let table = Table::new(COLUMNS, rows, "There are no schedules.").more("Next page", next);
    Content::new("Schedules", &ListPage { title: "Schedules", table })
}

fn row(schedule: &ScheduleInfo, stored: &HashSet<JobId>) -> Vec<Cell> {
    let when = match schedule.every() {
        Some(interval) => Cell::text(format!("every {}", evenkeel_duration::exact(interval))),
        None => Cell::text(schedule.cron().unwrap_or_default()).note(schedule.time_zone().map(str::to_owned)),
    };
    let next = match (schedule.error(), schedule.next_tick()) {
        (Some(error), _) => Cell::badge("failing", Tone::Bad).note(text::shorten(error, 300)),
        (None, Some(tick)) if tick.elapsed().is_ok_and(|late| late > OVERDUE_AFTER) => {
            Cell::badge("overdue", Tone::Bad)
                .note(format!("Due {}. Only a live worker makes ticks.", text::relative(tick)))
        }
        (None, tick) => tick.map_or_else(Cell::none, Cell::time),
    };
    let last_job = match schedule.last_job_id() {
        Some(id) if stored.contains(&id) => Cell::job(id),
        Some(id) => Cell::text(format!("#{id}, no longer stored")),
        None => Cell::none(),
    };
    vec![
        Cell::text(schedule.name()).note(if schedule.is_declared() { "declared in code" } else { "stored" }.to_owned()),
        Cell::group(schedule.queue(), schedule.group()),
        when,
        Cell::text(schedule.kind()),
        Cell::queue(schedule.queue()),
        next,
        last_job.note(schedule.last_tick().map(text::relative)),
    ]
}
