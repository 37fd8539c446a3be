use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::validate;
use crate::{Error, JobId, Kind, Unique, Use};

const MOST_ATTEMPTS: u32 = 1_000_000;
/// `sql/workflow/await_prerequisites.sql` checks the same for jobs that come from SQL.
pub(crate) const MOST_PREREQUISITES: usize = 10_000;

/// What only some jobs have, as the column `options` stores it. A name that is stored can never change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// In place of the kind's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_attempts: Option<u32>,

    /// In place of the kind's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,

    /// Jobs of one group that share this key run one at a time, in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequence_key: Option<String>,

    /// The tick of the schedule that enqueued the job, in microseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tick_us: Option<u64>,

    /// No attempt starts after this time, which casts to `timestamptz`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<String>,

    /// A deadline that counts from when the job is due. The insert turns it into `deadline`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline_ms: Option<u64>,

    /// The job is not added while another of its kind and group holds this key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unique_key: Option<String>,

    /// The job holds its key until it has `started`, as by default, or `finished`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unique_until: Option<String>,

    /// The job holds its key for this long instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unique_for_ms: Option<u64>,

    /// The job waits this long, and as a duplicate makes the holder of its key do so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub debounce_ms: Option<u64>,

    /// How long after its enqueue a debounced job is due at the latest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_wait_ms: Option<u64>,

    /// The earlier names of the job's kind, under which it holds its unique key too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,

    /// The producer took away a key that the job's type gives it, so no worker gives it back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keys_are_final: bool,

    /// The resources that the job needs, as `uses::stored` leaves them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<Use>,

    /// The job whose handler enqueued this one as a child.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<JobId>,
    /// The jobs that must succeed first. The insert turns them into edges.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<JobId>,
    /// The same for those that must only finish.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after_finished: Vec<JobId>,
    /// The names of the waits on which the job is suspended. It is empty once the job has been woken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits: Option<Vec<String>>,
    /// The job whose death this one follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dead_job: Option<crate::DeadJob>,

    /// The enqueuer's trace context, as an object of text fields.
    #[cfg(feature = "opentelemetry")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<serde_json::Value>,
}

impl Options {
    /// What a job inherits from the code that is enqueueing it.
    pub(crate) fn inherited() -> Self {
        Self {
            #[cfg(feature = "opentelemetry")]
            trace: crate::types::trace::capture(),
            ..Self::default()
        }
    }

    /// The bounds on what a kind or a job may set. `sql/enqueue/enqueue.sql` checks the same for jobs that come from SQL.
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let fault = if let Some(attempts) = self.max_attempts.filter(|most| !(1..=MOST_ATTEMPTS).contains(most)) {
            format!("max_attempts is {attempts}, and must be from 1 to {MOST_ATTEMPTS}")
        } else if self.timeout_ms == Some(0) {
            "the timeout must be at least 1 ms".to_owned()
        } else if self.deadline_ms == Some(0) {
            "the deadline must be at least 1 ms".to_owned()
        } else if self.prerequisites() > MOST_PREREQUISITES {
            format!("the job has more prerequisites than the limit of {MOST_PREREQUISITES}")
        } else {
            return Ok(());
        };
        Err(Error::invalid(fault))
    }

    pub(crate) fn prerequisites(&self) -> usize {
        self.after.len() + self.after_finished.len()
    }

    /// Reads stored options, leaving out only those that do not decode.
    pub(crate) fn read(stored: &RawValue) -> Option<Self> {
        serde_json::from_str(stored.get()).ok().or_else(|| {
            let decode = |fields: &BTreeMap<&String, &RawValue>| {
                serde_json::to_string(fields).and_then(|json| serde_json::from_str::<Self>(&json)).ok()
            };
            let fields: BTreeMap<String, &RawValue> = serde_json::from_str(stored.get()).ok()?;
            let fields = fields.iter().map(|(name, &value)| (name, value));
            decode(&fields.filter(|&field| decode(&BTreeMap::from([field])).is_some()).collect())
        })
    }

    pub(crate) fn set_sequence_key(&mut self, key: String) -> Result<(), Error> {
        validate::key("sequence", &key)?;
        self.sequence_key = Some(key);
        Ok(())
    }

    /// The key is held by `rule`, or else by the kind's.
    pub(crate) fn set_unique_key(
        &mut self,
        key: String,
        rule: Option<Unique>,
        kind: Option<&Kind>,
    ) -> Result<(), Error> {
        validate::key("unique", &key)?;
        self.unique_key = Some(key);
        self.aliases = kind.into_iter().flat_map(Kind::aliases).map(|&alias| alias.to_owned()).collect();
        rule.or(kind.map(Kind::unique)).unwrap_or_default().write_to(self)
    }

    /// The tick of the schedule that enqueued the job.
    pub fn tick(&self) -> Option<SystemTime> {
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_micros(self.tick_us?))
    }

    /// `None` for a job without options.
    pub(crate) fn to_json(&self) -> Option<String> {
        (*self != Self::default()).then(|| serde_json::to_string(self).ok()).flatten()
    }
}
