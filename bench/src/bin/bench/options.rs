//! The command line.

use std::{
    path::PathBuf,
    time::{Duration, SystemTime},
};

use clap::{Args, Parser};
use humantime::parse_duration;

use crate::contestant::Contestant;

/// Runs Evenkeel and its peers through workloads, in turns, on a private PostgreSQL.
#[derive(Debug, Parser)]
#[command(name = "scripts/bench", bin_name = "scripts/bench")]
pub(crate) struct Options {
    /// Workloads, or the families main, size, controls, fair, resources, spread, wide, workflow, many-workers,
    /// installations and footprint [default: all]
    pub(crate) workloads: Vec<String>,
    /// Figures are medians of this many rounds
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    pub(crate) rounds: u32,
    /// Who runs the main workloads
    #[arg(long, value_delimiter = ',', default_values_t = Contestant::ALL)]
    pub(crate) contestants: Vec<Contestant>,
    /// Multiplies numbers of jobs and durations: 0.01 checks that a workload runs
    #[arg(long, default_value_t = 1.0, value_parser = parse_scale)]
    pub(crate) scale: f64,
    /// The directory for tables and charts
    #[arg(long, default_value_os_t = default_out())]
    pub(crate) out: PathBuf,
    /// Describes the workloads in place of running them
    #[arg(long)]
    pub(crate) list: bool,
    /// Tells scripts/bench what it must install.
    #[arg(long, hide = true)]
    pub(crate) print_contestants: bool,
    #[command(flatten, next_help_heading = "The workload `steady`")]
    pub(crate) steady: Steady,
}

#[derive(Debug, Args)]
pub(crate) struct Steady {
    /// How long to run flat out, to find the rate
    #[arg(long, default_value = "20s", value_parser = parse_duration)]
    pub(crate) calibrate_for: Duration,
    /// How long to run at half of that rate
    #[arg(long, default_value = "15m", value_parser = parse_duration)]
    pub(crate) steady_for: Duration,
    /// How long to hold a snapshot after that
    #[arg(long, default_value = "5m", value_parser = parse_duration)]
    pub(crate) snapshot_for: Duration,
    /// How long to wait, at most, for the waiting time to come back
    #[arg(long, default_value = "3m", value_parser = parse_duration)]
    pub(crate) recover_within: Duration,
    /// How long succeeded jobs are kept
    #[arg(long, default_value = "1m", value_parser = parse_duration)]
    pub(crate) retention: Duration,
    /// The time between samples. Six make a row of the table
    #[arg(long, default_value = "10s", value_parser = parse_duration)]
    pub(crate) sample_every: Duration,
}

impl Options {
    /// A number of jobs or groups, at this run's scale.
    pub(crate) fn count(&self, full: usize) -> usize {
        ((full as f64 * self.scale).round() as usize).max(2)
    }

    /// A duration, at this run's scale.
    pub(crate) fn span(&self, full: Duration) -> Duration {
        full.mul_f64(self.scale).max(Duration::from_secs(1))
    }
}

fn parse_scale(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&scale| scale > 0.0 && scale <= 100.0).ok_or("give a number above 0 and up to 100")
}

fn default_out() -> PathBuf {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    PathBuf::from("target/bench").join(now.replace(':', ""))
}
