//! Shares of slot time, from what handlers record.

use std::{
    collections::HashMap,
    ops::{Range, RangeInclusive},
    time::Duration,
};

use evenkeel_tests::{Act, Event, Fixture, Record, Work, eventually, monotonic};

/// Wide enough for a loaded machine. By turns, jobs of a tenth of the length would get 0.09.
pub(super) const ABOUT_HALF: RangeInclusive<f64> = 0.3..=0.7;

/// More jobs of this length than a test gets through.
pub(super) async fn flood(fixture: &Fixture, group: &str, millis: u64) {
    fixture.client.enqueue_many(vec![Work::of(group, Act::Sleep(millis)); 1500]).await.unwrap();
}

pub(super) fn of(group: &str) -> impl Fn(&Record) -> bool {
    move |record| record.group.as_deref() == Some(group)
}

/// The time from now until so many more of these handlers have ended.
pub(super) async fn until_ended(fixture: &Fixture, jobs: usize, counts: impl Fn(&Record) -> bool) -> Range<Duration> {
    let from = monotonic();
    let ends = || fixture.journal.all(Event::Ended).into_iter().filter(|record| record.at > from && counts(record));
    eventually(&format!("{jobs} more jobs end"), async || ends().count() >= jobs).await;
    from..ends().nth(jobs - 1).unwrap().at
}

/// The part of all handlers' time in `span` that these had.
pub(super) fn share(fixture: &Fixture, span: &Range<Duration>, counts: impl Fn(&Record) -> bool) -> f64 {
    let (starts, ends): (Vec<_>, Vec<_>) =
        fixture.journal.records().into_iter().partition(|record| record.event == Event::Started);
    let ends: HashMap<_, _> = ends.iter().map(|end| (end.id, end.at.min(span.end))).collect();
    let time = |start: &Record| ends.get(&start.id).unwrap_or(&span.end).saturating_sub(start.at.max(span.start));
    let theirs: Duration = starts.iter().filter(|start| counts(start)).map(time).sum();
    theirs.div_duration_f64(starts.iter().map(time).sum())
}

#[track_caller]
pub(super) fn assert_within(share: f64, range: RangeInclusive<f64>) {
    assert!(range.contains(&share), "the share is {share:.2}, and should be in {range:?}");
}
