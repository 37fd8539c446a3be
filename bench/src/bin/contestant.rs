//! Evenkeel behind the small protocol that the benchmark's peers also speak. It uses the public API and
//! the default settings, and is judged by the log that its handler writes.
//!
//! ```text
//! contestant load URL LOG               enqueues the lines `n group ms` of standard input
//! contestant trickle URL LOG            the same, one at a time and 20 ms apart
//! contestant produce URL LOG            the same, one a call, with 64 calls at a time
//! contestant work URL LOG SLOTS LIMIT   runs a worker until SIGTERM; LIMIT 0 is unlimited
//! ```
//!
//! With `SHAPE=steps` each job runs 10 stored steps before it logs, and with `SHAPE=fan` it adds up the outputs of 100 children.
//! With `SHAPE=batch` the handler takes up to 100 jobs.
//! `MORE_URLS` and `MORE_SCHEMAS` name further databases and schemas for the worker, with spaces between them.

use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use evenkeel::{Batched, Client, Context, Job, Limit, Queue, Shared, Worker, handler};
use evenkeel_bench::{Log, QUEUE, Work};
use futures::{TryStreamExt, stream};
use serde::{Deserialize, Serialize};

const JOBS_IN_A_CALL: usize = 10_000;
const PRODUCERS: usize = 64;
const STEPS: u32 = 10;
const CHILDREN: u32 = 100;
const BATCH: usize = 100;

#[handler]
async fn work(job: Work, Shared(log): Shared<Log>) {
    job.perform(&log).await;
}

async fn steps(job: Work, ctx: Context, Shared(log): Shared<Log>) -> Result<()> {
    for number in 0..STEPS {
        ctx.step(format!("step-{number}"), async || anyhow::Ok(number)).await?;
    }
    job.perform(&log).await;
    Ok(())
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "child", queue = "bench")]
struct Child(u32);

async fn child(Child(number): Child) -> Result<u32> {
    Ok(number)
}

async fn fan(job: Work, ctx: Context, Shared(log): Shared<Log>) -> Result<()> {
    let numbers: Vec<u32> = ctx.children("children", (0..CHILDREN).map(Child)).await?;
    ensure!(numbers.iter().sum::<u32>() == (0..CHILDREN).sum::<u32>(), "the children's outputs do not add up");
    job.perform(&log).await;
    Ok(())
}

async fn batch(jobs: Vec<Work>, Shared(log): Shared<Log>) {
    for job in jobs {
        job.perform(&log).await;
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [verb, url, log, rest @ ..] = &args[..] else {
        bail!("usage: contestant load|trickle|produce|work URL LOG [SLOTS LIMIT]");
    };
    let log = Log::open(log)?;
    let client = Client::builder().url(url).build()?;
    match (verb.as_str(), rest) {
        ("load", []) => load(&client).await,
        ("trickle", []) => trickle(&client, &log).await,
        ("produce", []) => produce(&client).await,
        ("work", [slots, limit]) => serve(client, url, log, slots.parse()?, limit.parse()?).await,
        _ => bail!("unknown call: {verb} with {} more arguments", rest.len()),
    }
}

async fn load(client: &Client) -> Result<()> {
    client.migrate().await?;
    let mut jobs = read_jobs();
    loop {
        let batch = jobs.by_ref().take(JOBS_IN_A_CALL).collect::<Result<Vec<_>>>()?;
        if client.enqueue_many(batch).await?.is_empty() {
            return Ok(());
        }
    }
}

async fn trickle(client: &Client, log: &Log) -> Result<()> {
    client.migrate().await?;
    for job in read_jobs() {
        let job = job?;
        log.mark('Q', &job);
        client.enqueue(&job).await?;
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}

async fn produce(client: &Client) -> Result<()> {
    client.migrate().await?;
    let enqueue = |job: Work| async move { Ok(client.enqueue(&job).await.map(drop)?) };
    stream::iter(read_jobs()).try_for_each_concurrent(PRODUCERS, enqueue).await
}

async fn serve(client: Client, url: &str, log: Log, slots: usize, limit: u32) -> Result<()> {
    let limit = if limit == 0 { Limit::UNLIMITED } else { limit.into() };
    let mut worker = Worker::builder(client).slots(slots).queue(Queue::new(QUEUE).group_concurrency(limit)).share(log);
    if let Ok(ms) = std::env::var("LEASE_MS") {
        worker = worker.lease(Duration::from_millis(ms.parse()?));
    }
    for url in std::env::var("MORE_URLS").unwrap_or_default().split_whitespace() {
        worker = worker.also(Client::builder().url(url).build()?);
    }
    for schema in std::env::var("MORE_SCHEMAS").unwrap_or_default().split_whitespace() {
        worker = worker.also(Client::builder().url(url).schema(schema).build()?);
    }
    worker = match std::env::var("SHAPE").as_deref() {
        Ok("steps") => worker.handler(steps),
        Ok("fan") => worker.handler(fan).handler(child),
        Ok("batch") => worker.handler(Batched::new(BATCH, batch)),
        Ok(other) => bail!("unknown SHAPE: {other}"),
        Err(_) => worker,
    };
    Ok(worker.run().await?)
}

fn read_jobs() -> impl Iterator<Item = Result<Work>> {
    std::io::stdin().lines().map(|line| {
        let line = line?;
        let mut fields = line.split(' ');
        let mut field = || fields.next().with_context(|| format!("{line:?} is not `n group ms`"));
        Ok(Work { n: field()?.parse()?, g: field()?.to_owned(), ms: field()?.parse()? })
    })
}
