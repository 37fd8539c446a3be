//! What becomes of a job when its attempt ends.

use std::time::Duration;

use evenkeel_core::engine::Ending;

use super::{Job, Lease, Model, Running, State};
use crate::model::operation::{NO_GROUP, Name, NewJob, Report};

impl Model {
    /// Returns whether the report named a claim that still held.
    pub(super) fn report(&mut self, report: &Report) -> bool {
        let holds = self.holds(report.job, report.claim);
        if holds {
            self.note_end(report.job, report.ran);
            let job = self.jobs.get_mut(&report.job).unwrap();
            match report.ending {
                Ending::SnoozedGroup { delay } if job.spec.group != NO_GROUP => {
                    self.controls.snooze(job.spec.queue, job.spec.group, delay);
                    job.end(&Ending::Snoozed { delay: Duration::ZERO });
                }
                Ending::SnoozedResource { ref resource, delay } => {
                    for used in job.spec.uses.iter().filter(|used| used.resource == resource.as_str()) {
                        self.controls.snooze(used.resource, used.key, delay);
                    }
                    job.end(&Ending::Snoozed { delay: Duration::ZERO });
                }
                ref ending => job.end(ending),
            }
        }
        holds
    }

    /// Where nobody says how long a handler ran, that is since its claim.
    fn note_end(&mut self, id: i64, ran: u32) {
        let (ran, spec) = (ran.max(self.running_for(id)), &self.jobs[&id].spec);
        self.turns.entry(spec.queue).or_default().note_end(spec.group, ran);
    }

    pub(super) fn hand_back(&mut self, is_wanted: impl Fn(&Running) -> bool) {
        for id in self.running(|_, running| is_wanted(running)) {
            self.note_end(id, 0);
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

    /// A first rescue makes the job ready at once, and later ones back off. The first two use no attempt, unless it is the only one.
    fn rescue(&mut self, is_lost: impl Fn(&NewJob, &Running) -> bool) -> usize {
        let lost = self.running(is_lost);
        for id in &lost {
            self.note_end(*id, 0);
            let job = self.jobs.get_mut(id).unwrap();
            let State::Running(running) = job.state else { unreachable!() };
            let delay = (job.rescues == 0).then_some(Duration::ZERO);
            job.rescues += 1;
            if job.rescues > 2 || running.max_attempts == 1 {
                job.end(&Ending::Failed { error: "lost".to_owned(), delay });
            } else {
                job.failures.push(format!("{}: lost", job.attempt));
                job.end(&Ending::Snoozed { delay: delay.unwrap_or(Duration::MAX) });
            }
        }
        lost.len()
    }

    /// A second suspect waits for a random time, which no model can follow. So the subject keeps only the first too.
    pub(super) fn pardon_later_suspects(&mut self) {
        let is_suspect = |job: &&mut Job| job.rescues >= 2 && !matches!(job.state, State::Finished { .. });
        self.jobs.values_mut().filter(is_suspect).skip(1).for_each(|job| job.rescues = 1);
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
            Ending::Snoozed { delay } | Ending::SnoozedGroup { delay } | Ending::SnoozedResource { delay, .. } => {
                self.attempt -= 1;
                wait(Some(delay))
            }
            Ending::Interrupted => {
                self.attempt -= 1;
                State::Ready
            }
            Ending::OutputOmitted { .. }
            | Ending::PutBack { .. }
            | Ending::BatchFailed { .. }
            | Ending::Suspended { .. } => {
                unreachable!("no operation reports this")
            }
        };
    }
}
