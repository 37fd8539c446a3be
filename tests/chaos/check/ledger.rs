//! The promises about each job: its handlers' records and its stored state must explain each other.

use std::collections::{BTreeMap, HashSet};

use evenkeel::Cancellation;

use super::{Promise, Violation};
use crate::chaos::{
    history::{Cancel, History, Run, StoredJob},
    protocol::{Ending, MAX_ATTEMPTS},
    schedule::Fault,
};

pub(super) fn check(history: &History) -> Vec<Violation> {
    let known = history.acknowledged.iter().chain(history.stored.keys());
    let mut jobs: BTreeMap<i64, Vec<Run>> = known.map(|&job| (job, Vec::new())).collect();
    for run in &history.runs {
        // Once its transaction has completed the job, it no longer matters how a handler ends.
        let has_completed = history.stored.get(&run.job).is_some_and(|job| job.was_completed_by(run.claim));
        let ending = if has_completed { Ending::Succeeded } else { run.ending };
        jobs.entry(run.job).or_default().push(Run { ending, ..run.clone() });
    }

    let starts: HashSet<_> = history.starts.iter().map(|start| (start.job, start.claim)).collect();
    let mut violations = Vec::new();
    for (job, mut runs) in jobs {
        runs.sort_by_key(|run| run.claim);
        let at = runs.last().map_or(history.began_at, |run| run.until);
        let mut require = |holds: bool, promise, what: &str| {
            if !holds {
                violations.push(Violation { promise, at, what: format!("job {job} {what}"), jobs: vec![job] });
            }
        };
        let Some(stored) = history.stored.get(&job) else {
            require(false, Promise::NothingLost, "is not in the database");
            continue;
        };
        let is_kept = runs.iter().all(|run| starts.contains(&(job, run.claim)));
        require(is_kept, Promise::ClaimsAreKept, "ran under a claim that the database does not know");
        let cancels = history.cancels.iter().filter(|cancel| cancel.job == job).collect();
        let ledger = Ledger { history, stored, runs, cancels };
        ledger.check_state(&mut require);
        ledger.check_runs(&mut require);
        ledger.check_attempts(&mut require);
        ledger.check_cancels(&mut require);
    }
    violations
}

struct Ledger<'a> {
    history: &'a History,
    stored: &'a StoredJob,
    /// By claim.
    runs: Vec<Run>,
    cancels: Vec<&'a Cancel>,
}

