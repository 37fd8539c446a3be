//! What a run prints.

use std::{collections::BTreeMap, fmt, time::Duration};

use crate::chaos::{
    check::{Violation, excused_from},
    history::History,
    protocol::LEASE,
};

/// How many there were of each thing, under a few headings.
#[derive(Default)]
pub(crate) struct Counts(BTreeMap<&'static str, BTreeMap<String, usize>>);

impl Counts {
    pub(crate) fn add(&mut self, history: &History) {
        let mut count = |heading, name: String| *self.0.entry(heading).or_default().entry(name).or_default() += 1;
        for job in history.stored.values() {
            count("jobs", job.state.clone());
            let sorts = [
                (job.sequence.is_some(), "in a sequence"),
                (job.unique.is_some(), "unique"),
                (job.tick.is_some(), "of a schedule"),
                (job.runs_at_most_once, "at most once"),
                (job.writes.is_some(), "with a transaction"),
                (!job.uses.is_empty(), "with resources"),
            ];
            sorts.iter().filter(|(is, _)| *is).for_each(|&(_, sort)| count("special jobs", sort.to_owned()));
            for failure in &job.failures {
                count("failures", if failure.is_rescue { "rescues" } else { "reported" }.to_owned());
            }
        }
        for run in &history.runs {
            count("attempts", format!("{:?}{}", run.ending, if run.blocks { " (blocking)" } else { "" }));
            if excused_from(history, run).is_some() {
                count("handlers that outlived a lease", if run.blocks { "blocking" } else { "frozen" }.to_owned());
            }
        }
        for runs in history.calls().filter(|runs| runs[0].batch.is_some()) {
            count("batches", format!("of {} in {}", runs.len(), runs[0].queue));
            if runs.len() > 1 && history.was_rescued(runs[0]) {
                count("rescued batches", format!("{:?}", runs[0].ending));
            }
        }
        history.settlements.iter().for_each(|_| count("operations", "settlements".to_owned()));
        history.faults.iter().for_each(|inflicted| count("faults", format!("{:?}", inflicted.fault)));
        history.cancels.iter().for_each(|_| count("operations", "cancels".to_owned()));
        history.limit_changes.values().flatten().for_each(|_| count("operations", "limit changes".to_owned()));
        history.snoozes.iter().for_each(|_| count("operations", "snoozes".to_owned()));
        history.starts.iter().for_each(|start| count("starts", format!("in {}", start.queue)));
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (heading, counts) in &self.0 {
            let parts: Vec<_> = counts.iter().map(|(name, count)| format!("{count} {name}")).collect();
            writeln!(f, "  {} {heading}: {}", counts.values().sum::<usize>(), parts.join(", "))?;
        }
        Ok(())
    }
}

/// The first violation of each promise, with the history around it.
pub(crate) fn explain(history: &History, violations: &[Violation]) -> String {
    let mut by_promise: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for violation in violations {
        by_promise.entry(violation.promise).or_default().push(violation);
    }
    let mut text: String = history.standstills.iter().map(|(_, what)| format!("\nStandstill: {what}\n")).collect();
    for (promise, violations) in by_promise {
        let (first, times) = (violations[0], violations.len());
        text += &format!("\n{promise:?} is broken ({times} in all): {}\n", first.what);
        for (at, event) in events_around(history, first) {
            text += &format!("  {:8.3} {event}\n", at.saturating_sub(history.began_at).as_secs_f64());
        }
    }
    text
}

fn events_around(history: &History, violation: &Violation) -> Vec<(Duration, String)> {
    let is_near = |from, until| from < violation.at + LEASE / 2 && violation.at < until + LEASE * 2;
    let mut events = vec![(violation.at, "<-- here".to_owned())];
    for inflicted in history.faults.iter().filter(|inflicted| is_near(inflicted.from, inflicted.until)) {
        let victim = inflicted.process.map(|process| format!(" of process {process}")).unwrap_or_default();
        events.push((inflicted.from, format!("{:?}{victim} begins", inflicted.fault)));
        events.push((inflicted.until, format!("{:?}{victim} is over", inflicted.fault)));
    }
    let starts = || history.starts.iter().filter(|start| violation.jobs.contains(&start.job));
    let bounds = || starts().flat_map(|start| history.bounds_of(start.job, &start.queue, None));
    for (owner, changes) in history.limit_changes.iter().filter(|&(&owner, _)| bounds().any(|it| it.0.owner == owner)) {
        for sent in changes.iter().rev().filter(|sent| sent.sent_at <= violation.at).take(8) {
            let event = |change| (sent.sent_at, format!("{change:?} of {owner} holds after claim {}", sent.last_claim));
            events.extend(sent.change.as_ref().map(event));
        }
    }
    events.extend(starts().map(|start| (start.at, format!("job {} claim {} is made", start.job, start.claim))));
    for cancel in history.cancels.iter().filter(|cancel| violation.jobs.contains(&cancel.job)) {
        let event = format!("job {} is cancelled after claim {}: {:?}", cancel.job, cancel.last_claim, cancel.answer);
        events.push((cancel.sent_at, event));
    }
    for run in history.runs.iter().filter(|run| violation.jobs.contains(&run.job)) {
        let name = format!("job {} claim {} on process {}", run.job, run.claim, run.process);
        let (group, blocking) =
            (run.group.as_deref().unwrap_or("no group"), if run.blocks { ", blocking" } else { "" });
        let batch = run.batch.map(|first| format!(", in the batch of job {first}")).unwrap_or_default();
        events.push((run.from, format!("{name} starts attempt {} ({group}{blocking}{batch})", run.attempt)));
        events.push((run.until, format!("{name} ends: {:?}", run.ending)));
    }
    for (id, job) in history.stored.iter().filter(|(id, _)| violation.jobs.contains(id)) {
        for failure in &job.failures {
            let verb = if failure.is_rescue { "is rescued" } else { "is stored as failed" };
            events.push((failure.at, format!("job {id} claim {} {verb}, attempt {}", failure.claim, failure.attempt)));
        }
    }
    events.sort_by_key(|&(at, _)| at);
    events
}
