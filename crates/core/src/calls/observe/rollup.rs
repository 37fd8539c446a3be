use std::time::{Duration, SystemTime};

use serde::Deserialize;

use crate::{Error, Figure, QueueHandle};

const MOST_STEPS: u32 = 1000;
const KEPT: Duration = Duration::from_secs(7 * 24 * 60 * 60);

impl QueueHandle {
    /// What workers did in each of the latest `steps` spans of time, oldest first. The last span is still under way.
    ///
    /// A step is a whole number of minutes. There may be 1,000, which together cover at most 7 days.
    ///
    /// ```no_run
    /// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
    /// let hour = client.queue("exports").rollups(std::time::Duration::from_secs(60), 60).await?;
    /// println!("{} attempts failed", hour.iter().map(|minute| minute.failed()).sum::<u64>());
    /// # Ok(()) }
    /// ```
    pub async fn rollups(&self, step: Duration, steps: u32) -> Result<Vec<Rollup>, Error> {
        if step.is_zero() || !step.as_nanos().is_multiple_of(Duration::from_secs(60).as_nanos()) {
            return Err(Error::invalid(format!("a step of rollups is a whole number of minutes, not {step:?}")));
        }
        if !(1..=MOST_STEPS).contains(&steps) || step.saturating_mul(steps) > KEPT {
            return Err(Error::invalid(format!(
                "rollups come in 1 to {MOST_STEPS} steps that cover at most 7 days, not in {steps} of {step:?}"
            )));
        }
        let (step, steps) = (step.as_secs().to_string(), steps.to_string());
        self.observe(include_str!("../../../sql/queries/rollups.sql"), &[step.as_str(), steps.as_str()]).await
    }
}

/// What workers did in one queue in one span of time.
///
/// These figures are for charts. Workers report them every 10 s and when they stop, so a crash loses some.
/// Jobs that are fetched through the pull API are not counted.
#[derive(Debug, Clone, Deserialize)]
pub struct Rollup {
    starts_at: u64,
    succeeded: u64,
    failed: u64,
    arrived: u64,
    backlog: u64,
    is_exact: bool,
    mean_wait_seconds: f64,
    longest_wait_seconds: f64,
}

impl Rollup {
    /// When the span begins.
    pub fn starts_at(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(self.starts_at)
    }

    /// The attempts that succeeded.
    pub fn succeeded(&self) -> u64 {
        self.succeeded
    }

    /// The attempts that failed, whether or not their jobs had more.
    pub fn failed(&self) -> u64 {
        self.failed
    }

    /// The jobs that became ready, counting each retry. Of those that are still ready, 10,000 are read.
    pub fn arrived(&self) -> Figure {
        Figure { value: self.arrived, is_exact: self.is_exact }
    }

    /// The jobs that were ready at the span's end, and have started since or are still ready. Of the latter, 10,000 are read.
    pub fn backlog(&self) -> Figure {
        Figure { value: self.backlog, is_exact: self.is_exact }
    }

    /// The mean time from being due to being claimed, of the attempts that started. It is zero if none did.
    pub fn mean_wait(&self) -> Duration {
        Duration::try_from_secs_f64(self.mean_wait_seconds).unwrap_or_default()
    }

    /// The longest such time, or the wait of a job that was still ready at the span's end, if that is longer.
    pub fn longest_wait(&self) -> Duration {
        Duration::try_from_secs_f64(self.longest_wait_seconds).unwrap_or_default()
    }
}
