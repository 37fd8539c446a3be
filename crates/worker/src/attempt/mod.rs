//! One attempt at a job: what its handler sees, and what the worker does before and after the handler's call.

mod batch;
mod completion;
mod ending;
mod failure_log;
mod record;
mod runner;
mod store;

use std::sync::Arc;

pub(crate) use completion::Inquiries;
pub(crate) use ending::panic_message;
use evenkeel_core::{Kind, engine::Claimed};
pub(crate) use failure_log::FailureLog;
pub(crate) use record::Undecided;
pub(crate) use runner::{Reports, Runner};
pub(crate) use store::{AnyTransaction, Store};

use crate::{
    call::Call,
    handler::{Decoded, SharedValues},
    workflow::Workflow,
};

/// All that is behind a [`Context`](crate::Context).
pub(crate) struct Attempt {
    pub(crate) kind: Kind,
    pub(crate) job: Claimed,
    pub(crate) decoded: Decoded,
    pub(crate) call: Arc<Call>,
    pub(crate) shared: Arc<SharedValues>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) workflow: Workflow,
}

impl Attempt {
    /// Failures count since the last step that was stored.
    pub(crate) fn number(&self) -> u32 {
        if self.workflow.has_stored() { 1 } else { self.job.attempt }
    }

    /// The number of the attempt after which the job is dead.
    pub(crate) fn max_attempts(&self) -> u32 {
        if self.kind.is_at_most_once() { self.number() } else { self.job.max_attempts }
    }
}
