//! The flags of `job edit`.

use std::time::SystemTime;

use clap::ArgGroup;
use evenkeel_core::JobEdit;

use crate::{
    app::App,
    failure::Result,
    guard::{IfNew, known_queue},
    parse,
};

#[derive(clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Changes", group = ArgGroup::new("changes").required(true).multiple(true))]
pub(crate) struct Changes {
    /// Give them this priority within their groups
    #[arg(long, group = "changes", value_name = "PRIORITY", allow_negative_numbers = true)]
    set_priority: Option<i16>,
    /// Start them no sooner than this, as in `now`, `in 2h` or `2031-05-17 03:00`
    #[arg(long, group = "changes", value_parser = parse::future, value_name = "TIME")]
    set_time: Option<SystemTime>,
    /// Give them this payload
    #[arg(long, group = "changes", value_name = "JSON")]
    set_payload: Option<String>,
    /// Move them to this queue, each with its whole sequence
    #[arg(long, group = "changes", value_name = "QUEUE")]
    set_queue: Option<String>,
    /// Accept a queue that has neither jobs nor settings
    #[arg(long)]
    create: bool,
}

impl Changes {
    pub(super) async fn checked(self, app: &App) -> Result<JobEdit> {
        if let Some(queue) = &self.set_queue {
            known_queue(app, queue, IfNew::create(self.create)).await?;
        }
        let edit = self.set_priority.into_iter().fold(JobEdit::new(), JobEdit::priority);
        let edit = self.set_time.into_iter().fold(edit, JobEdit::run_at);
        let edit = self.set_payload.as_deref().into_iter().fold(edit, JobEdit::payload_json);
        Ok(self.set_queue.into_iter().fold(edit, JobEdit::queue))
    }
}
