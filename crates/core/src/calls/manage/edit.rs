//! Changing jobs that wait.

use std::time::{Duration, SystemTime};

use serde_json::{Map, Value};

use super::Action;
use crate::{Change, ChangeMany, Error, Job, JobFilter, JobHandle, JobState, calls::enqueue, types::validate};

impl JobHandle {
    /// Changes a job that is ready, scheduled or suspended. Gives `false`, and changes nothing, for any other job.
    pub fn edit(&self, edit: JobEdit) -> Change<bool> {
        self.change(Action::Edit(edit), |_, changed| changed)
    }
}

impl JobFilter {
    /// [Edits](JobHandle::edit) the matching jobs that wait. A change of queue cannot be combined with another here.
    pub fn edit(&self, edit: JobEdit) -> ChangeMany<'static> {
        // A job that follows its sequence to the new queue might no longer match when its turn comes for the rest.
        let is_mixed = edit.has("queue") && edit.fields.len() > 1;
        let refusal =
            Error::invalid("by a filter, jobs change queue in an edit of its own: make the other changes first");
        self.change(Action::Edit(if is_mixed { edit.with("queue", Err::<Value, _>(refusal)) } else { edit }))
    }
}

/// What to change of a waiting job. It keeps its id, its keys, its uses, its attempts and its place in its sequence.
///
/// ```no_run
/// # use std::time::Duration;
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), Error> {
/// client.job(42).edit(JobEdit::new().priority(10).delay(Duration::ZERO)).await?;
/// client.jobs().queue("exports").group("acme").edit(JobEdit::new().queue("slow")).await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct JobEdit {
    /// The argument of `_edit_jobs`.
    fields: Map<String, Value>,
    fault: Option<Error>,
}

impl JobEdit {
    /// Changes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives it this priority within its group.
    pub fn priority(self, priority: i16) -> Self {
        self.with("priority", Ok(priority))
    }

    /// Starts it no sooner than this, which may be earlier than its present time. A suspended job has no time to change.
    pub fn run_at(mut self, time: SystemTime) -> Self {
        self.fields.remove("delay_seconds");
        self.with("run_at", validate::run_at(time))
    }

    /// Starts it no sooner than this long from now, by the database's clock.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.fields.remove("run_at");
        self.with("delay_seconds", Ok(validate::seconds(delay)))
    }

    /// Gives it this payload, which must be of its kind. Its keys and uses are not worked out again.
    pub fn payload(self, payload: &impl Job) -> Self {
        self.with("payload", enqueue::encode_payload(payload))
    }

    /// The same for a payload that is JSON already.
    pub fn payload_json(self, json: &str) -> Self {
        self.with("payload", enqueue::check_payload(json))
    }

    /// Moves it to this queue, whose workers must serve its kind. Its whole sequence goes along, and cannot while one of
    /// its jobs runs: the edit of one job is then refused, and one by a filter waits for its [patience](ChangeMany::patience).
    pub fn queue(self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.with("queue", validate::name("queue", &name).map(|()| name))
    }

    fn with(mut self, field: &str, value: Result<impl Into<Value>, Error>) -> Self {
        match value {
            Ok(value) => drop(self.fields.insert(field.to_owned(), value.into())),
            Err(fault) => self.fault = self.fault.or(Some(fault)),
        }
        self
    }

    fn has(&self, field: &str) -> bool {
        self.fields.contains_key(field)
    }

    pub(super) fn states(&self) -> &'static [JobState] {
        if self.has("run_at") || self.has("delay_seconds") { JobState::TIMED } else { JobState::WAITING }
    }

    pub(super) fn to_json(&self) -> Result<String, Error> {
        match &self.fault {
            Some(fault) => Err(fault.clone()),
            None if self.fields.is_empty() => {
                Err(Error::invalid("the edit is empty: name a priority, a time, a payload or a queue"))
            }
            None => Ok(Value::from(self.fields.clone()).to_string()),
        }
    }
}
