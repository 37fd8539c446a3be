use std::time::Duration;

use super::{options::Options, validate};
use crate::Error;

/// How long a job holds its unique key, and what a duplicate does to it.
///
/// While a job holds a key, another of the same kind and group with that key is a duplicate: it is not added, and its
/// caller gets the holder's id. The holder's rule says how long that lasts.
///
/// ```no_run
/// # use std::time::Duration;
/// # use evenkeel_core::{Client, Error, Job, Unique};
/// # async fn example(client: Client, digest: impl Job) -> Result<(), Error> {
/// let hourly = Unique::for_period(Duration::from_secs(3600));
/// client.enqueue(&digest).unique_key("user-7").unique(hourly).await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Hash)]
#[must_use]
pub struct Unique(Rule);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Hash)]
enum Rule {
    #[default]
    UntilStarted,
    UntilFinished,
    Period(Duration),
    Debounce {
        wait: Duration,
        max_wait: Duration,
    },
}

impl Unique {
    /// Holds the key while the job waits for its first attempt, so that every enqueue is followed by a start. This is
    /// the default.
    pub const fn until_started() -> Self {
        Self(Rule::UntilStarted)
    }

    /// Holds the key until the job has succeeded, died or been cancelled: also while it runs, and between attempts.
    pub const fn until_finished() -> Self {
        Self(Rule::UntilFinished)
    }

    /// Holds the key for this long from the enqueue, whatever becomes of the job.
    pub const fn for_period(period: Duration) -> Self {
        Self(Rule::Period(period))
    }

    /// Starts the job once no duplicate has come for `wait`, with the payload of the last one. Duplicates put it off
    /// until `max_wait` after its own enqueue at most. It holds the key until it starts.
    pub const fn debounce(wait: Duration, max_wait: Duration) -> Self {
        Self(Rule::Debounce { wait, max_wait })
    }

    pub(crate) const fn outlasts_start(self) -> bool {
        matches!(self.0, Rule::UntilFinished | Rule::Period(_))
    }

    pub(crate) fn write_to(self, options: &mut Options) -> Result<(), Error> {
        match self.0 {
            Rule::UntilStarted => {}
            Rule::UntilFinished => options.unique_until = Some("finished".to_owned()),
            Rule::Period(period) => options.unique_for_ms = Some(validate::milliseconds("a unique period", period)?),
            Rule::Debounce { wait, max_wait } if max_wait < wait => {
                let message = format!("max_wait is {max_wait:?}, and must be at least the debounce of {wait:?}");
                return Err(Error::invalid(message));
            }
            Rule::Debounce { wait, max_wait } => {
                options.debounce_ms = Some(validate::milliseconds("a debounce", wait)?);
                options.max_wait_ms = Some(validate::milliseconds("max_wait", max_wait)?);
            }
        }
        Ok(())
    }
}
