//! The sums of the journal. Nothing here asks the database, so Evenkeel is not its own witness.

use std::{collections::BTreeMap, net::SocketAddr, time::Duration};

use crate::{
    journal::Entry,
    story::{DECLARED_LIMIT, FLOODER, SMALL_TENANTS},
};

pub(crate) struct Ledger {
    /// The flooder, then the small tenants.
    pub(crate) tenants: Vec<Tenant>,
    /// By process id.
    pub(crate) workers: BTreeMap<u32, Process>,
}

pub(crate) struct Tenant {
    pub(crate) name: &'static str,
    pub(crate) limit: usize,
    pub(crate) running: usize,
    pub(crate) enqueued: usize,
    pub(crate) done: usize,
    /// For each limit that it has had, the most handlers that ran at once under it.
    pub(crate) peaks: BTreeMap<usize, usize>,
    /// From enqueue to start, sorted.
    pub(crate) waits: Vec<Duration>,
}

pub(crate) struct Process {
    pub(crate) metrics: SocketAddr,
    /// The tenant of each running handler, by its place in the ledger.
    pub(crate) running: Vec<usize>,
}

impl Default for Ledger {
    fn default() -> Self {
        Self { tenants: [FLOODER].into_iter().chain(SMALL_TENANTS).map(Tenant::new).collect(), workers: [].into() }
    }
}

impl Ledger {
    pub(crate) fn enter(&mut self, entry: Entry) {
        match entry {
            Entry::Joined { pid, metrics } => {
                self.workers.insert(pid, Process { metrics, running: Vec::new() });
            }
            Entry::Enqueued { tenant, jobs } => self.find(&tenant).1.enqueued += jobs,
            Entry::Raised { tenant, limit } => self.find(&tenant).1.limit = limit,
            Entry::Started { tenant, pid, waited } => {
                let (place, tenant) = self.find(&tenant);
                tenant.start(waited);
                self.workers.entry(pid).and_modify(|worker| worker.running.push(place));
            }
            Entry::Finished { tenant, pid } => {
                let (place, tenant) = self.find(&tenant);
                tenant.running -= 1;
                tenant.done += 1;
                self.workers.entry(pid).and_modify(|worker| worker.finish(place));
            }
        }
    }

    pub(crate) fn flooder(&self) -> &Tenant {
        &self.tenants[0]
    }

    pub(crate) fn small_tenants(&self) -> &[Tenant] {
        &self.tenants[1..]
    }

    fn find(&mut self, name: &str) -> (usize, &mut Tenant) {
        let found = self.tenants.iter_mut().enumerate().find(|(_, tenant)| tenant.name == name);
        found.expect("only the story's tenants have jobs")
    }
}

impl Tenant {
    fn new(name: &'static str) -> Self {
        Self { name, limit: DECLARED_LIMIT, running: 0, enqueued: 0, done: 0, peaks: [].into(), waits: Vec::new() }
    }

    pub(crate) fn backlog(&self) -> usize {
        self.enqueued.saturating_sub(self.waits.len())
    }

    fn start(&mut self, waited: Duration) {
        self.running += 1;
        let peak = self.peaks.entry(self.limit).or_default();
        *peak = self.running.max(*peak);
        self.waits.insert(self.waits.partition_point(|&other| other < waited), waited);
    }
}

impl Process {
    fn finish(&mut self, tenant: usize) {
        if let Some(slot) = self.running.iter().position(|&other| other == tenant) {
            self.running.remove(slot);
        }
    }
}
