//! A test's steps, in memory. No wait takes any time.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;
use evenkeel_core::{
    Error, NewJob, StepKind,
    engine::{NewStep, StoredStep},
};

use super::context::Memory;
use crate::{
    attempt::{AnyTransaction, Attempt},
    error::invalid,
    workflow::StepStore,
};

#[derive(Debug, Default)]
pub(super) struct Steps(Mutex<HashMap<String, StoredStep>>);

impl Steps {
    /// The first of a name stays.
    pub(super) fn store(&self, name: String, kind: StepKind, value: Option<String>) {
        let bytes = value.as_ref().map_or(0, String::len) as u64;
        self.lock().entry(name.clone()).or_insert(StoredStep { name, kind, is_over: true, children: 0, bytes, value });
    }

    pub(super) fn value(&self, name: &str) -> Option<String> {
        self.lock().get(name)?.value.clone()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, StoredStep>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl StepStore for Memory {
    async fn read_steps(&self, _: &Attempt, name: Option<&str>) -> Result<Option<Vec<StoredStep>>, Error> {
        let steps = self.steps.lock();
        Ok(Some(
            name.map_or_else(
                || steps.values().cloned().collect(),
                |name| steps.get(name).into_iter().cloned().collect(),
            ),
        ))
    }

    async fn write_step(&self, _: &Attempt, step: NewStep, _: bool) -> Result<bool, Error> {
        if let Some(name) = step.name {
            self.steps.store(name, step.kind, step.value);
        }
        Ok(true)
    }

    async fn complete_step(&self, _: &NewStep, _: AnyTransaction<'_>) -> Result<(), Error> {
        Ok(())
    }

    async fn add_children(&self, _: &Attempt, name: &str, jobs: &[NewJob]) -> Result<bool, Error> {
        if !jobs.is_empty() {
            return Err(invalid(format!(
                "a test context runs no children: give their results to its builder with `.children({name:?}, ..)`, or use `drain`"
            )));
        }
        self.steps.store(name.to_owned(), StepKind::Children, None);
        Ok(true)
    }
}
