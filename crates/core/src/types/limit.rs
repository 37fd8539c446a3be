use std::{fmt, str::FromStr};

use crate::Error;

/// How the database stores "unlimited".
const STORED_UNLIMITED: i32 = i32::MAX;
const MOST_HANDLERS: i32 = STORED_UNLIMITED - 1;

/// How many handlers may run at once, or how many jobs may wait: a number, or [`Limit::UNLIMITED`]. A limit of 0 allows none.
///
/// Integers convert to it. One that is negative, or above 2,147,483,646, is refused where it is used.
///
/// ```
/// # use evenkeel_core::Limit;
/// assert_eq!(Limit::from(2).get(), Some(2));
/// assert_eq!("unlimited".parse::<Limit>()?, Limit::UNLIMITED);
/// # Ok::<(), evenkeel_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Limit(i128);

impl Limit {
    /// No limit. Set on a group, it also lifts the limit that the group's queue would give it.
    pub const UNLIMITED: Self = Self(i128::MAX);

    /// The number of handlers, or `None` if there is no limit.
    pub fn get(self) -> Option<u32> {
        (self != Self::UNLIMITED).then(|| self.0.clamp(0, u32::MAX.into()) as u32)
    }

    /// The limit as the database takes it.
    pub(crate) fn validate(self) -> Result<i32, Error> {
        match i32::try_from(self.0) {
            _ if self == Self::UNLIMITED => Ok(STORED_UNLIMITED),
            Ok(handlers @ 0..=MOST_HANDLERS) => Ok(handlers),
            _ if self.0 < 0 => Err(Error::invalid(format!(
                "the limit {self} is negative: use 0 to start no jobs, or `Limit::UNLIMITED`"
            ))),
            _ => Err(Error::invalid(format!(
                "the limit {self} is too large: use at most {MOST_HANDLERS}, or `Limit::UNLIMITED`"
            ))),
        }
    }
}

macro_rules! limit_from {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Limit {
            fn from(handlers: $integer) -> Self {
                Self(handlers as i128)
            }
        }
    )*};
}

limit_from!(u8, u16, u32, u64, usize, i16, i32, i64);

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::UNLIMITED { f.pad("unlimited") } else { self.0.fmt(f) }
    }
}

/// Reads a number, or `unlimited`.
impl FromStr for Limit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.trim().eq_ignore_ascii_case("unlimited") {
            return Ok(Self::UNLIMITED);
        }
        let limit = text.trim().parse::<u64>().ok().map(Self::from).filter(|limit| limit.validate().is_ok());
        limit.ok_or_else(|| {
            Error::invalid(format!(
                "{text:?} is not a limit: give a whole number from 0 to at most {MOST_HANDLERS}, or `unlimited`"
            ))
        })
    }
}
