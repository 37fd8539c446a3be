//! A worker process for the chaos suite. Its one argument is `NodeSettings` as JSON.

mod protocol;

use std::{
    fs::File,
    io::Write,
    sync::{Arc, OnceLock},
    time::Duration,
};

use evenkeel::{
    Batched, Client, Context, MissedTicks, Outcome, Queue, Schedule, Shared, StopReason, Tier, Timing, Worker,
};
use evenkeel_tests::monotonic;
use protocol::{
    BATCH_SIZE, BEAT, BRANCHES, Booked, Branch, Bulk, CAP, CREDITS, Common, DECLARED_SCHEDULE, Ending, Errand,
    GROUP_LIMIT, GROUP_RATE, GROUP_SNOOZE, Harvest, LEASE, METERED, Metered, MeteredBulk, NodeSettings, Once, Plot,
    QUEUE_RATE, Rare, Record, Script, Share, TICK_INTERVAL, TIERS, tick_job,
};
use tokio::time::sleep;

const RETRY_DELAY: Duration = Duration::from_millis(60);

// Handlers share one thread with the beat, so the journal shows whenever the machine kept them waiting.
#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    std::thread::spawn(|| {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        std::process::exit(2);
    });
    let settings: NodeSettings = serde_json::from_str(&std::env::args().nth(1).unwrap_or_default())?;
    let journal = Journal(Arc::new(File::options().append(true).open(&settings.journal)?));
    tokio::spawn(journal.clone().beat());

    let schedule = Schedule::new(DECLARED_SCHEDULE, Timing::every(TICK_INTERVAL)?, tick_job(DECLARED_SCHEDULE));
    let mut worker = Worker::builder(Client::builder().url(&settings.url).build()?)
        .slots(settings.shape.slots)
        .queue(metered_queue(settings.shape.share))
        .lease(LEASE)
        .shutdown_deadline(Duration::from_millis(300))
        .share(journal)
        .handler(common)
        .handler(errand)
        .handler(metered)
        .handler(once)
        .handler(booked)
        .handler(Batched::new(BATCH_SIZE, bulk).gather(BEAT))
        .handler(Batched::new(BATCH_SIZE, metered_bulk))
        .schedule(schedule.missed_ticks(MissedTicks::All));
    if settings.shape.serves_rare {
        worker = worker.handler(rare);
    }
    if settings.shape.serves_trees {
        worker = worker.handler(branch).handler(|_: Harvest| async {}).backoff(|_| Some(RETRY_DELAY));
    }
    // A shutdown during a crash of the database ends so. A backtrace would make it look like a failure.
    if let Err(error) = worker.run().await {
        eprintln!("  a worker stopped: {error}");
        std::process::exit(1);
    }
    Ok(())
}

fn metered_queue(share: Option<Share>) -> Queue {
    let mut queue =
        Queue::new(METERED).concurrency(CAP).rate(QUEUE_RATE).group_concurrency(GROUP_LIMIT).group_rate(GROUP_RATE);
    for (name, limit, rate, weight) in TIERS {
        queue = queue.tier(Tier::new(name).concurrency(limit).rate(rate).weight(weight));
    }
    match share {
        Some(share) => queue.slots(share.slots).group_slots(share.group_slots),
        None => queue,
    }
}

async fn common(job: Common, ctx: Context, Shared(journal): Shared<Journal>) -> Outcome {
    perform(job.1, ctx, Journal::clone(&journal)).await
}

async fn rare(job: Rare, ctx: Context, Shared(journal): Shared<Journal>) -> Outcome {
    perform(job.1, ctx, Journal::clone(&journal)).await
}

async fn errand(job: Errand, ctx: Context, Shared(journal): Shared<Journal>) -> Outcome {
    perform(job.1, ctx, Journal::clone(&journal)).await
}

async fn metered(job: Metered, ctx: Context, Shared(journal): Shared<Journal>) -> Outcome {
    perform(job.1, ctx, Journal::clone(&journal)).await
}

async fn once(job: Once, ctx: Context, Shared(journal): Shared<Journal>) -> Outcome {
    perform(job.1, ctx, Journal::clone(&journal)).await
}

async fn bulk(jobs: Vec<Bulk>, ctx: Context, Shared(journal): Shared<Journal>) -> Vec<Outcome> {
    perform_batch(jobs.iter().map(|job| job.1).collect(), ctx, Journal::clone(&journal)).await
}

