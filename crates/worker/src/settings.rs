//! A worker's settings, with their defaults and limits.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use evenkeel_core::{Error, engine};

use crate::{GroupMetrics, error::invalid};

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub(crate) name: String,
    pub(crate) slots: usize,
    pub(crate) headroom: Option<usize>,
    pub(crate) lease: Duration,
    pub(crate) poll_interval: Duration,
    pub(crate) shutdown_deadline: Duration,
    pub(crate) listen: bool,
    pub(crate) exit_when_cut_off: bool,
    pub(crate) lock_directory: Option<PathBuf>,
    pub(crate) metrics_addr: Option<SocketAddr>,
    pub(crate) group_metrics: Vec<GroupMetrics>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            name: format!("{:.100}-{}", whoami::hostname().as_deref().unwrap_or("worker"), std::process::id()),
            slots: 16,
            headroom: None,
            lease: Duration::from_secs(30),
            poll_interval: Duration::from_secs(1),
            shutdown_deadline: Duration::from_secs(20),
            listen: true,
            exit_when_cut_off: false,
            lock_directory: None,
            metrics_addr: None,
            group_metrics: Vec::new(),
        }
    }
}

impl Settings {
    pub(crate) fn headroom(&self) -> usize {
        self.headroom.unwrap_or(if self.slots < 8 { 0 } else { self.slots.div_ceil(16) })
    }

    /// Short enough that the jobs of a call which gets no answer are handed back within a lease.
    pub(crate) fn call_timeout(&self) -> Duration {
        self.lease / 2
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        const HOUR: Duration = Duration::from_secs(60 * 60);
        engine::validate_worker_name(&self.name)?;
        require("the number of slots", self.slots, 1..=1_000_000)?;
        require("the headroom", self.headroom(), 0..=self.slots)?;
        require("the lease", self.lease, Duration::from_secs(1)..=HOUR)?;
        require("the poll interval", self.poll_interval, Duration::from_millis(10)..=HOUR)
    }
}

fn require<T: PartialOrd + std::fmt::Debug>(
    what: &str,
    value: T,
    range: std::ops::RangeInclusive<T>,
) -> Result<(), Error> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(invalid(format!("{what} is {value:?}, and must be from {:?} to {:?}", range.start(), range.end())))
}
