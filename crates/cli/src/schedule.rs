//! `evenkeel schedule`.

use std::time::Duration;

use clap::{ArgAction, Args, Subcommand, ValueEnum};
use evenkeel_core::{MissedTicks, Overlap, Schedule, ScheduleInfo, Timing};
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use crate::{
    app::{App, shell_word},
    failure::{Failure, Result},
    guard::{IfNew, known_group},
    job::Options,
    output::{Table, json, text},
    paging, parse,
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the schedules, stored or declared in code
    List(List),
    /// Store a schedule, in place of any that has its name and group
    Set(Box<Set>),
    /// Remove a stored schedule. Jobs that it has enqueued stay
    Remove {
        /// The schedule's name
        name: String,
        /// The group of its job
        #[arg(long, short, value_parser = parse::key, value_name = "KEY", allow_negative_numbers = true)]
        group: Option<String>,
    },
}

#[derive(Args)]
pub(crate) struct List {
    /// Only those of this group
    #[arg(long, short, value_parser = parse::key, value_name = "KEY", allow_negative_numbers = true)]
    group: Option<String>,
    /// The most schedules
    #[arg(long, short = 'n', default_value = "100", value_parser = paging::limit(), value_name = "NUMBER")]
    limit: usize,
    /// Go on after the schedule with this group, which may be '', and this name
    #[arg(long, num_args = 2, value_names = ["GROUP", "NAME"], action = ArgAction::Set, allow_hyphen_values = true)]
    after: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Set {
    /// The schedule's name, which is unique within its job's group
    name: String,
    /// The kind of its job
    kind: String,
    /// The job's payload, in JSON
    #[arg(default_value = "{}", allow_negative_numbers = true)]
    payload: String,
    /// Tick by a cron expression, such as '0 9 * * mon-fri' or @daily
    #[arg(long, value_name = "EXPRESSION", required_unless_present = "every", conflicts_with = "every")]
    cron: Option<String>,
    /// The time zone of the cron expression, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE", conflicts_with = "every")]
    time_zone: Option<String>,
    /// Tick at an interval
    #[arg(long, value_parser = parse::duration, value_name = "DURATION")]
    every: Option<Duration>,
    /// Which of the ticks that pass in an outage get a job
    #[arg(long, value_enum, default_value = "latest", ignore_case = true)]
    missed_ticks: Missed,
    /// Whether a tick gets a job while the last one has not finished
    #[arg(long, value_enum, default_value = "allow", ignore_case = true)]
    overlap: Overlapping,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, ValueEnum)]
enum Missed {
    Latest,
    All,
    Skip,
}

#[derive(Clone, Copy, ValueEnum)]
enum Overlapping {
    Allow,
    Skip,
}

impl Command {
    pub(crate) async fn run(self, app: &App) -> Result {
        match self {
            Self::List(list) => list.run(app).await,
            Self::Set(set) => set.run(app).await,
            Self::Remove { name, group } if app.client.schedule(&name).group(&group).remove().await? => {
                app.output.say(&json!({ "name": name, "group": group }), format!("Removed the schedule {name:?}."))
            }
            Self::Remove { name, group } => Err(missing(&name, group.as_deref())),
        }
    }
}

impl List {
    async fn run(self, app: &App) -> Result {
        let mut schedules: Vec<ScheduleInfo> = Vec::new();
        // One too many shows that there are more.
        while schedules.len() <= self.limit {
            let mut page = app.client.schedules().limit((self.limit + 1 - schedules.len()).min(paging::LARGEST_PAGE));
            if let Some(group) = &self.group {
                page = page.group(group);
            }
            let page = match (schedules.last(), &self.after[..]) {
                (Some(last), _) => page.after((last.group().map(str::to_owned), last.name().to_owned())).await?,
                (None, [group, name]) => page.after(((!group.is_empty()).then(|| group.clone()), name.clone())).await?,
                (None, _) => page.await?,
            };
            if page.items().is_empty() {
                break;
            }
            schedules.extend(page.into_items());
        }
        if let Some(group) = self.group.as_ref().filter(|_| schedules.is_empty()) {
            known_group(app, None, group, IfNew::Refuse).await?;
        }
        let has_more = schedules.len() > self.limit;
        schedules.truncate(self.limit);
        let next = schedules.last().filter(|_| has_more).map(|last| [last.group().unwrap_or_default(), last.name()]);
        let listed = Listed { schedules: schedules.iter().map(Shown::new).collect::<Result<_>>()?, next };
        app.output.show(&listed, table(&schedules))?;
        if let Some(next) = next {
            app.output.note(format!("There are more: add --after {}", next.map(shell_word).join(" ")));
        }
        Ok(())
    }
}

