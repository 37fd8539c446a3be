//! Jobs whose payload says what their handler does.

use std::time::Duration;

use evenkeel::{Context, Job, JobId, Outcome, Shared, StopReason};
use serde::{Deserialize, Serialize};

use crate::{Event, Journal};

/// The queue of [`Work`] and [`Other`].
pub const QUEUE: &str = "main";

const GATE_POLL: Duration = Duration::from_millis(5);

/// What a handler does between its two records.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Act {
    /// Succeeds.
    Nothing,
    /// Succeeds after this many milliseconds.
    Sleep(u64),
    /// Succeeds once the journal's gate of this name is open.
    Await(String),
    /// The same, in `Context::spawn_blocking`, which also makes both records.
    Block(String),
    /// The same, holding the runtime's thread.
    Hog(String),
    /// Fails, and asks to be retried at once.
    Fail,
    /// Panics.
    Panic,
    /// Ends the process at once.
    Abort,
    /// Fails, and asks to be retried after this many milliseconds.
    RetryAfter(u64),
    /// Fails for good.
    GiveUp,
    /// Snoozes for this many milliseconds.
    Snooze(u64),
    /// Snoozes its whole group for this many milliseconds.
    SnoozeGroup(u64),
    /// Snoozes its key of this resource for this many milliseconds.
    SnoozeResource(String, u64),
    /// Does this at the job's first start, and succeeds at any later one.
    Once(Box<Act>),
}

impl Act {
    /// This, at the job's first start only.
    pub fn once(self) -> Self {
        Self::Once(Box::new(self))
    }

    fn at_this_start(self, id: JobId, journal: &Journal) -> Self {
        match self {
            Self::Once(_) if journal.all(Event::Started).iter().any(|record| record.id == id) => Self::Nothing,
            Self::Once(act) => *act,
            act => act,
        }
    }
}

/// The usual job.
#[derive(Debug, Clone, Serialize, Deserialize, Job)]
#[job(kind = "work", queue = "main")]
pub struct Work(#[job(group)] pub Option<String>, pub Act);

/// Another kind in the same queue.
#[derive(Debug, Clone, Serialize, Deserialize, Job)]
#[job(kind = "other", queue = "main")]
pub struct Other(#[job(group)] pub Option<String>, pub Act);

/// A kind in the queue `elsewhere`.
#[derive(Debug, Clone, Serialize, Deserialize, Job)]
#[job(kind = "elsewhere", queue = "elsewhere")]
pub struct Elsewhere(#[job(group)] pub Option<String>, pub Act);

/// A job of a sequence, whose key is the second field.
#[derive(Debug, Clone, Serialize, Deserialize, Job)]
#[job(kind = "step", queue = "main")]
pub struct Step(#[job(group)] pub Option<String>, #[job(sequence)] pub String, pub Act);

/// Another kind of step, whose death holds up its sequence.
#[derive(Debug, Clone, Serialize, Deserialize, Job)]
#[job(kind = "vital_step", queue = "main", hold_sequence)]
pub struct VitalStep(#[job(group)] pub Option<String>, #[job(sequence)] pub String, pub Act);

impl Work {
    /// A job of this group.
    pub fn of(group: impl Into<String>, act: Act) -> Self {
        Self(Some(group.into()), act)
    }
}

/// The handler of [`Work`].
pub async fn work(job: Work, ctx: Context, Shared(journal): Shared<Journal>) -> Result<Outcome, StopReason> {
    perform(job.1, ctx, Journal::clone(&journal)).await
}

/// The handler of [`Other`].
pub async fn other(job: Other, ctx: Context, Shared(journal): Shared<Journal>) -> Result<Outcome, StopReason> {
    perform(job.1, ctx, Journal::clone(&journal)).await
}

/// The handler of [`Elsewhere`].
pub async fn elsewhere(job: Elsewhere, ctx: Context, Shared(journal): Shared<Journal>) -> Result<Outcome, StopReason> {
    perform(job.1, ctx, Journal::clone(&journal)).await
}

/// The handler of [`Step`].
pub async fn step(job: Step, ctx: Context, Shared(journal): Shared<Journal>) -> Result<Outcome, StopReason> {
    perform(job.2, ctx, Journal::clone(&journal)).await
}

/// The handler of [`VitalStep`].
pub async fn vital_step(job: VitalStep, ctx: Context, Shared(journal): Shared<Journal>) -> Result<Outcome, StopReason> {
    perform(job.2, ctx, Journal::clone(&journal)).await
}

async fn perform(act: Act, ctx: Context, journal: Journal) -> Result<Outcome, StopReason> {
    let act = act.at_this_start(ctx.id(), &journal);
    if let Act::Block(gate) = act {
        let inner = ctx.clone();
        return ctx.spawn_blocking(move || Stay::begin(journal, inner).hog(&gate)).await;
    }
    let stay = Stay::begin(journal, ctx);
    match act {
        Act::Nothing | Act::Block(_) | Act::Once(_) => {}
        Act::Sleep(ms) => tokio::time::sleep(Duration::from_millis(ms)).await,
        Act::Await(gate) => {
            while !stay.journal.is_open(&gate) {
                tokio::time::sleep(GATE_POLL).await;
            }
        }
        Act::Hog(gate) => return Ok(stay.hog(&gate)),
        Act::Fail => return Ok(stay.end(Outcome::retry_after(Duration::ZERO, "told to fail"))),
        Act::Panic => panic!("told to panic"),
        Act::Abort => std::process::abort(),
        Act::RetryAfter(ms) => return Ok(stay.end(Outcome::retry_after(Duration::from_millis(ms), "told to fail"))),
        Act::GiveUp => return Ok(stay.end(Outcome::give_up("told to give up"))),
        Act::Snooze(ms) => return Ok(stay.end(Outcome::snooze(Duration::from_millis(ms)))),
        Act::SnoozeGroup(ms) => return Ok(stay.end(Outcome::snooze_group(Duration::from_millis(ms)))),
        Act::SnoozeResource(name, ms) => return Ok(stay.end(Outcome::snooze_resource(name, Duration::from_millis(ms)))),
    }
    Ok(stay.end(Outcome::success()))
}

/// Records a handler's start, and its end however that comes.
struct Stay {
    journal: Journal,
    ctx: Context,
    last_event: Event,
}

impl Stay {
    fn begin(journal: Journal, ctx: Context) -> Self {
        journal.record(Event::Started, &ctx);
        Self { journal, ctx, last_event: Event::Dropped }
    }

    fn hog(self, gate: &str) -> Outcome {
        while !self.journal.is_open(gate) {
            std::thread::sleep(GATE_POLL);
        }
        self.end(Outcome::success())
    }

    fn end(mut self, outcome: Outcome) -> Outcome {
        self.last_event = Event::Ended;
        outcome
    }
}

impl Drop for Stay {
    fn drop(&mut self) {
        self.journal.record(self.last_event, &self.ctx);
    }
}
