//! What a worker stores of the kinds that it serves.

use serde_json::json;

use super::Session;
use crate::{
    Error, Kind,
    calls::limits::{Declared, Place},
};

/// The kind's row of `_kind`, under its name and under each alias.
pub(super) fn settings(kind: &Kind) -> impl Iterator<Item = Declared> {
    kind.names().map(move |name| Declared {
        place: Place::new(kind.queue(), ["kind", name, ""]),
        value: Some(json!({
            "queue": kind.queue(),
            "kind": name,
            "names": (!kind.aliases().is_empty()).then(|| kind.names().collect::<Vec<_>>()),
            "max_attempts": kind.max_attempts(),
            "hold_sequence": kind.holds_sequence(),
            "at_most_once": kind.is_at_most_once(),
            "on_dead_queue": kind.on_dead().map(Kind::queue),
            "on_dead_kind": kind.on_dead().map(Kind::name),
            "on_dead_priority": kind.on_dead().map(Kind::priority),
        })),
    })
}

impl Session {
    /// Stores the subscriptions of those kinds that have a topic.
    pub async fn subscribe(&mut self, kinds: &[Kind]) -> Result<(), Error> {
        crate::calls::topic::subscribe_kinds(&self.client.clone(), self, kinds).await
    }
}
