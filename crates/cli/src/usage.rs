//! `evenkeel usage`.

use std::time::{Duration, SystemTime};

use evenkeel_core::UsageFilter;
use serde_json::json;

use crate::{
    app::App,
    failure::{Failure, Result},
    output::{Table, text},
    parse,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The first day, in UTC, as in `2031-05-01`, `today` or `7d ago`
    #[arg(long, value_parser = parse::utc_day, value_name = "DAY", default_value = "29d ago", allow_hyphen_values = true)]
    from: SystemTime,
    /// The last day, which is included
    #[arg(long, value_parser = parse::utc_day, value_name = "DAY", default_value = "today", allow_hyphen_values = true)]
    to: SystemTime,
    /// Only this queue
    #[arg(long, short)]
    queue: Option<String>,
    /// Only this kind
    #[arg(long, short)]
    kind: Option<String>,
    /// Only this group
    #[arg(long, short, value_parser = parse::key, value_name = "KEY", allow_negative_numbers = true)]
    group: Option<String>,
    /// How many of the busiest groups to show
    #[arg(long, default_value_t = 100, value_name = "GROUPS")]
    top: usize,
    /// Show a row for each day, group, queue and kind, in place of totals
    #[arg(long, conflicts_with = "top")]
    daily: bool,
}

impl Args {
    pub(crate) async fn run(self, app: &App) -> Result {
        let (from, to) = (text::day(self.from), text::day(self.to));
        if from > to {
            return Err(Failure::usage(format!("--from is {from}, which is after --to, {to}")));
        }
        let usage = app.client.usage().first_day(self.from).last_day(self.to);
        let usage = self.queue.into_iter().fold(usage, UsageFilter::queue);
        let usage = self.kind.into_iter().fold(usage, UsageFilter::kind);
        let usage = self.group.into_iter().fold(usage, UsageFilter::group);
        let seconds = |time: Duration| format!("{:.3}", time.as_secs_f64());

        if self.daily {
            let days = usage.days().await?;
            let rows = days.iter().map(|it| {
                let (queue, kind) = (it.queue().to_owned(), it.kind().to_owned());
                [
                    text::day(it.day()),
                    text::or_dash(it.group()),
                    queue,
                    kind,
                    it.attempts().to_string(),
                    seconds(it.slot_time()),
                ]
            });
            let table = Table::new(["DAY", "GROUP", "QUEUE", "KIND", ">ATTEMPTS", ">SLOT SECONDS"], rows);
            return app.output.show(&json!({ "from": from, "to": to, "days": days }), table);
        }
        let groups = usage.busiest(self.top).await?;
        let rows =
            groups.iter().map(|it| [text::or_dash(it.group()), it.attempts().to_string(), seconds(it.slot_time())]);
        let table = Table::new(["GROUP", ">ATTEMPTS", ">SLOT SECONDS"], rows);
        app.output.show(&json!({ "from": from, "to": to, "groups": groups }), table)?;
        let more = if groups.len() == self.top { " There may be more groups: raise --top." } else { "" };
        app.output.note(format!("From {from} to {to}, in UTC.{more}"));
        Ok(())
    }
}
