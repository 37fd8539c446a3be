//! What a workload is, and what it is given to run.

use anyhow::Result;

use crate::{contestant::Contestant, figure::Figure, rig::Rig};

pub(crate) type Run = fn(&Turn) -> Result<Vec<Figure>>;

pub(crate) struct Workload {
    pub(crate) name: &'static str,
    pub(crate) family: &'static str,
    pub(crate) about: &'static str,
    pub(crate) run: Run,
    /// The workload to which Evenkeel's rate is given as a ratio.
    pub(crate) baseline: Option<&'static str>,
    /// How many jobs pg-boss fetches at a time: what is fastest here.
    pub(crate) pg_boss_batch: usize,
    pub(crate) needs_limit_above_one: bool,
    /// It needs pg_stat_statements.
    pub(crate) counts_statements: bool,
    /// It has one turn, in which it may take its own rounds.
    pub(crate) runs_once: bool,
}

pub(crate) const fn own(family: &'static str, name: &'static str, about: &'static str, run: Run) -> Workload {
    Workload {
        name,
        family,
        about,
        run,
        baseline: None,
        pg_boss_batch: 128,
        needs_limit_above_one: false,
        counts_statements: false,
        runs_once: false,
    }
}

impl Workload {
    pub(crate) fn answers_to(&self, name: &str) -> bool {
        name == self.name || name == self.family
    }

    pub(crate) fn has_peers(&self) -> bool {
        self.family == "main"
    }

    /// Why the contestant has no way to run it, if so.
    pub(crate) fn rules_out(&self, contestant: Contestant) -> Option<&'static str> {
        (contestant == Contestant::GraphileWorker && self.needs_limit_above_one).then_some("its only limit is 1")
    }

    pub(crate) const fn against(self, baseline: &'static str) -> Self {
        Self { baseline: Some(baseline), ..self }
    }

    pub(crate) const fn batch(self, pg_boss_batch: usize) -> Self {
        Self { pg_boss_batch, ..self }
    }

    pub(crate) const fn counting(self) -> Self {
        Self { counts_statements: true, ..self }
    }

    pub(crate) const fn once(self) -> Self {
        Self { runs_once: true, ..self }
    }
}

/// One contestant's go at one workload.
pub(crate) struct Turn<'a> {
    pub(crate) rig: &'a Rig,
    pub(crate) workload: &'static Workload,
    pub(crate) contestant: Contestant,
}

impl Turn<'_> {
    pub(crate) fn count(&self, full: usize) -> usize {
        self.rig.options.count(full)
    }
}
