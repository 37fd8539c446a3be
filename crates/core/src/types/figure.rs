use std::{fmt, time::Duration};

use serde::Deserialize;

/// A count or a wait that took bounded work to find, and so may be only a lower bound.
///
/// A count is displayed as `42`, or as `10000+` if it is not exact.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client) -> Result<(), BoxError> {
/// let demand = client.queue("exports").demand().await?;
/// println!("{} {} jobs could start", if demand.is_exact() { "exactly" } else { "at least" }, demand.get());
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Figure<T = u64> {
    pub(crate) value: T,
    pub(crate) is_exact: bool,
}

impl<T> Figure<T> {
    /// The value. If it is not exact, the truth is at least this.
    pub fn get(self) -> T {
        self.value
    }

    /// Whether all was read that could add to the value.
    pub fn is_exact(self) -> bool {
        self.is_exact
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{}", self.value, if self.is_exact { "" } else { "+" }))
    }
}

/// The columns of a row that are not exact.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct LowerBounds(Vec<String>);

impl LowerBounds {
    pub(crate) fn figure<T>(&self, column: &str, value: T) -> Figure<T> {
        Figure { value, is_exact: !self.0.iter().any(|name| name == column) }
    }

    pub(crate) fn oldest_wait(&self, seconds: f64) -> Figure<Duration> {
        self.figure("oldest_wait_seconds", Duration::try_from_secs_f64(seconds).unwrap_or_default())
    }
}
