//! graphile_worker at its fastest documented settings: it claims 1,000 jobs ahead and reports them in
//! batches. A group is a named queue, whose limit is always 1. The protocol is in `bench/README.md`.

use std::{error::Error, fs::File, io::Write, sync::OnceLock, time::Duration};

use graphile_worker::{
    IntoTaskHandlerResult, JobSpec, LocalQueueConfig, RawJobSpec, TaskHandler, WorkerContext, WorkerOptions,
};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const JOBS_IN_A_CALL: usize = 10_000;

static LOG: OnceLock<(File, u32)> = OnceLock::new();

#[derive(Serialize, Deserialize)]
struct Work {
    n: i64,
    g: String,
    ms: u64,
}

impl Work {
    fn parse(line: &str) -> Result<Self> {
        let [n, g, ms] = line.split(' ').collect::<Vec<_>>()[..] else {
            return Err(format!("{line:?} is not `n group ms`").into());
        };
        Ok(Self { n: n.parse()?, g: g.to_owned(), ms: ms.parse()? })
    }

    fn spec(&self) -> Result<RawJobSpec> {
        let spec = JobSpec { queue_name: (self.g != "-").then(|| self.g.clone()), ..JobSpec::default() };
        Ok(RawJobSpec { identifier: Self::IDENTIFIER.into(), payload: serde_json::to_value(self)?, spec })
    }

    fn mark(&self, what: char) {
        let (file, pid) = LOG.get().expect("the log is opened first");
        let now = clock_gettime(ClockId::Monotonic);
        let line = format!("{what} {} {} {} {pid}\n", self.n, self.g, now.tv_sec * 1_000_000_000 + now.tv_nsec);
        (&*file).write_all(line.as_bytes()).expect("the log is writable");
    }
}

/// Marks the end of a handler, also when its future is dropped.
struct End<'a>(&'a Work, char);

impl Drop for End<'_> {
    fn drop(&mut self) {
        self.0.mark(self.1);
    }
}

impl TaskHandler for Work {
    const IDENTIFIER: &'static str = "work";

    async fn run(self, _: WorkerContext) -> impl IntoTaskHandlerResult {
        self.mark('S');
        if self.ms > 0 {
            let mut end = End(&self, 'X');
            tokio::time::sleep(Duration::from_millis(self.ms)).await;
            end.1 = 'E';
        }
        Ok::<(), String>(())
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let (verb, url, log, slots) = match args[..] {
        [verb @ ("load" | "trickle"), url, log] => (verb, url, log, 1),
        [verb @ "work", url, log, slots, "0" | "1"] => (verb, url, log, slots.parse()?),
        _ => return Err("usage: load|trickle URL LOG, or work URL LOG SLOTS 0|1".into()),
    };
    let file = File::options().create(true).append(true).open(log)?;
    LOG.get_or_init(|| (file, std::process::id()));

    let worker = WorkerOptions::default()
        .database_url(url)
        .concurrency(slots)
        .define_job::<Work>()
        .local_queue(LocalQueueConfig::default().with_size(1000))
        .complete_job_batch_delay(Duration::from_millis(1))
        .poll_interval(Duration::from_millis(50))
        .init()
        .await?;
    let producer = worker.create_utils();
    match verb {
        "load" => {
            for batch in read_jobs()?.chunks(JOBS_IN_A_CALL) {
                producer.add_raw_jobs(&batch.iter().map(Work::spec).collect::<Result<Vec<_>>>()?).await?;
            }
        }
        "trickle" => {
            for job in read_jobs()? {
                job.mark('Q');
                let RawJobSpec { payload, spec, .. } = job.spec()?;
                producer.add_raw_job(Work::IDENTIFIER, payload, spec).await?;
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
        _ => worker.run().await?,
    }
    Ok(())
}

fn read_jobs() -> Result<Vec<Work>> {
    std::io::stdin().lines().map(|line| Work::parse(&line?)).collect()
}
