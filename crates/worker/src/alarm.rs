//! When a loop should next wake.

use std::time::Duration;

use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

/// Far enough for an alarm that should not ring, and near enough for any platform's clock.
const LONGEST_ALARM: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// How long a loop rests after a turn in which other workers were faster, at first and at most.
pub(crate) const SHORTEST_REST: Duration = Duration::from_millis(20);
pub(crate) const LONGEST_REST: Duration = Duration::from_millis(250);

/// When the next turn of a loop is due. Anyone may bring that forward. Unset, it is due now.
#[derive(Default)]
pub(crate) struct Alarm(watch::Sender<Option<Instant>>);

impl Alarm {
    pub(crate) fn ring_in(&self, wait: Duration) {
        let at = Instant::now() + wait.min(LONGEST_ALARM);
        self.0.send_if_modified(|due| {
            let is_sooner = due.is_none_or(|due| at < due);
            if is_sooner {
                *due = Some(at);
            }
            is_sooner
        });
    }

    pub(crate) async fn rung(&self, not_before: Instant) {
        let mut changes = self.0.subscribe();
        loop {
            let due = changes.borrow_and_update().unwrap_or(not_before).max(not_before);
            if timeout_at(due, changes.changed()).await.is_err() {
                self.0.send_replace(None);
                return;
            }
        }
    }
}
