use evenkeel_core::{JobInfo, JobState};

/// What a [`drain`](super::drain) did.
#[derive(Debug, Clone)]
pub struct Drained {
    pub(super) jobs: Vec<JobInfo>,
    pub(super) runs: usize,
    pub(super) waiting: usize,
}

impl Drained {
    /// Each job that ran, in the order of their first runs, as it was at the end: with its output and its failures.
    pub fn jobs(&self) -> &[JobInfo] {
        &self.jobs
    }

    /// How many times a handler ran.
    pub fn runs(&self) -> usize {
        self.runs
    }

    /// How many of the jobs that ran have succeeded.
    pub fn succeeded(&self) -> usize {
        self.count(JobState::Succeeded)
    }

    /// How many of the jobs that ran are dead.
    pub fn dead(&self) -> usize {
        self.count(JobState::Dead)
    }

    /// How many jobs of the worker's kinds are still scheduled, suspended or ready, whether or not they ran.
    pub fn waiting(&self) -> usize {
        self.waiting
    }

    fn count(&self, state: JobState) -> usize {
        self.jobs.iter().filter(|job| job.state() == state).count()
    }
}