async fn metered_bulk(jobs: Vec<MeteredBulk>, ctx: Context, Shared(journal): Shared<Journal>) -> Vec<Outcome> {
    perform_batch(jobs.iter().map(|job| job.1).collect(), ctx, Journal::clone(&journal)).await
}

async fn booked(job: Booked, ctx: Context, Shared(journal): Shared<Journal>) -> Outcome {
    let handler = Handler(Arc::new(Stay::begin(Journal::clone(&journal), ctx.clone(), false, None)));
    match book(&job, &ctx).await {
        Ok(()) => follow(job.script, ctx, handler).await,
        Err(error) => handler.end(Ending::Failed, Outcome::retry_after(RETRY_DELAY, error)),
    }
}

async fn book(job: &Booked, ctx: &Context) -> anyhow::Result<()> {
    let mut connection = ctx.client().pool().get().await?;
    let transaction = connection.transaction().await?;
    transaction
        .batch_execute(&format!("insert into public.writes values ({}, {})", ctx.id(), ctx.claim_token()))
        .await?;
    // Faults should catch some transactions before the completion, and some after.
    wait(job.script.takes / 2).await;
    ctx.complete().output(&ctx.claim_token()).on(&transaction).await?;
    wait(job.script.takes / 2).await;
    anyhow::ensure!(ctx.attempt() > job.rollbacks, "told to roll back");
    Ok(transaction.commit().await?)
}

/// Returns the number of jobs in its part of the tree. It makes one wait at a time, so each suspension has a name of its own.
async fn branch(job: Branch, ctx: Context, Shared(journal): Shared<Journal>) -> anyhow::Result<Outcome> {
    let plan = async || {
        journal.write(&Record::StepWorks { job: ctx.id().into(), claim: ctx.claim_token() });
        wait(BEAT).await;
        anyhow::Ok(())
    };
    ctx.step("plan", plan).await?;
    let book = async || {
        let mut connection = ctx.client().pool().get().await?;
        let transaction = connection.transaction().await?;
        transaction.batch_execute(&format!("insert into public.bookings values ({})", ctx.id())).await?;
        ctx.complete_step(&()).on(&transaction).await?;
        wait(BEAT).await;
        anyhow::Ok(transaction.commit().await?)
    };
    ctx.step("book", book).await?;

    let (mut jobs, for_ever) = (1, Duration::MAX);
    if let Some(depth) = job.depth.checked_sub(1) {
        jobs += ctx.children::<usize>("below", [Branch { depth, ..job }; BRANCHES]).await?.iter().sum::<usize>();
    } else {
        ctx.sleep("rest", if job.is_doomed { for_ever } else { RETRY_DELAY }).await?;
    }
    if ctx.parent().is_none() {
        ctx.signal::<()>("go", for_ever).await?;
    }
    let expected: usize = (0..=job.depth).map(|level| BRANCHES.pow(level)).sum();
    Ok(if jobs == expected { Outcome::output(&jobs) } else { Outcome::give_up(format!("{jobs} jobs, not {expected}")) })
}

async fn wait(time: Duration) {
    let until = monotonic() + time;
    while let Some(left) = until.checked_sub(monotonic()) {
        sleep(left.min(BEAT)).await;
    }
}

async fn perform(script: Script, ctx: Context, journal: Journal) -> Outcome {
    let handler = Handler(Arc::new(Stay::begin(journal, ctx.clone(), script.blocks, None)));
    settle(&ctx).await;
    follow(script, ctx, handler).await
}

/// Takes as long as its longest script. Each job then has its own outcome, unless one panics.
async fn perform_batch(scripts: Vec<Script>, ctx: Context, journal: Journal) -> Vec<Outcome> {
    let begin =
        |own: &Context| Handler(Arc::new(Stay::begin(journal.clone(), own.clone(), false, Some(ctx.id().into()))));
    let handlers: Vec<_> = ctx.batch().iter().map(begin).collect();
    settle(&ctx).await;
    wait(scripts.iter().map(|script| script.takes).max().unwrap_or_default()).await;
    if scripts.iter().zip(ctx.batch()).any(|(script, own)| is_to_panic(script.plot, own)) {
        panic_in(&handlers);
    }
    scripts
        .iter()
        .zip(ctx.batch())
        .zip(handlers)
        .map(|((script, own), handler)| conclude(script.plot, own, handler))
        .collect()
}

