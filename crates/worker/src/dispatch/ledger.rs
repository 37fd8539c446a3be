//! The claims that a worker holds, each from the reply that brings it until the reply that confirms its report.

use std::{collections::HashMap, sync::Arc};

use evenkeel_core::{JobId, engine::Report};

use crate::attempt::Attempt;

/// A call that is with the application's runtime. It is entered under its leader.
pub(super) struct Spawned {
    pub(super) attempt: Arc<Attempt>,
    pub(super) riders: Vec<JobId>,
    pub(super) queue: usize,
}

#[derive(Default)]
pub(super) struct Ledger(HashMap<(JobId, i64), Option<Spawned>>);

impl Ledger {
    pub(super) fn enter(&mut self, id: JobId, claim: i64, spawned: Option<Spawned>) {
        self.0.insert((id, claim), spawned);
    }

    /// The claim stays until it is closed.
    pub(super) fn take_spawned(&mut self, report: &Report) -> Option<Spawned> {
        self.0.get_mut(&(report.id, report.claim))?.take()
    }

    pub(super) fn close(&mut self, report: &Report) {
        self.0.remove(&(report.id, report.claim));
    }

    pub(super) fn attempt(&self, claim: (JobId, i64)) -> Option<&Arc<Attempt>> {
        Some(&self.0.get(&claim)?.as_ref()?.attempt)
    }

    pub(super) fn spawned(&self) -> impl Iterator<Item = &Spawned> {
        self.0.values().flatten()
    }

    pub(super) fn claims(&self) -> Vec<(JobId, i64)> {
        self.0.keys().copied().collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
