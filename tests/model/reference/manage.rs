//! What an operator can do to jobs.

use evenkeel::Cancellation;

use super::{Job, Model, State};

impl Model {
    pub(super) fn cancel(&mut self, id: i64) -> Cancellation {
        let holds_sequence = self.jobs.get(&id).is_some_and(Job::holds_sequence);
        match self.jobs.get_mut(&id).map(|job| &mut job.state) {
            None => Cancellation::NotFound,
            Some(State::Finished { state, .. }) if holds_sequence => {
                *state = "cancelled";
                Cancellation::Cancelled
            }
            Some(State::Finished { .. }) => Cancellation::AlreadyFinished,
            Some(State::Running(running)) => {
                running.is_cancelling = true;
                Cancellation::Stopping
            }
            Some(waiting) => {
                *waiting = State::finished("cancelled", None);
                Cancellation::Cancelled
            }
        }
    }

    pub(super) fn retry(&mut self, id: i64) -> bool {
        if !self
            .jobs
            .get(&id)
            .is_some_and(|job| matches!(job.state, State::Finished { state: "dead" | "cancelled", .. }))
        {
            return false;
        }
        if let Some(first) = self.first_in_sequence(id) {
            self.jobs.get_mut(&first).unwrap().was_overtaken = true;
        }
        let job = self.jobs.get_mut(&id).unwrap();
        job.has_started = job.holds_sequence();
        (job.state, job.attempt, job.rescues) = (State::Ready, 0, 0);
        true
    }

    pub(super) fn purge(&mut self) -> usize {
        self.controls.forget_full_buckets();
        let before = self.jobs.len();
        self.jobs.retain(|_, job| match job.state {
            _ if job.holds_sequence() => true,
            State::Finished { state, days_ago, .. } => days_ago < if state == "succeeded" { 1 } else { 30 },
            _ => true,
        });
        before - self.jobs.len()
    }
}