impl Ledger<'_> {
    fn check_state(&self, require: &mut impl FnMut(bool, Promise, &str)) {
        let (last_run, last_failure) = (self.runs.last(), self.stored.failures.last());
        match self.stored.state.as_str() {
            "succeeded" => {
                let latest = last_run.map(|run| run.claim).max(last_failure.map(|failure| failure.claim));
                let output = self.stored.output;
                let what = format!("has the output of claim {output:?}, and its latest is {latest:?}");
                require(output == latest, Promise::SuccessOfLatestClaim, &what);
                let has_succeeded = self.runs.iter().any(|run| self.is_stored_success(run));
                require(has_succeeded, Promise::NothingLost, "is stored as succeeded, but by no handler");
            }
            "dead" => {
                let gave_up = last_run.is_some_and(|run| run.ending == Ending::GaveUp && self.has_own_failure(run));
                let allowed = if self.stored.runs_at_most_once { 1 } else { MAX_ATTEMPTS };
                let is_spent = self.stored.attempts_used_before(i64::MAX) == allowed;
                require(gave_up || is_spent, Promise::NothingLost, "is dead with attempts left");
            }
            "cancelled" => require(!self.cancels.is_empty(), Promise::NothingLost, "is cancelled, but by nobody"),
            state => require(false, Promise::Progress, &format!("is still {state}")),
        }
    }

    fn check_runs(&self, require: &mut impl FnMut(bool, Promise, &str)) {
        for pair in self.runs.windows(2) {
            let [run, next] = [&pair[0], &pair[1]];
            let has_reason =
                self.history.was_rescued(run)
                    || match run.ending {
                        Ending::Failed | Ending::Panicked | Ending::TimedOut | Ending::LeaseLost => true,
                        Ending::Snoozed | Ending::SnoozedGroup => true,
                        Ending::Shutdown => self.history.faults.iter().any(|inflicted| {
                            inflicted.fault == Fault::Terminate && inflicted.process == Some(run.process)
                        }),
                        Ending::Succeeded | Ending::GaveUp | Ending::Cancelled | Ending::Dropped | Ending::Vanished => {
                            false
                        }
                    };
            let what = format!("ran under claim {} after claim {} ended as {:?}", next.claim, run.claim, run.ending);
            require(has_reason && run.claim < next.claim, Promise::RunsAgainForAReason, &what);
        }
        for run in self.runs.iter().filter(|run| run.ending == Ending::Succeeded) {
            let what = format!("succeeded under claim {}, which was neither stored nor rescued", run.claim);
            require(self.is_stored_success(run) != self.history.was_rescued(run), Promise::NothingLost, &what);
        }
    }

    fn check_attempts(&self, require: &mut impl FnMut(bool, Promise, &str)) {
        let mut require = |holds, what: String| require(holds, Promise::AttemptsAddUp, &what);
        for failure in &self.stored.failures {
            let (claim, attempt) = (failure.claim, failure.attempt);
            let number = self.stored.attempts_used_before(claim) + 1;
            require(attempt == number, format!("has its failure {number} stored as attempt {attempt}"));
            let has_failed = self.runs.iter().any(|run| run.claim == claim && self.may_fail(run));
            require(has_failed || failure.is_rescue, format!("has a failure that claim {claim} never had"));
        }
        for run in &self.runs {
            let (claim, attempt) = (run.claim, run.attempt);
            let earlier = self.stored.attempts_used_before(claim);
            let is_next = attempt == earlier + 1 && attempt <= MAX_ATTEMPTS;
            require(is_next, format!("ran attempt {attempt} after {earlier} failures"));
            let is_recorded = !is_failure(run.ending) || self.stored.failure(claim).is_some();
            require(is_recorded, format!("has no failure stored for claim {claim}"));
        }

        // A job that is cancelled while it runs keeps that attempt, which is no failure.
        let without_failure = match self.stored.state.as_str() {
            "succeeded" | "running" => 1..=1,
            "cancelled" => 0..=1,
            _ => 0..=0,
        };
        let (attempt, failures) = (self.stored.attempt, self.stored.attempts_used_before(i64::MAX));
        let adds_up = attempt.checked_sub(failures).is_some_and(|rest| without_failure.contains(&rest));
        require(adds_up, format!("is {} with {attempt} attempts and {failures} failures", self.stored.state));
    }

    fn check_cancels(&self, require: &mut impl FnMut(bool, Promise, &str)) {
        let state = self.stored.state.as_str();
        for cancel in &self.cancels {
            let Some(answer) = cancel.answer else { continue };
            let fits = match answer {
                Cancellation::Cancelled => state == "cancelled",
                Cancellation::Stopping => state == "cancelled" || state == "succeeded",
                Cancellation::AlreadyFinished => true,
                _ => false,
            };
            require(fits, Promise::CancelHolds, &format!("is {state} after a cancel that said {answer:?}"));
            for run in self.runs.iter().filter(|run| run.claim > cancel.last_claim) {
                require(false, Promise::CancelHolds, &format!("started under claim {} after its cancel", run.claim));
            }
        }
        let was_stopped = self.runs.iter().any(|run| run.ending == Ending::Cancelled);
        require(
            !was_stopped || state == "cancelled",
            Promise::CancelHolds,
            "was stopped for a cancel that is not stored",
        );
    }

    fn is_stored_success(&self, run: &Run) -> bool {
        run.ending == Ending::Succeeded && self.stored.output == Some(run.claim)
    }

    /// A job that runs at most once fails by any ending but success.
    fn may_fail(&self, run: &Run) -> bool {
        is_failure(run.ending) || (self.stored.runs_at_most_once && run.ending != Ending::Succeeded)
    }

    fn has_own_failure(&self, run: &Run) -> bool {
        self.stored.failure(run.claim).is_some_and(|failure| !failure.is_rescue)
    }
}

fn is_failure(ending: Ending) -> bool {
    matches!(ending, Ending::Failed | Ending::Panicked | Ending::TimedOut | Ending::GaveUp)
}
