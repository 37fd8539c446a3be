//! What a job needs of resources.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::validate;
use crate::{Error, GroupKey};

const MOST_USES: usize = 16;
const MOST_COST: i64 = 1_000_000_000;
const SHARED_KEY: &str = "*";

/// A job's use of one resource, under a key and at a cost. The job starts only when that key has room for it.
///
/// `#[job(uses(..))]` gives each job of a type its uses, and a producer can add more.
///
/// ```no_run
/// # use evenkeel_core::{Client, Error, Job, Use};
/// # async fn example(client: Client, summarize: impl Job) -> Result<(), Error> {
/// let tokens = Use::new("tokens").with_key("acme-ai").with_cost(900);
/// client.enqueue(&summarize).uses(tokens).uses(Use::new("gpu")).await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[must_use]
pub struct Use {
    resource: String,
    key: String,
    cost: i64,
}

impl Use {
    /// A use at the cost 1, under the key `*`, which all jobs that name no key share.
    pub fn new(resource: impl Into<String>) -> Self {
        Self { resource: resource.into(), key: SHARED_KEY.to_owned(), cost: 1 }
    }

    /// Counts the job under this key of the resource. `None` is the key `*`.
    pub fn with_key(mut self, key: impl GroupKey) -> Self {
        self.key = key.group_key().unwrap_or_else(|| SHARED_KEY.to_owned());
        self
    }

    /// Has the job take this much of its key's limit and rate, up to 1,000,000,000. A cost of 0 counts as 1.
    pub fn with_cost(mut self, cost: impl Cost) -> Self {
        self.cost = match cost.cost() {
            0 => 1,
            cost => cost,
        };
        self
    }

    /// The resource's name.
    pub fn resource(&self) -> &str {
        &self.resource
    }

    /// The key that the job counts under.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// How much of the key's limit and rate the job takes.
    pub fn cost(&self) -> i64 {
        self.cost
    }

    fn resource_and_key(&self) -> (&str, &str) {
        (&self.resource, &self.key)
    }

    fn validate(&self) -> Result<(), Error> {
        validate::name("resource", &self.resource)?;
        validate::key(&format!("{:?} resource", self.resource), &self.key)?;
        validate_cost(&self.resource, self.cost)
    }
}

/// As in `tokens "acme-ai" × 900`. The key `*` and the cost 1 are left out.
impl fmt::Display for Use {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.resource)?;
        if self.key != SHARED_KEY {
            write!(f, " {:?}", self.key)?;
        }
        if self.cost != 1 {
            write!(f, " × {}", self.cost)?;
        }
        Ok(())
    }
}

/// A whole number that says how much of a resource a job takes.
///
/// ```
/// # use evenkeel_core::Cost;
/// struct Megabytes(u32);
///
/// impl Cost for Megabytes {
///     fn cost(&self) -> i64 {
///         self.0.into()
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a cost",
    label = "not a `Cost`",
    note = "use an integer, or a method that returns one, or implement `Cost`"
)]
pub trait Cost {
    /// The number. One that is negative or above 1,000,000,000 is refused where it is used.
    fn cost(&self) -> i64;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Cost for $integer {
            fn cost(&self) -> i64 {
                i64::try_from(*self).unwrap_or(i64::MAX)
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

pub(crate) fn validate_cost(resource: &str, cost: i64) -> Result<(), Error> {
    if (0..=MOST_COST).contains(&cost) {
        return Ok(());
    }
    Err(Error::invalid(format!("the cost of the resource {resource:?} is {cost}, and must be from 0 to {MOST_COST}")))
}

/// Uses as they are stored: in order, and with one for each resource and key. `_stored_uses` does the same in SQL.
pub(crate) fn stored(uses: Vec<Use>) -> Result<Vec<Use>, Error> {
    merge(uses, i64::saturating_add)
}

/// The `stored` uses with all that `needed` asks for, or `None` if they lack nothing.
pub(crate) fn completed(stored: &[Use], needed: Vec<Use>) -> Result<Option<Vec<Use>>, Error> {
    let mut uses = self::stored(needed)?;
    uses.extend_from_slice(stored);
    Ok(Some(merge(uses, i64::max)?).filter(|uses| uses != stored))
}

fn merge(mut uses: Vec<Use>, combine_costs: fn(i64, i64) -> i64) -> Result<Vec<Use>, Error> {
    uses.iter().try_for_each(Use::validate)?;
    uses.sort_by(|a, b| a.resource_and_key().cmp(&b.resource_and_key()));
    uses.dedup_by(|later, earlier| {
        let is_same = later.resource_and_key() == earlier.resource_and_key();
        if is_same {
            earlier.cost = combine_costs(earlier.cost, later.cost);
        }
        is_same
    });
    if uses.len() > MOST_USES {
        return Err(Error::invalid(format!(
            "the job uses {} keys of resources, and the limit is {MOST_USES}",
            uses.len()
        )));
    }
    uses.iter().try_for_each(|merged| validate_cost(&merged.resource, merged.cost))?;
    Ok(uses)
}
