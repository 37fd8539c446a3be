use std::{fmt, num::ParseIntError, str::FromStr};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Kind, Use};

/// A type whose values are the payloads of one kind of job. Derive it with `#[derive(Job)]`.
///
/// By hand, it is:
///
/// ```
/// # use evenkeel_core::{Job, Kind};
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Export {
///     tenant: String,
/// }
///
/// impl Job for Export {
///     const KIND: Kind = Kind::new("export").with_queue("exports");
///
///     fn group(&self) -> Option<String> {
///         Some(self.tenant.clone())
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a job",
    label = "not a job",
    note = "add `#[derive(Serialize, Deserialize, Job)]` and `#[job(kind = \"..\")]` to the type"
)]
pub trait Job: Serialize + DeserializeOwned + Send + 'static {
    /// The kind's name, queue and settings.
    const KIND: Kind;

    /// The derive's notes of which of the methods below it has written. They spare a worker from asking the others.
    #[doc(hidden)]
    const MAY_HAVE_GROUP: bool = true;
    #[doc(hidden)]
    const MAY_HAVE_SEQUENCE: bool = true;
    #[doc(hidden)]
    const MAY_HAVE_UNIQUE_KEY: bool = true;
    #[doc(hidden)]
    const MAY_HAVE_USES: bool = true;

    /// The key of the group whose limit and turn this job shares, if any.
    ///
    /// A job that was stored without this key or one of the two below, as from SQL, gets it before it starts.
    fn group(&self) -> Option<String> {
        None
    }

    /// The key of the job's sequence, if any. Jobs of one queue and group that share it run one at a time, in the
    /// order of their ids.
    fn sequence(&self) -> Option<String> {
        None
    }

    /// The job's unique key, if any. It is not added while another job of its kind and group holds that key.
    fn unique_key(&self) -> Option<String> {
        None
    }

    /// The resources that the job uses, which must follow from its payload alone. Name each of them in
    /// [`Kind::with_resources`] too.
    ///
    /// A job that was stored without one of them, or at a lower cost, gets it before it starts.
    fn uses(&self) -> Vec<Use> {
        Vec::new()
    }
}

/// The identity of a stored job, which it keeps through retries. A `bigint` in SQL.
///
/// ```
/// # use evenkeel_core::JobId;
/// let id: JobId = "42".parse()?;
/// assert_eq!((i64::from(id), id.to_string()), (42, "42".to_owned()));
/// # Ok::<(), std::num::ParseIntError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct JobId(pub(crate) i64);

impl From<i64> for JobId {
    fn from(id: i64) -> Self {
        Self(id)
    }
}

impl From<JobId> for i64 {
    fn from(id: JobId) -> Self {
        id.0
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for JobId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim().parse().map(Self)
    }
}
