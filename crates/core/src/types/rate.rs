use std::{fmt, str::FromStr, time::Duration};

use evenkeel_duration::ParseError;
use serde::{Deserialize, Serialize};

use crate::Error;

const MOST_CLAIMS: u32 = 1_000_000_000;
const LONGEST_PERIOD: Duration = Duration::from_secs(366 * 24 * 60 * 60);
const UNITS: [(&str, u64); 4] = [("s", 1), ("min", 60), ("h", 60 * 60), ("day", 24 * 60 * 60)];

/// How many jobs may be claimed in a period, on all workers together. Retries count too.
///
/// Claims are spread over the period. No window of time holds more than the burst plus its share of the rate. A rate that
/// makes no sense is refused where it is used.
///
/// ```
/// # use evenkeel_core::Rate;
/// let gentle = Rate::per_minute(600); // one each 100 ms
/// let eager = Rate::per_minute(600).with_burst(50); // up to 50 at once after a lull
/// assert_eq!("600/min".parse::<Rate>()?, gentle);
/// assert_eq!(eager.to_string(), "600/min, burst 50");
/// # Ok::<(), evenkeel_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Rate {
    claims: u32,
    period: Duration,
    burst: Option<u32>,
    is_unlimited: bool,
}

/// A rate as the SQL type `_rate` has it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct StoredRate {
    claims: u32,
    period_seconds: f64,
    burst: f64,
}

impl Rate {
    /// No rate. Set on a group or a tier, it also lifts the rate that its queue would give it.
    pub const UNLIMITED: Self = Self { is_unlimited: true, ..Self::per_second(i32::MAX.unsigned_abs()) };

    /// From 1 to a billion claims, in a period from a millisecond to a year.
    pub const fn new(claims: u32, period: Duration) -> Self {
        Self { claims, period, burst: None, is_unlimited: false }
    }

    /// So many claims a second.
    pub const fn per_second(claims: u32) -> Self {
        Self::new(claims, Duration::from_secs(1))
    }

    /// So many claims a minute.
    pub const fn per_minute(claims: u32) -> Self {
        Self::new(claims, Duration::from_secs(60))
    }

    /// So many claims an hour.
    pub const fn per_hour(claims: u32) -> Self {
        Self::new(claims, Duration::from_secs(60 * 60))
    }

    /// Lets this many claims come at once after a lull. The default is a tenth of a second's worth, and at least 1.
    pub const fn with_burst(mut self, burst: u32) -> Self {
        // A rate that is stored and read again cannot tell the default from a burst that equals it.
        self.burst = if self.is_unlimited || burst as f64 == self.default_capacity() { None } else { Some(burst) };
        self
    }

    /// Whether this is [`UNLIMITED`](Self::UNLIMITED), whose claims, period and burst mean nothing.
    pub fn is_unlimited(&self) -> bool {
        self.is_unlimited
    }

    /// The claims in each period, unless it [`is_unlimited`](Self::is_unlimited).
    pub const fn claims(&self) -> u32 {
        self.claims
    }

    /// The period.
    pub const fn period(&self) -> Duration {
        self.period
    }

    /// The most claims that can come at once.
    pub fn burst(&self) -> u32 {
        self.capacity() as u32
    }

    /// The burst, unless it is the default one, which follows from the rate.
    pub const fn given_burst(&self) -> Option<u32> {
        self.burst
    }

    fn capacity(&self) -> f64 {
        self.burst.map_or(self.default_capacity(), f64::from)
    }

    /// A fraction of a claim beyond the burst lets a worker that wakes late catch up.
    const fn default_capacity(&self) -> f64 {
        (self.claims as f64 / self.period.as_secs_f64() / 10.0).clamp(1.0, MOST_CLAIMS as f64)
    }

    pub(crate) fn validate(self) -> Result<StoredRate, Error> {
        let Self { claims, period, burst, is_unlimited } = self;
        let fault = if claims == 0 {
            "a rate of 0 claims would start nothing: pause instead".to_owned()
        } else if claims > MOST_CLAIMS && !is_unlimited {
            format!("the rate has {claims} claims, and the limit is {MOST_CLAIMS}")
        } else if !(Duration::from_millis(1)..=LONGEST_PERIOD).contains(&period) {
            format!("the rate's period is {}, and must be from 1 ms to 366 days", evenkeel_duration::exact(period))
        } else if let Some(burst) = burst.filter(|burst| !(1..=MOST_CLAIMS).contains(burst)) {
            format!("the rate's burst is {burst}, and must be from 1 to {MOST_CLAIMS}")
        } else {
            return Ok(StoredRate { claims, period_seconds: period.as_secs_f64(), burst: self.capacity() });
        };
        Err(Error::invalid(fault))
    }
}

impl From<StoredRate> for Rate {
    fn from(stored: StoredRate) -> Self {
        if stored.claims == Self::UNLIMITED.claims {
            return Self::UNLIMITED;
        }
        let rate = Self::new(stored.claims, Duration::try_from_secs_f64(stored.period_seconds).unwrap_or_default());
        if rate.capacity() == stored.burst { rate } else { rate.with_burst(stored.burst as u32) }
    }
}

/// Writes `20/s`, `5/10s`, `600/min, burst 50` or `unlimited`, which reads as the same rate.
impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_unlimited {
            return f.pad("unlimited");
        }
        let unit = UNITS.iter().find(|(_, seconds)| self.period == Duration::from_secs(*seconds));
        let period = unit.map_or_else(|| evenkeel_duration::exact(self.period), |(unit, _)| (*unit).to_owned());
        let burst = self.burst.map(|burst| format!(", burst {burst}")).unwrap_or_default();
        f.pad(&format!("{}/{period}{burst}", self.claims))
    }
}

/// Reads `20/s`, `100 per minute`, `5/10s`, `600/min, burst 50` or `unlimited`, in any letter case. A period in months
/// or years is refused, and so is `M`, which could mean months.
impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.trim().eq_ignore_ascii_case("unlimited") {
            return Ok(Self::UNLIMITED);
        }
        let advice = "give a whole number of claims and a period, as in `20/s`, `100/min` or `1/2s`, or `unlimited`";
        let malformed = || Error::invalid(format!("{text:?} is not a rate: {advice}"));
        let number = |digits: &str| digits.trim().parse::<u32>().map_err(|_| malformed());

        let (claims, rest) = split_at_word(text, "/").or_else(|| split_at_word(text, "per")).ok_or_else(malformed)?;
        let (period, burst) =
            split_at_word(rest, "burst").map_or((rest, None), |(period, burst)| (period, Some(burst)));
        let period = period.trim().trim_end_matches(',');
        let one = if period.starts_with(char::is_alphabetic) { "1" } else { "" };
        let period = evenkeel_duration::parse(&format!("{one}{period}")).map_err(|fault| match fault {
            ParseError::Malformed => malformed(),
            fault => Error::invalid(format!("the period of the rate {text:?} {fault}")),
        })?;
        let rate = Self::new(number(claims)?, period);
        let rate = burst.map(number).transpose()?.map_or(rate, |burst| rate.with_burst(burst));
        rate.validate().map(|_| rate)
    }
}

/// What stands before and after a word, which may be in any letter case.
fn split_at_word<'a>(text: &'a str, word: &str) -> Option<(&'a str, &'a str)> {
    text.to_ascii_lowercase().find(word).map(|at| (&text[..at], &text[at + word.len()..]))
}
