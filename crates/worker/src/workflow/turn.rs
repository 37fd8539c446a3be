//! What every step and wait does: take its name, find what is stored under it, and keep within the job's limits.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use evenkeel_core::{
    Error, ErrorKind, StepKind,
    engine::{self, MOST_STORED_BYTES, NewStep, StoredStep},
};

use super::{State, step::enclosing_step};
use crate::{attempt::Attempt, error::invalid};

const MOST_STEPS: u64 = 10_000;
pub(super) const MOST_CHILDREN: u64 = 100_000;

/// One call of a step or a wait, from its first poll until it returns or is dropped.
pub(super) struct Turn<'a> {
    attempt: &'a Attempt,
    pub(super) name: String,
    kind: StepKind,
    is_waiting: bool,
    /// Otherwise the handler may try the name again.
    keeps_name: bool,
}

impl<'a> Turn<'a> {
    pub(super) fn begin(attempt: &'a Attempt, kind: StepKind, name: String) -> Result<Self, Error> {
        engine::validate_step_name(kind, &name)?;
        if attempt.workflow.is_barred.load(Ordering::Relaxed) {
            return Err(invalid(format!(
                "cannot begin {name:?}: the handler of {:?} takes batches, which have no steps or waits. \
                 Use them in a job of another kind, and make these jobs its children",
                attempt.kind.name()
            )));
        }
        if kind != StepKind::Step {
            require_free_to_wait(attempt, &name)?;
        }
        let mut state = attempt.workflow.state();
        if !state.used_names.insert(name.clone()) {
            return Err(invalid(format!(
                "the name {name:?} is used twice in one run, and each step or wait needs its own: \
                 in a loop, number it, as with `format!(\"{name}-{{index}}\")`"
            )));
        }
        state.busy += 1;
        state.changes += 1;
        Ok(Self { attempt, name, kind, is_waiting: false, keeps_name: false })
    }

    /// What is stored under the name. `None` means that the job has room for a new step.
    pub(super) async fn find(&self) -> Result<Option<Arc<StoredStep>>, Error> {
        if !self.attempt.workflow.state().is_loaded {
            // Boxed, so that the future of every step stays small.
            Box::pin(self.load()).await?;
        }
        let stored = self.attempt.workflow.state().stored.get(&self.name).cloned();
        match stored {
            Some(stored) if stored.kind != self.kind => Err(invalid(format!(
                "the name {:?} is stored by `ctx.{}`, and is now given to `ctx.{}`: give the new call another name",
                self.name,
                stored.kind.as_str(),
                self.kind.as_str()
            ))),
            None if self.attempt.workflow.state().steps >= MOST_STEPS => Err(self.too_many_steps()),
            stored => Ok(stored),
        }
    }

    async fn load(&self) -> Result<(), Error> {
        let Attempt { job, store, workflow, .. } = self.attempt;
        let _loading = workflow.run().loading.lock().await;
        if workflow.state().is_loaded {
            return Ok(());
        }
        // Most jobs have nothing stored, and many can ask that in one call.
        let was_suspended = job.options.as_ref().is_some_and(|options| options.waits.is_some());
        let probe = NewStep { name: None, ..self.new_step(None, Duration::ZERO) };
        if was_suspended || store.write_step(self.attempt, probe, false).await? {
            let steps = store.read_steps(self.attempt, None).await?.ok_or_else(|| self.too_many_bytes())?;
            let mut state = workflow.state();
            for step in steps {
                state.count(1, step.children, step.bytes);
                state.stored.insert(step.name.clone(), Arc::new(step));
            }
        }
        workflow.state().is_loaded = true;
        Ok(())
    }

    /// Reads a wait that was over as soon as it had begun.
    pub(super) async fn read_back(&self) -> Result<Option<Arc<StoredStep>>, Error> {
        let steps = self.attempt.store.read_steps(self.attempt, Some(&self.name)).await?;
        let step = steps.ok_or_else(|| self.too_many_bytes())?.pop();
        self.reserve(0, 0, step.as_ref().map_or(0, |step| step.bytes))?;
        Ok(step.map(|step| self.remember(step)))
    }

