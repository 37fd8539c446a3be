//! The sums of the journal. Nothing here asks the database, so Evenkeel is not its own witness.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    ops::Range,
    time::{Duration, Instant},
};

use crate::{
    journal::Entry,
    story::{DECLARED_LIMIT, FLOODER, LINGERER, SCARCITY, SMALL_TENANTS},
};

pub(crate) struct Ledger {
    /// The flooder, the lingerer, then the small tenants.
    pub(crate) tenants: Vec<Tenant>,
    /// By process id.
    pub(crate) workers: BTreeMap<u32, Process>,
    /// What is left to count of the time in which slots are scarce, once that has begun.
    scarcity: Option<Range<Instant>>,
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
    /// How long its handlers ran, in sum, while slots were scarce.
    pub(crate) slot_time: Duration,
}

pub(crate) struct Process {
    pub(crate) metrics: SocketAddr,
    /// The tenant of each running handler, by its place in the ledger.
    pub(crate) running: Vec<usize>,
}

impl Default for Ledger {
    fn default() -> Self {
        let tenants = [FLOODER, LINGERER].into_iter().chain(SMALL_TENANTS).map(Tenant::new).collect();
        Self { tenants, workers: [].into(), scarcity: None }
    }
}

impl Ledger {
    pub(crate) fn enter(&mut self, entry: Entry, now: Instant) {
        self.count_slot_time(now);
        match entry {
            Entry::Joined { pid, metrics } => {
                self.workers.insert(pid, Process { metrics, running: Vec::new() });
            }
            Entry::Enqueued { tenant, jobs } => {
                self.find(&tenant).1.enqueued += jobs;
                if tenant == LINGERER {
                    self.scarcity = Some(now..now + SCARCITY);
                }
            }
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

    fn count_slot_time(&mut self, now: Instant) {
        let Some(uncounted) = &mut self.scarcity else { return };
        let elapsed = now.min(uncounted.end) - uncounted.start;
        uncounted.start += elapsed;
        for tenant in &mut self.tenants {
            tenant.slot_time += elapsed * tenant.running as u32;
        }
    }

    /// A tenant's part of all slot time while slots were scarce, from 0 to 1.
    pub(crate) fn share_of_time(&self, tenant: &Tenant) -> f64 {
        let all: Duration = self.tenants.iter().map(|tenant| tenant.slot_time).sum();
        if all.is_zero() { 0.0 } else { tenant.slot_time.div_duration_f64(all) }
    }

    pub(crate) fn flooder(&self) -> &Tenant {
        &self.tenants[0]
    }

    pub(crate) fn lingerer(&self) -> &Tenant {
        &self.tenants[1]
    }

    pub(crate) fn small_tenants(&self) -> &[Tenant] {
        &self.tenants[2..]
    }

    fn find(&mut self, name: &str) -> (usize, &mut Tenant) {
        let found = self.tenants.iter_mut().enumerate().find(|(_, tenant)| tenant.name == name);
        found.expect("only the story's tenants have jobs")
    }
}

impl Tenant {
    fn new(name: &'static str) -> Self {
        Self {
            name,
            limit: DECLARED_LIMIT,
            running: 0,
            enqueued: 0,
            done: 0,
            peaks: [].into(),
            waits: Vec::new(),
            slot_time: Duration::ZERO,
        }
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
