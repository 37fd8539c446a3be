//! Adding a worker's counts to the rollups.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Session;
use crate::Error;

/// What a worker has counted in one queue since it last reported.
#[derive(Debug, Serialize)]
#[expect(missing_docs, reason = "each field is named for what it counts")]
pub struct Counts {
    pub queue: &'static str,
    pub started: u64,
    pub succeeded: u64,
    pub failed: u64,
    pub waited_micros: u64,
    pub longest_wait_micros: u64,
    /// By the seconds that they waited.
    pub late_starts: BTreeMap<u64, u64>,
}

impl Session {
    /// Adds these counts to the current minute. A queue may come more than once.
    pub async fn add_rollups(&mut self, counts: &[Counts]) -> Result<(), Error> {
        let counts = serde_json::json!(counts).to_string();
        self.ask("select 'null' from evenkeel._add_rollups($1::json)", &[counts.as_str().into()]).await
    }
}
