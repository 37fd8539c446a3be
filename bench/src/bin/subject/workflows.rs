//! Workflows that a process runs by itself. Each logs Q where the measured time begins, and S where it ends.

use std::{future::pending, sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use evenkeel::{Client, Context, Job, JobState, Shared, Worker, WorkerBuilder};
use evenkeel_bench::{Log, Work};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use crate::jobs::job;

/// Lets the worker come to rest.
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "child", queue = "bench")]
struct Child(i64);

pub(crate) async fn children(client: Client, log: Log, children: i64) -> Result<()> {
    let parent = move |job: Work, ctx: Context, Shared(log): Shared<Arc<Log>>| async move {
        let numbers: Vec<i64> = ctx.children("children", (0..children).map(Child)).await?;
        ensure!(numbers.into_iter().eq(0..children), "the children's outputs are not their numbers");
        job.perform(&log).await;
        Ok(())
    };
    let worker = Worker::builder(client.clone()).slots(256).handler(parent);
    run_one(&client, worker.handler(async |Child(number): Child| anyhow::Ok(number)), log).await
}

pub(crate) async fn steps(client: Client, log: Log, steps: u32) -> Result<()> {
    let stepper = move |job: Work, ctx: Context, Shared(log): Shared<Arc<Log>>| async move {
        for number in 0..steps {
            ctx.step(format!("step-{number}"), async || anyhow::Ok(number)).await?;
        }
        job.perform(&log).await;
        anyhow::Ok(())
    };
    run_one(&client, Worker::builder(client.clone()).handler(stepper), log).await
}

async fn run_one(client: &Client, worker: WorkerBuilder, log: Log) -> Result<()> {
    let log = Arc::new(log);
    let _worker = worker.share(Arc::clone(&log)).start().await?;
    log.mark('Q', &job(0));
    client.enqueue(&job(0)).await?;
    pending().await
}

pub(crate) async fn signals(client: Client, log: Log, jobs: i64) -> Result<()> {
    let waiter = async |job: Work, ctx: Context, Shared(log): Shared<Arc<Log>>| {
        ctx.signal::<()>("go", Duration::from_secs(3600)).await?;
        job.perform(&log).await;
        anyhow::Ok(())
    };
    let log = Arc::new(log);
    let _worker = Worker::builder(client.clone()).handler(waiter).share(Arc::clone(&log)).start().await?;
    for n in 0..jobs {
        let waiting = client.job(client.enqueue(&job(n)).await?);
        while waiting.get().await?.is_some_and(|job| job.state() != JobState::Suspended) {
            sleep(PAUSE).await;
        }
        log.mark('Q', &job(n));
        waiting.signal("go", &()).await?;
        sleep(PAUSE).await;
    }
    pending().await
}

pub(crate) async fn last_children(client: Client, log: Log, jobs: i64) -> Result<()> {
    let parent = async |job: Work, ctx: Context, Shared(log): Shared<Arc<Log>>| {
        let _: Vec<()> = ctx.children("child", [Child(job.n)]).await?;
        job.perform(&log).await;
        anyhow::Ok(())
    };
    let child = async |Child(n): Child, Shared(log): Shared<Arc<Log>>| {
        sleep(PAUSE).await;
        log.mark('Q', &job(n));
    };
    let _worker = Worker::builder(client.clone()).handler(parent).handler(child).share(Arc::new(log)).start().await?;
    for n in 0..jobs {
        client.enqueue(&job(n)).await?;
        sleep(2 * PAUSE).await;
    }
    pending().await
}
