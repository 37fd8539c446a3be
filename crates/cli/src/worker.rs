//! `evenkeel worker`.

use clap::Subcommand;
use evenkeel_core::WorkerInfo;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    app::App,
    failure::Result,
    output::{Table, json, text},
    paging,
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the workers, with their slots and queues
    List,
}

impl Command {
    pub(crate) async fn run(self, app: &App) -> Result {
        let Self::List = self;
        let workers = paging::all(app.client.workers()).await?;
        let table =
            Table::new(["WORKER", "ID", "LEASE", ">RUNNING", ">SLOTS", "STARTED", "QUEUES"], workers.iter().map(row));
        app.output.show(&json!({ "workers": workers.iter().map(to_json).collect::<Value>() }), table)
    }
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
