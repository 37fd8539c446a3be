//! The measured processes that the contestants' protocol has no call for. Like `contestant`, they use the
//! public API, and the defaults but for what their arguments name. The first nine run until they are stopped.
//!
//! ```text
//! subject produce URL LOG CONNECTIONS RATE     one job a transaction, logging Q; RATE 0 is flat out
//! subject retain URL LOG SLOTS RETENTION_MS    a worker with a group limit of 1 and a short history
//! subject serve URL LOG SLOTS KINDS QUEUES     a worker with a group limit of 1, whose kinds are dealt round the queues
//! subject enqueue-many URL LOG JOBS            one call on an iterator, logging Q when it has returned
//! subject costly URL LOG JOBS                  a stream of cheap jobs, and this many costly ones, logging Q for those
//! subject children URL LOG CHILDREN            runs one parent
//! subject steps URL LOG STEPS                  runs one job with so many steps
//! subject signals URL LOG JOBS                 wakes jobs with a signal, one at a time
//! subject last-children URL LOG JOBS           the same with the end of a child
//! subject spread URL LOG JOBS KINDS QUEUES     enqueues as many jobs of each of those kinds, in a shuffled order
//! subject large URL LOG JOBS                   enqueues jobs with large payloads that do not compress
//! subject keyed URL LOG JOBS                   enqueues jobs that each use one of 50 keys of a resource
//! subject limit-keys URL LOG LIMIT             gives each key of that resource this limit
//! subject migrate URL LOG                      migrates, logging Q before and S after
//! subject tiers URL LOG                        gives every group a tier, a rate that it never reaches and a weight
//! subject pause URL LOG                        pauses the held groups
//! subject throttle URL LOG                     gives the held groups one claim an hour
//! ```

mod jobs;
mod workflows;

use std::{
    future::pending,
    iter,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use evenkeel::{Client, Context, Handler, Job, Kind, NewJob, Outcome, Queue, Rate, Shared, Use, Worker, async_trait};
use evenkeel_bench::{HELD_GROUPS, LARGE_PAYLOAD, Log, QUEUE, RESOURCE, Work, held_group};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};

use crate::jobs::{GROUPS, job};

const SEED: u64 = 1;

#[tokio::main]
async fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [verb, url, log, rest @ ..] = &args[..] else {
        bail!("usage: subject CALL URL LOG NUMBER...");
    };
    let log = Log::open(log)?;
    let client = Client::connect(url).await?;
    match (verb.as_str(), rest) {
        ("produce", [connections, rate]) => produce(client, log, connections.parse()?, rate.parse()?).await,
        ("retain", [slots, ms]) => retain(client, log, slots.parse()?, Duration::from_millis(ms.parse()?)).await,
        ("serve", [slots, kinds, queues]) => serve(client, log, slots.parse()?, kinds.parse()?, queues.parse()?).await,
        ("enqueue-many", [jobs]) => enqueue_many(&client, &log, jobs.parse()?).await,
        ("costly", [jobs]) => costly(&client, &log, jobs.parse()?).await,
        ("children", [children]) => workflows::children(client, log, children.parse()?).await,
        ("steps", [steps]) => workflows::steps(client, log, steps.parse()?).await,
        ("signals", [jobs]) => workflows::signals(client, log, jobs.parse()?).await,
        ("last-children", [jobs]) => workflows::last_children(client, log, jobs.parse()?).await,
        ("spread", [jobs, kinds, queues]) => spread(&client, jobs.parse()?, kinds.parse()?, queues.parse()?).await,
        ("large", [jobs]) => large(&client, jobs.parse()?).await,
        ("keyed", [jobs]) => keyed(&client, jobs.parse()?).await,
        ("limit-keys", [limit]) => Ok(client.resource(RESOURCE).set_concurrency(limit.parse::<u32>()?).await?),
        ("migrate", []) => migrate(&client, &log).await,
        ("tiers", []) => tiers(&client).await,
        ("pause", []) => pause(&client).await,
        ("throttle", []) => throttle(&client).await,
        _ => bail!("unknown call: {verb} with {} more arguments", rest.len()),
    }
}

/// Each job has its time from the start, so producers that fall behind catch up.
async fn produce(client: Client, log: Log, connections: usize, rate: f64) -> Result<()> {
    let began = Instant::now();
    let shared = Arc::new((client, log, AtomicI64::new(0)));
    let mut producers = JoinSet::<Result<()>>::new();
    for _ in 0..connections {
        let shared = Arc::clone(&shared);
        producers.spawn(async move {
            let (client, log, next) = &*shared;
            loop {
                let job = job(next.fetch_add(1, Ordering::Relaxed));
                if rate > 0.0 {
                    sleep_until(began + Duration::from_secs_f64(job.n as f64 / rate)).await;
                }
                log.mark('Q', &job);
                client.enqueue(&job).await?;
            }
        });
    }
    match producers.join_next().await {
        Some(ended) => ended?,
        None => bail!("producing needs at least one connection"),
    }
}

async fn retain(client: Client, log: Log, slots: usize, retention: Duration) -> Result<()> {
    let worker = Worker::builder(client)
        .slots(slots)
        .queue(Queue::new(QUEUE).group_concurrency(1).keep_succeeded(retention))
        .handler(|job: Work, Shared(log): Shared<Log>| async move { job.perform(&log).await })
        .share(log);
    Ok(worker.run().await?)
}

