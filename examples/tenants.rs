//! Limits for tenants: each runs one export at a time, except `acme`, which may run three.
//!
//! It works until Ctrl-C. Start it twice, and the limits hold for both processes together.

use std::time::Duration;

use anyhow::Context as _;
use evenkeel::{Client, Job, Queue, Worker, handler};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", queue = "exports")]
struct Export {
    #[job(group)]
    tenant: String,
    report: u32,
}

#[handler]
async fn export(Export { tenant, report }: Export) {
    println!("{tenant:>8} starts report {report}");
    tokio::time::sleep(Duration::from_secs(1)).await;
    println!("{tenant:>8} has finished report {report}");
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let url = std::env::var("DATABASE_URL").context("set DATABASE_URL to a PostgreSQL connection string")?;
    let client = Client::connect(&url).await?;
    client.migrate().await?;

    // A live limit: any process may set one at any time, and it wins over the declared one.
    client.queue("exports").group("acme").set_concurrency(3).await?;

    // Groups take turns, so the last tenant does not wait for the jobs of the first.
    for (tenant, reports) in [("acme", 9), ("birch", 3), ("cobalt", 1)] {
        client.enqueue_many((1..=reports).map(|report| Export { tenant: tenant.into(), report })).await?;
    }

    Worker::builder(client).queue(Queue::new("exports").group_concurrency(1)).run().await?;
    Ok(())
}