impl Set {
    async fn run(self, app: &App) -> Result {
        let timing = match self.every {
            Some(interval) => Timing::every(interval)?,
            None => Timing::cron(self.cron.as_deref().unwrap_or_default(), self.time_zone.as_deref().unwrap_or("UTC"))?,
        };
        let job = self.options.job(&self.kind, &self.payload)?;
        job.validate()?;
        self.options.check_names(app).await?;
        let missed_ticks = match self.missed_ticks {
            Missed::Latest => MissedTicks::Latest,
            Missed::All => MissedTicks::All,
            Missed::Skip => MissedTicks::Skip,
        };
        let overlap = match self.overlap {
            Overlapping::Allow => Overlap::Allow,
            Overlapping::Skip => Overlap::Skip,
        };
        let group = self.options.group();
        let replaced = app.client.schedule(&self.name).group(group).get().await?;
        app.client
            .set_schedule(Schedule::new(&self.name, timing, job).missed_ticks(missed_ticks).overlap(overlap))
            .await?;
        if let Some(old) = replaced {
            let (timing, payload) = (timing_of(&old), old.payload::<&RawValue>()?.get());
            app.output
                .note(format!("note: this replaces the whole schedule, which was {timing} with the payload {payload}"));
        }

        let stored =
            app.client.schedule(&self.name).group(group).get().await?.ok_or_else(|| missing(&self.name, group))?;
        app.output.show(&Shown::new(&stored)?, table(std::slice::from_ref(&stored)))
    }
}

fn missing(name: &str, group: Option<&str>) -> Failure {
    Failure::not_found(match group {
        Some(group) => format!("the group {group:?} has no schedule {name:?}"),
        None => format!("there is no schedule {name:?} without a group: if its job has one, pass --group"),
    })
}

fn timing_of(schedule: &ScheduleInfo) -> String {
    let cron = || format!("{} ({})", text::or_dash(schedule.cron()), text::or_dash(schedule.time_zone()));
    schedule.every().map_or_else(cron, |interval| format!("every {}", evenkeel_duration::exact(interval)))
}

fn table(schedules: &[ScheduleInfo]) -> Table<8> {
    let rows = schedules.iter().map(|schedule| {
        [
            schedule.name().to_owned(),
            text::or_dash(schedule.group()),
            timing_of(schedule),
            schedule.queue().to_owned(),
            schedule.kind().to_owned(),
            text::or_dash(schedule.next_tick().map(text::time)),
            text::or_dash(schedule.last_job_id()),
            text::remarks(
                [(schedule.is_declared(), "declared")].into_iter().chain(schedule.error().map(|error| (true, error))),
            ),
        ]
    });
    Table::new(["SCHEDULE", "GROUP", "TIMING", "QUEUE", "KIND", "NEXT TICK", ">LAST JOB", "NOTES"], rows)
}

#[derive(Serialize)]
struct Listed<'a> {
    schedules: Vec<Shown<'a>>,
    next: Option<[&'a str; 2]>,
}

/// The payload stays apart from the `Value`, which would round its numbers.
#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    fields: Value,
    payload: &'a RawValue,
}

impl<'a> Shown<'a> {
    fn new(schedule: &'a ScheduleInfo) -> Result<Self> {
        let fields = json!({
            "name": schedule.name(),
            "group": schedule.group(),
            "declared": schedule.is_declared(),
            "cron": schedule.cron(),
            "time_zone": schedule.time_zone(),
            "every_seconds": schedule.every().map(|interval| interval.as_secs_f64()),
            "missed_ticks": schedule.missed_ticks(),
            "overlap": schedule.overlap(),
            "queue": schedule.queue(),
            "kind": schedule.kind(),
            "priority": schedule.priority(),
            "next_tick": json::time(schedule.next_tick()),
            "last_tick": json::time(schedule.last_tick()),
            "last_job_id": schedule.last_job_id(),
            "error": schedule.error(),
        });
        Ok(Self { fields, payload: schedule.payload()? })
    }
}
