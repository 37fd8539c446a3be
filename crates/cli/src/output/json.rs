//! Values as scripts get them. Fields may be added, but none is renamed or removed.

use std::time::SystemTime;

use serde_json::{Value, json};

pub(crate) fn time(time: impl Into<Option<SystemTime>>) -> Value {
    json!(time.into().map(|time| format!("{:.6}", super::text::timestamp(time))))
}
