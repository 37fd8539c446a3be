//! Functions that take many jobs in one call.

use std::{convert::identity, fmt, time::Duration};

use evenkeel_core::{BoxError, Kind};

use super::{
    function::function,
    input::Inputs,
    output::{Finish, Outcomes},
    registration::Registration,
};
use crate::Context;

const LARGEST_SIZE: usize = 10_000;
const LONGEST_GATHER: Duration = Duration::from_secs(24 * 60 * 60);

/// A function that takes a `Vec` of jobs, for [`WorkerBuilder::handler`](crate::WorkerBuilder::handler). It is what
/// `#[handler(batch = 100, gather = "50ms")]` registers.
///
/// A batch is of one kind, one group and the same keys of resources. It takes one slot and one place under each limit, and rates count
/// its jobs. The function returns `()` or an `Outcome` for all of them, or a `Vec` with what any handler returns for each.
/// Either may be in a `Result`.
///
/// ```
/// # use std::time::Duration;
/// # use evenkeel_core::{Job, Outcome};
/// # use evenkeel_worker::{Batched, WorkerBuilder};
/// # fn add<Webhook: Job>(worker: WorkerBuilder) -> WorkerBuilder {
/// let deliver = |jobs: Vec<Webhook>| async move { vec![Outcome::success(); jobs.len()] };
/// worker.handler(Batched::new(100, deliver).gather(Duration::from_millis(50)))
/// # }
/// ```
#[must_use]
pub struct Batched(pub(super) Registration);

impl Batched {
    /// Calls `function` with up to `size` jobs, which is from 1 to 10,000.
    pub fn new<Marker>(size: usize, function: impl BatchFunction<Marker>) -> Self {
        Self(function.register_batches(size, Duration::ZERO))
    }

    /// Lets a batch that is not full wait for more jobs, until its oldest has been due for this long, which is at most a day.
    /// By default it does not wait.
    pub fn gather(mut self, gather: Duration) -> Self {
        self.0.batching = self.0.batching.map(|batching| Batching { gather, ..batching });
        self
    }
}

impl fmt::Debug for Batched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batched").field("function", &self.0.name).field("batching", &self.0.batching).finish()
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Batching {
    size: usize,
    gather: Duration,
    /// With an outcome for each job, a later one could take effect before an earlier one's retry.
    shares_sequences: bool,
}

impl Batching {
    pub(crate) fn fault(&self, kind: &Kind) -> Option<String> {
        if !(1..=LARGEST_SIZE).contains(&self.size) {
            Some(format!("the size of its batches is {}, and must be from 1 to {LARGEST_SIZE}", self.size))
        } else if self.gather > LONGEST_GATHER {
            Some("its batches gather for longer than the limit of a day".to_owned())
        } else if kind.is_at_most_once() {
            let name = kind.name();
            Some(format!(
                "the kind {name:?} runs at most once, and the jobs of a batch that fails run again: take one job at a time"
            ))
        } else {
            None
        }
    }

    pub(crate) fn without_gather(self) -> Self {
        Self { gather: Duration::ZERO, ..self }
    }

    /// As a claim reads it.
    pub(crate) fn to_json(self) -> serde_json::Value {
        serde_json::json!({ "size": self.size, "gather": self.gather.as_secs_f64(), "shares_sequences": self.shares_sequences })
    }
}

/// A function with a batch handler's signature, which `Marker` spells out.
#[diagnostic::on_unimplemented(
    message = "this function is not a batch handler",
    label = "not a batch handler",
    note = "a batch handler is async, and takes a `Vec` of jobs and then up to 8 of `Context` and `Shared<T>`",
    note = "put `#[handler(batch = ..)]` on the function to see which part is wrong"
)]
pub trait BatchFunction<Marker> {
    #[doc(hidden)]
    fn register_batches(self, size: usize, gather: Duration) -> Registration;
}

/// Assembles the handler of a function that takes batches, as [`function`] does for any other.
pub fn batch_function<Run>(
    name: &'static str,
    inputs: Inputs,
    start: impl Fn(&Context) -> Result<Run, BoxError> + Send + Sync + 'static,
    finish: fn() -> Finish<Run::Output>,
    size: usize,
    gather: Duration,
) -> Registration
where
    Run: Future + Send + 'static,
{
    let Finish { convert, is_for_all } = finish();
    let start = move |ctx: &Context| {
        let (run, ctx) = (start(ctx)?, ctx.clone());
        Ok(async move {
            match convert(run.await) {
                Outcomes::ForAll(outcome) => outcome,
                Outcomes::ForEach(outcomes) => ctx.keep_outcomes(outcomes),
            }
        })
    };
    let batching = Some(Batching { size, gather, shares_sequences: is_for_all });
    Registration { batching, ..function(name, inputs, start, identity) }
}