/// Settles once or twice, each time at a cost of 0 to 3 for each job.
async fn settle(ctx: &Context) {
    if ctx.uses().iter().any(|used| used.resource() == CREDITS) {
        let id = i64::from(ctx.id());
        for each in [id % 4, id / 4 % 4].into_iter().take(if id % 3 == 0 { 2 } else { 1 }) {
            // A call that fails may have worked. The checker finds those in the database.
            let _ = ctx.settle(CREDITS, each as u32 * ctx.batch().len() as u32).await;
        }
    }
}

async fn follow(script: Script, ctx: Context, handler: Handler) -> Outcome {
    if script.blocks {
        let stay = Arc::clone(&handler.0);
        let work = move || {
            std::thread::sleep(script.takes);
            drop(stay);
        };
        if let Err(reason) = ctx.spawn_blocking(work).await {
            return handler.end(Ending::Failed, Outcome::fail(reason));
        }
    } else {
        wait(script.takes).await;
    }
    if is_to_panic(script.plot, &ctx) {
        panic_in(std::slice::from_ref(&handler));
    }
    conclude(script.plot, &ctx, handler)
}

fn is_to_panic(plot: Plot, ctx: &Context) -> bool {
    matches!(plot, Plot::PanicOnce) && ctx.attempt() == 1
}

fn panic_in(handlers: &[Handler]) -> ! {
    for handler in handlers {
        handler.0.ending.get_or_init(|| Ending::Panicked);
    }
    // Unlike `panic!`, this prints nothing.
    std::panic::resume_unwind(Box::new("told to panic"))
}

fn conclude(plot: Plot, ctx: &Context, handler: Handler) -> Outcome {
    match plot {
        Plot::FailTimes(times) if ctx.attempt() <= times => {
            handler.end(Ending::Failed, Outcome::retry_after(RETRY_DELAY, "told to fail"))
        }
        Plot::GiveUp => handler.end(Ending::GaveUp, Outcome::give_up("told to give up")),
        Plot::SnoozeUntil(time) if monotonic() < time => handler.end(Ending::Snoozed, Outcome::snooze(RETRY_DELAY)),
        Plot::SnoozeGroupUntil(time) if monotonic() < time => {
            handler.end(Ending::SnoozedGroup, Outcome::snooze_group(GROUP_SNOOZE))
        }
        _ => handler.end(Ending::Succeeded, Outcome::output(&ctx.claim_token())),
    }
}

#[derive(Clone)]
struct Journal(Arc<File>);

impl Journal {
    fn write(&self, record: &Record) {
        let line = serde_json::to_string(&(monotonic(), record)).unwrap() + "\n";
        (&*self.0).write_all(line.as_bytes()).unwrap();
    }

    async fn beat(self) {
        loop {
            self.write(&Record::Beat);
            sleep(BEAT).await;
        }
    }
}

/// Lasts until both the handler's future and its blocking work are gone.
struct Stay {
    journal: Journal,
    ctx: Context,
    ending: OnceLock<Ending>,
}

impl Stay {
    fn begin(journal: Journal, ctx: Context, blocks: bool, batch: Option<i64>) -> Self {
        let (job, claim, group) = (ctx.id().into(), ctx.claim_token(), ctx.group().map(str::to_owned));
        journal.write(&Record::Started {
            job,
            claim,
            attempt: ctx.attempt(),
            queue: ctx.queue().to_owned(),
            group,
            blocks,
            batch,
        });
        Self { journal, ctx, ending: OnceLock::new() }
    }
}

impl Drop for Stay {
    fn drop(&mut self) {
        let ending = *self.ending.get_or_init(|| Ending::Dropped);
        self.journal.write(&Record::Ended { job: self.ctx.id().into(), claim: self.ctx.claim_token(), ending });
    }
}

/// The future's part in a stay, which decides the ending.
struct Handler(Arc<Stay>);

impl Handler {
    fn end(self, ending: Ending, outcome: Outcome) -> Outcome {
        self.0.ending.get_or_init(|| ending);
        outcome
    }
}

impl Drop for Handler {
    // Only a dropped handler asks for the reason: asking would let the worker overrule what it returns.
    fn drop(&mut self) {
        self.0.ending.get_or_init(|| match self.0.ctx.stop_reason() {
            Some(StopReason::TimedOut) => Ending::TimedOut,
            Some(StopReason::Cancelled) => Ending::Cancelled,
            Some(StopReason::Shutdown) => Ending::Shutdown,
            Some(StopReason::LeaseLost) => Ending::LeaseLost,
            _ => Ending::Dropped,
        });
    }
}
