use serde::{Deserialize, Serialize};

use crate::{Error, QueueHandle};

impl QueueHandle {
    /// The [moves](Self::move_kinds) from this queue and to it that are in force, in the order of their kinds.
    pub async fn moved_kinds(&self) -> Result<Vec<MovedKind>, Error> {
        let sql = "select coalesce(json_agg(m order by m.kind, m.from_queue), '[]')::text
            from evenkeel.kind_moves m where $1 in (m.from_queue, m.to_queue)";
        self.observe(sql, &[]).await
    }
}

/// A kind whose jobs go to another queue than the one that they are enqueued in.
///
/// ```no_run
/// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
/// for moved in client.queue("default").moved_kinds().await? {
///     println!("{} goes from {} to {}", moved.kind(), moved.old_queue(), moved.new_queue());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MovedKind {
    kind: String,
    from_queue: String,
    to_queue: String,
}

impl MovedKind {
    /// The kind's name.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The queue that producers name.
    pub fn old_queue(&self) -> &str {
        &self.from_queue
    }

    /// The queue that the jobs go to.
    pub fn new_queue(&self) -> &str {
        &self.to_queue
    }
}
