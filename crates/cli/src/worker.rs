//! `evenkeel worker`.

use clap::Subcommand;
use evenkeel_core::{Rescue, WorkerInfo};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    app::App,
    failure::{Exit, Failure, Result},
    output::{Progress, Table, json, text},
    paging,
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the workers, with their slots and queues
    List,
    /// End the lease of a worker whose process you know to be dead, so that its jobs are rescued now
    ///
    /// It waits until the worker has missed a renewal, and refuses if it renews. A worker that is only frozen or cut off may
    /// go on running handlers, beyond their limits.
    Rescue {
        /// The worker's id, as `worker list` shows it
        id: i64,
    },
}

impl Command {
    pub(crate) async fn run(self, app: &App) -> Result {
        match self {
            Self::List => list(app).await,
            Self::Rescue { id } => rescue(app, id).await,
        }
    }
}

async fn rescue(app: &App, id: i64) -> Result {
    let progress = Progress::spinner("Waiting for the worker to miss a renewal");
    let outcome = app.client.rescue_worker(id).await?;
    drop(progress);
    match outcome {
        Rescue::Rescued => app.output.say(
            &json!({ "id": id }),
            format!("The lease of worker {id} has ended. Any live worker rescues its jobs."),
        ),
        Rescue::NotFound => Err(Failure::not_found(format!(
            "there is no worker {id}. It may have been rescued already, and has another id in each installation"
        ))),
        _ => Err(Failure::new(Exit::Failed, format!("worker {id} has just renewed its lease, so it is alive"))),
    }
}

async fn list(app: &App) -> Result {
    let workers = paging::all(app.client.workers()).await?;
    let table =
        Table::new(["WORKER", "ID", "LEASE", ">RUNNING", ">SLOTS", "STARTED", "QUEUES"], workers.iter().map(row));
    app.output.show(&json!({ "workers": workers.iter().map(to_json).collect::<Value>() }), table)
}

fn row(worker: &WorkerInfo) -> [String; 7] {
    [
        worker.name().to_owned(),
        worker.id().to_string(),
        text::remarks([(worker.is_live(), "live"), (!worker.is_live(), "lapsed"), (worker.is_draining(), "draining")]),
        worker.running().to_string(),
        worker.slots().to_string(),
        text::relative(worker.started_at()),
        worker.queues().join(", "),
    ]
}

fn to_json(worker: &WorkerInfo) -> Value {
    let queues = worker.queues().map(|queue| json!({ "name": queue, "kinds": worker.kinds(queue) }));
    json!({
        "id": worker.id(),
        "name": worker.name(),
        "live": worker.is_live(),
        "draining": worker.is_draining(),
        "running": worker.running(),
        "slots": worker.slots(),
        "started_at": json::time(worker.started_at()),
        "lease_expires_at": json::time(worker.lease_expires_at()),
        "queues": queues.collect::<Value>(),
    })
}
