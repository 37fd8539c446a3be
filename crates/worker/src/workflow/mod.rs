//! Steps and waits: what a handler calls, and how the worker learns that its job is to be suspended.

mod children;
mod step;
mod store;
mod turn;
mod wait;
mod writer;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    future::poll_fn,
    pin::pin,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    task::Poll,
};

pub use children::ChildError;
use evenkeel_core::{
    Outcome, OutcomeKind,
    engine::{self, StoredStep},
};
use futures::{FutureExt, task::AtomicWaker};
pub use step::{CompleteStep, StepError};
pub(crate) use store::StepStore;
pub(crate) use writer::StepWriter;

/// One attempt's steps and waits. A handler that has none allocates nothing.
#[derive(Default)]
pub(crate) struct Workflow {
    run: OnceLock<Box<Run>>,
    /// Of the attempt's task, since a step may run in another.
    driver: AtomicWaker,
    is_barred: AtomicBool,
}

#[derive(Default)]
struct Run {
    /// Held by the call that reads the job's earlier steps.
    loading: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_loaded: bool,
    /// What earlier attempts stored, and the waits that this one has begun.
    stored: HashMap<String, Arc<StoredStep>>,
    used_names: HashSet<String>,
    /// What counts against the job's limits.
    steps: u64,
    children: u64,
    bytes: u64,
    has_stored: bool,
    /// The calls that are under way, apart from those in `waits`.
    busy: usize,
    /// The calls that can only wait.
    waits: BTreeSet<String>,
    /// Rises whenever a call begins, waits or ends.
    changes: u64,
    /// The limit that the job has passed.
    fatal: Option<String>,
    /// How the errors of failed children begin.
    child_errors: Vec<String>,
}

impl Workflow {
    /// Runs the handler until it returns, or until all that it does is wait. It is then dropped, and so cannot take that for an error.
    pub(crate) async fn drive<Handler: Future<Output = Outcome>>(&self, start: impl FnOnce() -> Handler) -> Outcome {
        let mut handler = pin!(start());
        let mut idle_at = None;
        poll_fn(|cx| {
            let polled = handler.poll_unpin(cx);
            if polled.is_pending() {
                self.driver.register(cx.waker());
            }
            let Some(mut state) = self.run.get().map(|run| run.state()) else { return polled };
            if let Some(fatal) = state.fatal.take() {
                return Poll::Ready(Outcome::give_up(fatal));
            }
            if polled.is_pending() && state.is_idle() {
                // A combinator may yield before it has polled all of its futures, so one more poll must change nothing.
                if idle_at.replace(state.changes) == Some(state.changes) {
                    return Poll::Ready(engine::suspension(&state.waits));
                }
                cx.waker().wake_by_ref();
            }
            polled.map(|outcome| state.give_up_on_children(outcome))
        })
        .await
    }

    /// Whether this attempt has stored a step or begun a wait.
    pub(crate) fn has_stored(&self) -> bool {
        self.run.get().is_some_and(|run| run.state().has_stored)
    }

    /// For a job in a batch, which can have no steps or waits.
    pub(crate) fn bar(&self) {
        self.is_barred.store(true, Ordering::Relaxed);
    }

    /// Begins another run of the same handler.
    #[cfg(feature = "testing")]
    pub(crate) fn reset(&self) {
        *self.state() = State::default();
    }

    fn run(&self) -> &Run {
        self.run.get_or_init(Box::default)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.run().state()
    }

    /// Makes a change that the driver may have to act on.
    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state();
        change(&mut state);
        state.changes += 1;
        if state.is_idle() || state.fatal.is_some() {
            drop(state);
            self.driver.wake();
        }
    }
}

impl Run {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn is_idle(&self) -> bool {
        self.busy == 0 && !self.waits.is_empty()
    }

    /// A retry would be told the same of its children. The text is all that every sort of error keeps of its cause.
    fn give_up_on_children(&self, outcome: Outcome) -> Outcome {
        let is_passed_on = |error: &&str| self.child_errors.iter().any(|beginning| error.contains(beginning.as_str()));
        match outcome.error().filter(is_passed_on) {
            Some(error) if outcome.kind() == OutcomeKind::Failed && outcome.delay().is_none() => {
                Outcome::give_up(error)
            }
            _ => outcome,
        }
    }
}
