//! What becomes of a job when its attempt ends.

use std::time::Duration;

use evenkeel_core::engine::Ending;

use super::{Job, Lease, Model, Running, State};
use crate::operation::{NO_GROUP, Name, NewJob, Report};

impl Model {
    /// Returns whether the report named a claim that still held.
    pub(super) fn report(&mut self, report: &Report) -> bool {
        let holds = self.holds(report.job, report.claim);
        if holds {
            let job = self.jobs.get_mut(&report.job).unwrap();
            match report.ending {
                Ending::SnoozedGroup { delay } if job.spec.group != NO_GROUP => {
                    self.controls.snooze(job.spec.queue, job.spec.group, delay);
                    job.end(&Ending::Snoozed { delay: Duration::ZERO });
                }
                ref ending => job.end(ending),
            }
        }
        holds
    }

    pub(super) fn hand_back(&mut self, is_wanted: impl Fn(&Running) -> bool) {
        for id in self.running(|_, running| is_wanted(running)) {
            self.jobs.get_mut(&id).unwrap().end(&Ending::Interrupted);
        }
    }

    pub(super) fn rescue_workers(&mut self) -> usize {
        let mut rescued = 0;
        for worker in 0..self.workers.len() {
            if self.workers[worker].lease == Lease::Expired {
                self.workers[worker].lease = Lease::Gone;
                rescued += self.rescue(|_, running| running.is_of(worker));
            }
        }
        rescued
    }

    pub(super) fn rescue_fetched(&mut self, queues: &[Name]) -> usize {
        self.rescue(|job, running| running.has_expired && queues.contains(&job.queue))
    }

    /// A first rescue makes the job ready at once, and later ones back off.
    fn rescue(&mut self, is_lost: impl Fn(&NewJob, &Running) -> bool) -> usize {
        let lost = self.running(is_lost);
        for id in &lost {
            let job = self.jobs.get_mut(id).unwrap();
            let delay = (!job.was_rescued).then_some(Duration::ZERO);
            job.was_rescued = true;
            job.end(&Ending::Failed { error: "lost".to_owned(), delay });
        }
        lost.len()
    }
}

impl Job {
    fn end(&mut self, ending: &Ending) {
        let State::Running(running) = self.state else { unreachable!() };
        if let Ending::Failed { error, .. } | Ending::GaveUp { error } = ending {
            self.failures.push(format!("{}: {error}", self.attempt));
        }
        let wait =
            |delay| if delay == Some(Duration::ZERO) { State::Ready } else { State::Scheduled { is_due: false } };
        self.state = match *ending {
            Ending::Succeeded { ref output } => State::finished("succeeded", output.clone()),
            _ if running.is_cancelling => State::finished("cancelled", None),
            Ending::Failed { delay, .. } if self.attempt < running.max_attempts => wait(delay),
            Ending::Failed { .. } | Ending::GaveUp { .. } => State::finished("dead", None),
            Ending::Snoozed { delay } | Ending::SnoozedGroup { delay } => {
                self.attempt -= 1;
                wait(Some(delay))
            }
            Ending::Interrupted => {
                self.attempt -= 1;
                State::Ready
            }
        };
    }
}
