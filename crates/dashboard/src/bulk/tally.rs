use evenkeel_core::Changed;

use super::Verb;
use crate::text;

/// What became of the jobs that a question was about.
#[derive(Clone, Copy)]
pub(crate) struct Tally {
    verb: Verb,
    changed: u64,
    /// Running, and only told to stop.
    stopping: u64,
    /// Held by another transaction, or in a sequence that cannot change queue while one of its jobs runs.
    skipped: u64,
    unmatched: u64,
}

impl Tally {
    pub(super) fn new(verb: Verb, asked: u64, done: Changed) -> Self {
        let (stopping, skipped) = (done.stopping(), done.skipped());
        let unmatched = asked.saturating_sub(done.jobs() + skipped);
        Self { verb, changed: done.jobs() - stopping, stopping, skipped, unmatched }
    }

    pub(crate) fn code(self) -> String {
        format!("{}-{}-{}-{}-{}", self.verb.action(), self.changed, self.stopping, self.skipped, self.unmatched)
    }

    pub(crate) fn from_code(code: &str) -> Option<Self> {
        let (action, counts) = code.split_once('-')?;
        let counts: Vec<u64> = counts.split('-').map(|count| count.parse().ok()).collect::<Option<_>>()?;
        let [changed, stopping, skipped, unmatched] = counts.try_into().ok()?;
        Some(Self { verb: Verb::of_action(action).ok()?, changed, stopping, skipped, unmatched })
    }

    pub(crate) fn sentences(self) -> String {
        let Self { verb, changed, stopping, skipped, unmatched } = self;
        let jobs = |count| text::plural(count, "job");
        let holder =
            if verb == Verb::Edit { "another transaction or a running sequence" } else { "another transaction" };
        let sentences = [
            (changed > 0 || stopping == 0, format!("{} {}.", verb.past(), jobs(changed))),
            (stopping > 0, format!("Told {} to stop, which may yet succeed.", text::plural(stopping, "running job"))),
            (skipped > 0, format!("Skipped {} that {holder} holds.", jobs(skipped))),
            (unmatched > 0, format!("{} no longer matched.", jobs(unmatched))),
        ];
        sentences.into_iter().filter_map(|(holds, sentence)| holds.then_some(sentence)).collect::<Vec<_>>().join(" ")
    }
}
