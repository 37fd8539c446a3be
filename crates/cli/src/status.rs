//! `evenkeel status`.

use std::{
    io::{self, IsTerminal},
    time::{Duration, SystemTime},
};

use evenkeel_core::{JobState, QueueInfo, WorkerInfo};
use serde_json::{Value, json};

use crate::{
    app::App,
    failure::{Exit, Result},
    output::{Table, json, text},
    paging, parse, queue,
};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Keep showing it, until Ctrl-C
    #[arg(long, short)]
    watch: bool,

    /// How long to rest between two looks
    #[arg(long, requires = "watch", default_value = "2s", value_parser = parse::duration, value_name = "DURATION")]
    interval: Duration,
}

impl Args {
    pub(crate) async fn run(self, app: &App) -> Result {
        if !self.watch {
            let (value, page) = look(app).await?;
            return app.output.show(&value, page);
        }
        let between = if io::stdout().is_terminal() { CLEAR_SCREEN } else { "\n" };
        loop {
            let (value, page) = match look(app).await {
                // An outage is when one watches.
                Err(failure) if failure.exit == Exit::Unavailable => {
                    (json!({ "error": failure.exit, "message": failure.message }), text::line(&failure.message))
                }
                looked => looked?,
            };
            app.output.show(&value, format!("{between}{:.0}\n{page}", jiff::Timestamp::now()))?;
            if app.output.is_closed() {
                return Ok(());
            }
            tokio::time::sleep(self.interval.max(SHORTEST_INTERVAL)).await;
        }
    }
}

async fn look(app: &App) -> Result<(Value, String)> {
    let (queues, mut workers) = tokio::try_join!(paging::all(app.client.queues()), paging::all(app.client.workers()))?;
    workers.retain(WorkerInfo::is_live);
    let slots: u64 = workers.iter().map(|worker| u64::from(worker.slots())).sum();
    let running: u64 = workers.iter().map(|worker| u64::from(worker.running())).sum();
    let value = json!({
        "at": json::time(SystemTime::now()),
        "queues": queues.iter().map(queue::to_json).collect::<Value>(),
        "workers": { "live": workers.len(), "slots": slots, "running": running },
    });

    let headings =
        ["QUEUE", ">RUNNING", ">READY", ">SCHEDULED", ">DEAD", ">OLDEST WAIT", ">DEMAND", ">WORKERS", "NOTES"];
    let mut page = format!("{}\n", Table::new(headings, queues.iter().map(row)));
    page += &format!("{}, with {running} of {slots} slots in use.\n", text::count(workers.len() as u64, "live worker"));
    if queues.iter().any(is_capped) {
        page += "A figure with + is a lower bound: counting stopped there.\n";
    }
    Ok((value, page))
}

fn row(queue: &QueueInfo) -> [String; 9] {
    let jobs = |state| queue.jobs(state).to_string();
    [
        queue.name().to_owned(),
        jobs(JobState::Running),
        jobs(JobState::Ready),
        jobs(JobState::Scheduled),
        jobs(JobState::Dead),
        text::wait(queue.oldest_wait()),
        queue.demand().to_string(),
        queue.workers().to_string(),
        queue::notes(queue),
    ]
}

fn is_capped(queue: &QueueInfo) -> bool {
    let jobs = [JobState::Ready, JobState::Scheduled, JobState::Dead].map(|state| queue.jobs(state));
    jobs.into_iter().chain([queue.demand(), queue.groups_at_limit()]).any(|figure| !figure.is_exact())
}
