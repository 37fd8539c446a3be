//! Evenkeel behind the small protocol that the benchmark's peers also speak. It uses the public API and
//! the default settings, and is judged by the log that its handler writes.
//!
//! ```text
//! contestant load URL LOG               enqueues the lines `n group ms` of standard input
//! contestant trickle URL LOG            the same, one at a time and 20 ms apart
//! contestant produce URL LOG            the same, one a call, with 64 calls at a time
//! contestant work URL LOG SLOTS LIMIT   runs a worker until SIGTERM; LIMIT 0 is unlimited
//! ```

use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use evenkeel::{Client, Limit, Queue, Shared, Worker, handler};
use evenkeel_bench::{Log, QUEUE, Work};
use futures::{TryStreamExt, stream};

const JOBS_IN_A_CALL: usize = 10_000;
const PRODUCERS: usize = 64;

#[handler]
async fn work(job: Work, Shared(log): Shared<Log>) {
    job.perform(&log).await;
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
        ("work", [slots, limit]) => serve(client, log, slots.parse()?, limit.parse()?).await,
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

async fn serve(client: Client, log: Log, slots: usize, limit: u32) -> Result<()> {
    let limit = if limit == 0 { Limit::UNLIMITED } else { limit.into() };
    let mut worker = Worker::builder(client).slots(slots).queue(Queue::new(QUEUE).group_concurrency(limit)).share(log);
    if let Ok(ms) = std::env::var("LEASE_MS") {
        worker = worker.lease(Duration::from_millis(ms.parse()?));
    }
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