    pub(super) fn new_step(&self, value: Option<String>, time: Duration) -> NewStep {
        let job = &self.attempt.job;
        NewStep { id: job.id, claim: job.claim, name: Some(self.name.clone()), kind: self.kind, value, time }
    }

    /// Counts what is about to be stored, unless the job would pass a limit with it.
    pub(super) fn reserve(&self, steps: u64, children: u64, bytes: u64) -> Result<(), Error> {
        let (steps, children, bytes) = self.attempt.workflow.state().count(steps, children, bytes);
        if steps > MOST_STEPS {
            Err(self.too_many_steps())
        } else if children > MOST_CHILDREN {
            let name = &self.name;
            Err(self.fatal(format!(
                "with step {name:?} the job has more children than the limit of {MOST_CHILDREN}: give its children children of their own"
            )))
        } else if bytes > MOST_STORED_BYTES {
            Err(self.too_many_bytes())
        } else {
            Ok(())
        }
    }

    pub(super) fn note_stored(&self) {
        self.attempt.workflow.state().has_stored = true;
    }

    /// Notes a wait that has begun, for a handler that drops this call and makes it again.
    pub(super) fn note_begun(&self) {
        self.note_stored();
        let (name, kind) = (self.name.clone(), self.kind);
        self.remember(StoredStep { name, kind, is_over: false, children: 0, bytes: 0, value: None });
    }

    fn remember(&self, step: StoredStep) -> Arc<StoredStep> {
        let step = Arc::new(step);
        self.attempt.workflow.state().stored.insert(step.name.clone(), Arc::clone(&step));
        step
    }

    pub(super) fn keep_name(&mut self) {
        self.keeps_name = true;
    }

    /// Gives a wait that is over. For any other the job is suspended, and this is dropped. Only work that outlives its handler gets the error.
    pub(super) async fn wait(&mut self, wait: Option<Arc<StoredStep>>) -> Result<Arc<StoredStep>, Error> {
        if let Some(over) = wait.filter(|wait| wait.is_over) {
            self.keep_name();
            return Ok(over);
        }
        self.is_waiting = true;
        self.attempt.workflow.change(|state| {
            state.busy -= 1;
            state.waits.insert(self.name.clone());
        });
        let reason = self.attempt.call.stopped().await;
        self.attempt.call.watch();
        Err(Error::new(ErrorKind::StaleClaim, format!("cannot wait for {:?}: {reason}", self.name)))
    }

    /// No retry could do better, so the job is dead whatever its handler makes of the error.
    pub(super) fn fatal(&self, message: String) -> Error {
        self.attempt.workflow.change(|state| state.fatal = Some(message.clone()));
        invalid(message)
    }

    fn too_many_steps(&self) -> Error {
        let name = &self.name;
        self.fatal(format!(
            "with step {name:?} the job has more steps and waits than the limit of {MOST_STEPS}: go on in a new job"
        ))
    }

    fn too_many_bytes(&self) -> Error {
        self.fatal(format!(
            "the values of the job's steps, signals and children are larger than the limit of {} MiB: \
             store large data elsewhere and pass its key",
            MOST_STORED_BYTES / 1024 / 1024
        ))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.attempt.workflow.change(|state| {
            if self.is_waiting {
                state.waits.remove(&self.name);
            } else {
                state.busy -= 1;
            }
            if !self.keeps_name {
                state.used_names.remove(&self.name);
            }
        });
    }
}

impl State {
    /// Returns the totals.
    fn count(&mut self, steps: u64, children: u64, bytes: u64) -> (u64, u64, u64) {
        self.steps += steps;
        self.children += children;
        self.bytes += bytes;
        (self.steps, self.children, self.bytes)
    }
}

fn require_free_to_wait(attempt: &Attempt, name: &str) -> Result<(), Error> {
    if attempt.kind.is_at_most_once() {
        return Err(invalid(format!(
            "cannot wait for {name:?}: the kind {:?} runs at most once, and a job that waits runs again. \
             Wait in a job of another kind, and make this one its child",
            attempt.kind.name()
        )));
    }
    match enclosing_step() {
        Some(step) => Err(invalid(format!(
            "cannot wait for {name:?} inside the step {:?}, which would have to end first: move the wait out of the step",
            step.name
        ))),
        None => Ok(()),
    }
}
