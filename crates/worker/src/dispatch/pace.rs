//! How long a call may wait to fill up.

use std::time::Duration;

const LINGER: (Duration, Duration) = (Duration::from_millis(3), Duration::from_millis(30));
/// The fastest call to a database that is near.
const NEAR: Duration = Duration::from_millis(5);

/// The time that calls take beyond the way to the database and back. It is long when many workers wait for one queue's
/// lock, and then fewer and fuller calls shorten it for all.
pub(super) struct Pace {
    fastest: Duration,
    usual_delay: Duration,
}

impl Pace {
    pub(super) fn new() -> Self {
        Self { fastest: Duration::MAX, usual_delay: Duration::ZERO }
    }

    pub(super) fn note_call(&mut self, took: Duration) {
        self.fastest = self.fastest.min(took);
        self.usual_delay = (3 * self.usual_delay + (took - self.fastest).min(LINGER.1)) / 4;
    }

    pub(super) fn is_near(&self) -> bool {
        self.fastest <= NEAR
    }

    /// Whether calls are hardly held up.
    pub(super) fn is_brisk(&self) -> bool {
        2 * self.usual_delay <= LINGER.0
    }

    pub(super) fn linger(&self) -> Duration {
        self.patience().max(LINGER.0)
    }

    /// The linger for jobs that may be far from their end.
    pub(super) fn patience(&self) -> Duration {
        (2 * self.usual_delay).min(LINGER.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn linger_after(millis: impl IntoIterator<Item = u64>) -> u128 {
        let mut pace = Pace::new();
        millis.into_iter().for_each(|millis| pace.note_call(Duration::from_millis(millis)));
        pace.linger().as_millis()
    }

    #[test]
    fn only_calls_that_keep_being_held_up_linger_long() {
        assert_eq!(linger_after([80; 20]), 3, "a database that is far away");
        assert_eq!(linger_after([1].into_iter().chain([40; 20])), 30);
        assert_eq!(linger_after([1, 60_000].into_iter().chain([1; 10])), 3);
    }
}
