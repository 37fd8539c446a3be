//! What a worker stores of the kinds that it serves.

use serde_json::json;

use super::Session;
use crate::{Error, Kind, transaction::execute};

impl Session {
    /// Stores each kind under its name and its aliases. No kind may be given twice.
    pub async fn declare_kinds(&mut self, kinds: &[Kind]) -> Result<(), Error> {
        let rows = kinds.iter().flat_map(|kind| {
            kind.names().map(|name| {
                json!({
                    "queue": kind.queue(),
                    "kind": name,
                    "names": (!kind.aliases().is_empty()).then(|| kind.names().collect::<Vec<_>>()),
                    "max_attempts": kind.max_attempts(),
                    "hold_sequence": kind.holds_sequence(),
                    "at_most_once": kind.is_at_most_once(),
                    "on_dead_queue": kind.on_dead().map(Kind::queue),
                    "on_dead_kind": kind.on_dead().map(Kind::name),
                    "on_dead_priority": kind.on_dead().map(Kind::priority),
                })
            })
        });
        let rows = rows.collect::<serde_json::Value>().to_string();
        let sql = self.client.sql("select evenkeel._declare_kinds($1::json)::text");
        execute(self, &sql, &[rows.as_str().into()]).await
    }

    /// Stores the subscriptions of those kinds that have a topic.
    pub async fn subscribe(&mut self, kinds: &[Kind]) -> Result<(), Error> {
        crate::topic::subscribe_kinds(&self.client.clone(), self, kinds).await
    }
}
