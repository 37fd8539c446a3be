//! `evenkeel status`.

use std::{
    io::{self, IsTerminal},
    time::{Duration, SystemTime},
};

use evenkeel_core::{Client, ClientBuilder, JobState, QueueInfo, WorkerInfo};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::{
    also::Also,
    failure::{Exit, Failure, Result},
    group,
    output::{Output, Table, json, text, without_passwords},
    paging, parse, queue,
};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// How long one of several installations may take.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Keep showing it, until Ctrl-C
    #[arg(long, short)]
    watch: bool,

    /// How long to rest between two looks
    #[arg(long, requires = "watch", default_value = "2s", value_parser = parse::duration, value_name = "DURATION")]
    interval: Duration,

    /// Show only this group, wherever it has unfinished jobs or settings
    #[arg(long, short, value_parser = parse::key, value_name = "KEY")]
    group: Option<String>,

    #[command(flatten)]
    also: Also,
}

impl Args {
    pub(crate) async fn run(self, first: impl Fn() -> Result<ClientBuilder>, output: &Output) -> Result {
        let (client, others) = self.also.clients(first).await?;
        let clients = [vec![client], others].concat();
        if !self.watch {
            let (value, page, unread) = self.look(&clients).await?;
            output.show(&value, page)?;
            let lack = format!("{} could not be read", text::count(unread, "installation"));
            return if unread == 0 { Ok(()) } else { Err(Failure::new(Exit::Incomplete, lack)) };
        }
        let between = if io::stdout().is_terminal() { CLEAR_SCREEN } else { "\n" };
        loop {
            let (value, page) = match self.look(&clients).await {
                // An outage is when one watches.
                Err(failure) if failure.exit == Exit::Unavailable => unread(&failure),
                looked => looked.map(|(value, page, _)| (value, page))?,
            };
            output.show(&value, format!("{between}{:.0}\n{page}", jiff::Timestamp::now()))?;
            if output.is_closed() {
                return Ok(());
            }
            tokio::time::sleep(self.interval.max(SHORTEST_INTERVAL)).await;
        }
    }

    /// Also returns how many of several installations could not be read.
    async fn look(&self, clients: &[Client]) -> Result<(Value, String, u64)> {
        let look_at = async |client| match &self.group {
            Some(key) => group::find(client, key).await,
            None => overview(client).await,
        };
        if let [only] = clients {
            return look_at(only).await.map(|(value, page)| (value, page, 0));
        }
        let late = |_| Err(Failure::new(Exit::Unavailable, format!("the database took over {PATIENCE:?}")));
        let looks = join_all(clients.iter().map(|client| tokio::time::timeout(PATIENCE, look_at(client)))).await;
        let (mut values, mut pages, mut failures) = (Vec::new(), Vec::new(), 0);
        for (client, looked) in clients.iter().zip(looks) {
            let looked = looked.unwrap_or_else(late).inspect_err(|_| failures += 1);
            let (mut value, page) = looked.unwrap_or_else(|failure| unread(&failure));
            value["name"] = client.name().into();
            values.push(value);
            pages.push(text::line(&format!("== {}", client.name())) + &page);
        }
        Ok((json!({ "installations": values }), pages.join("\n"), failures))
    }
}

fn unread(failure: &Failure) -> (Value, String) {
    (failure.to_json(), text::line(&without_passwords(&failure.message)))
}

async fn overview(client: &Client) -> Result<(Value, String)> {
    let (queues, mut workers) = tokio::try_join!(paging::all(client.queues()), paging::all(client.workers()))?;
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
