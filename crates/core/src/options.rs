use serde::{Deserialize, Serialize};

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

    /// The job whose death this one follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dead_job: Option<crate::DeadJob>,
}

impl Options {
    /// `None` for a job without options.
    pub(crate) fn to_json(&self) -> Option<String> {
        (*self != Self::default()).then(|| serde_json::to_string(self).ok()).flatten()
    }
}