/// Runs [`Work`] under any kind.
struct Performer(Kind, Arc<Log>);

#[async_trait]
impl Handler for Performer {
    fn kind(&self) -> Kind {
        self.0
    }

    async fn handle(&self, ctx: Context) -> Outcome {
        ctx.payload::<Work>().expect("every job of the benchmark is a `Work`").perform(&self.1).await;
        Outcome::success()
    }
}

fn dealt_kinds(kinds: usize, queues: usize) -> Vec<Kind> {
    (0..kinds).map(|n| Kind::new(format!("kind{n}").leak()).with_queue(format!("queue{}", n % queues).leak())).collect()
}

async fn serve(client: Client, log: Log, slots: usize, kinds: usize, queues: usize) -> Result<()> {
    let (kinds, log) = (dealt_kinds(kinds, queues), Arc::new(log));
    let mut worker = Worker::builder(client).slots(slots);
    for kind in kinds.iter().take(queues) {
        worker = worker.queue(Queue::new(kind.queue()).group_concurrency(1));
    }
    for kind in kinds {
        worker = worker.handler(Performer(kind, Arc::clone(&log)));
    }
    Ok(worker.run().await?)
}

/// In the order of their numbers, the jobs of a group would all have one kind.
async fn spread(client: &Client, jobs: usize, kinds: usize, queues: usize) -> Result<()> {
    let mut kinds: Vec<_> = dealt_kinds(kinds, queues).into_iter().cycle().take(jobs).collect();
    fastrand::Rng::with_seed(SEED).shuffle(&mut kinds);
    client.enqueue_many(kinds.into_iter().zip(0..).map(|(kind, n)| padded_job(kind, n, ""))).await?;
    Ok(())
}

async fn large(client: &Client, jobs: i64) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut padding = move || iter::repeat_with(|| random.alphanumeric()).take(LARGE_PAYLOAD).collect::<String>();
    client.enqueue_many((0..jobs).map(move |n| padded_job(Work::KIND, n, &padding()))).await?;
    Ok(())
}

fn padded_job(kind: Kind, n: i64, padding: &str) -> NewJob {
    let group = job(n).g;
    let payload = format!(r#"{{"n":{n},"g":"{group}","ms":0,"padding":"{padding}"}}"#);
    NewJob::from_json(kind.name(), kind.queue(), &payload).group(group)
}

async fn enqueue_many(client: &Client, log: &Log, jobs: i64) -> Result<()> {
    let ids = client.enqueue_many((0..jobs).map(job)).await?;
    ensure!(ids.len() as i64 == jobs, "{jobs} jobs were given {} ids", ids.len());
    log.mark('Q', &job(jobs));
    // The peak of memory can be read only while the process lives.
    pending().await
}

/// A limit of 10 lets 200 cheap jobs through in a second, and 250 come, so the resource is never at rest.
async fn costly(client: &Client, log: &Log, jobs: i64) -> Result<()> {
    let stream = async {
        let mut ticks = tokio::time::interval(Duration::from_millis(20));
        for first in (jobs..).step_by(5) {
            ticks.tick().await;
            let cheap = (first..first + 5).map(|n| Work { n, g: format!("cheap{}", n % 5), ms: 50 });
            client.enqueue_many(cheap.map(|job| NewJob::new(&job).uses(Use::new(RESOURCE)))).await?;
        }
        anyhow::Ok(())
    };
    let now_and_then = async {
        for n in 0..jobs {
            sleep(Duration::from_millis(1500)).await;
            let job = Work { n, g: "costly".to_owned(), ms: 50 };
            log.mark('Q', &job);
            client.enqueue(&job).uses(Use::new(RESOURCE).with_cost(8_u32)).await?;
        }
        anyhow::Ok(())
    };
    tokio::try_join!(stream, now_and_then).map(drop)
}

async fn keyed(client: &Client, jobs: i64) -> Result<()> {
    let with_key = |n| NewJob::new(&job(n)).uses(Use::new(RESOURCE).with_key(n % 50));
    client.enqueue_many((0..jobs).map(with_key)).await?;
    Ok(())
}

async fn migrate(client: &Client, log: &Log) -> Result<()> {
    log.mark('Q', &job(0));
    client.migrate().await?;
    log.mark('S', &job(0));
    Ok(())
}

async fn tiers(client: &Client) -> Result<()> {
    let tiers = ["free", "team", "pro"];
    for (tier, weight) in tiers.into_iter().zip(1..) {
        let tier = client.queue(QUEUE).tier(tier);
        tier.set_concurrency(1).await?;
        tier.set_rate(Rate::per_second(10_000)).await?;
        tier.set_weight(weight).await?;
    }
    Ok(client.assign_tiers((0..GROUPS).map(|n| job(n).g).zip(tiers.into_iter().cycle())).await?)
}

async fn pause(client: &Client) -> Result<()> {
    for number in 0..HELD_GROUPS {
        client.queue(QUEUE).group(held_group(number)).pause().await?;
    }
    Ok(())
}

async fn throttle(client: &Client) -> Result<()> {
    client.queue(QUEUE).tier("slow").set_rate(Rate::per_hour(1)).await?;
    Ok(client.assign_tiers((0..HELD_GROUPS).map(|number| (held_group(number), "slow"))).await?)
}
