//! Mistakes in a worker's settings, which show when it starts.

use std::time::Duration;

use evenkeel::{Job, Kind, Queue, Shared, WorkerBuilder};
use evenkeel_tests::{Fixture, HOUR, OfKind, scene::worker};
use serde::{Deserialize, Serialize};

use crate::jobs::common::{Plain, assert_invalid};

async fn first(_: Plain) {}

async fn second(_: Plain) {}

/// The worker is refused, and leaves nothing behind.
async fn assert_refused(fixture: &Fixture, worker: WorkerBuilder, phrases: &[&str]) {
    assert_invalid(worker.start().await, phrases);
    let traces = "select (select count(*) from evenkeel._worker) + (select count(*) from evenkeel._queue)";
    assert_eq!(fixture.value::<i64>(traces).await, 0);
}

#[tokio::test]
async fn two_handlers_for_one_kind_are_both_named() {
    let fixture = Fixture::new().await;
    let phrases = ["\"plain\" has two handlers", "startup::first", "startup::second", "remove one"];
    assert_refused(&fixture, worker(&fixture).handler(first).handler(second), &phrases).await;
}

#[tokio::test]
async fn an_alias_may_not_be_the_kind_of_another_handler() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "renamed", aliases = ["plain"])]
    struct Renamed;

    let fixture = Fixture::new().await;
    let worker = worker(&fixture).handler(first).handler(|_: Renamed| async {});
    assert_refused(&fixture, worker, &["\"plain\" has two handlers"]).await;
}

#[tokio::test]
async fn a_missing_shared_value_is_named_with_its_handler() {
    struct Mailer;
    async fn mail(_: Plain, _: Shared<Mailer>) {}

    let fixture = Fixture::new().await;
    let by_hand = worker(&fixture).handler(mail).share(std::sync::Arc::new(Mailer));
    assert_refused(&fixture, by_hand, &["::mail`", "Mailer>", ".share(..)"]).await;
    assert_refused(&fixture, worker(&fixture), &["greet`", "Greeting>", ".share(..)"]).await;
}

#[tokio::test]
async fn a_queue_that_no_handler_serves_is_named_beside_those_that_are() {
    let fixture = Fixture::new().await;
    let phrases = ["no handler serves the queue \"defualt\"", "[\"default\"]", "#[job(queue"];
    assert_refused(&fixture, worker(&fixture).handler(first).queue(Queue::new("defualt")), &phrases).await;
    assert_refused(&fixture, worker(&fixture).handler(first).only_queues(["defualt"]), &phrases).await;
}

#[tokio::test]
async fn a_setting_that_cannot_work_is_refused_with_what_would() {
    let fixture = Fixture::new().await;
    let worker = || worker(&fixture).handler(first);
    let queue = || Queue::new("default");
    for (worker, phrase) in [
        (worker().only_queues([""; 0]), "`only_queues` names no queue"),
        (worker().queue(queue()).queue(queue()), "declared twice: put its settings in one"),
        (worker().queue(queue().group_concurrency(-1)), "-1 is negative: use 0"),
        (worker().slots(0), "slots is 0, and must be from 1"),
        (worker().slots(usize::MAX), "to 1000000"),
        (worker().lease(Duration::from_millis(999)), "the lease is 999ms, and must be from 1s"),
        (worker().lease(Duration::MAX), "to 3600s"),
        (worker().poll_interval(Duration::ZERO), "the poll interval is 0ns, and must be from 10ms"),
        (worker().poll_interval(HOUR * 2), "to 3600s"),
        (worker().name(""), "name is empty"),
        (worker().name("a\0b"), "control character"),
    ] {
        assert_refused(&fixture, worker, &[phrase]).await;
    }
}

#[tokio::test]
async fn a_kind_built_by_hand_is_checked_as_a_derived_one_is() {
    let fixture = Fixture::new().await;
    for (kind, phrase) in [
        (Kind::new(""), "the kind name is empty"),
        (Kind::new("k".repeat(129).leak()), "the limit is 128"),
        (Kind::new("k").with_queue("padded "), "a space at one end"),
        (Kind::new("k").with_aliases(&["tab\tbed"]), "a control character"),
        (Kind::new("k").with_max_attempts(0), "max_attempts is 0"),
        (Kind::new("k").with_timeout(Some(Duration::ZERO)), "at least 1 ms"),
    ] {
        assert_refused(&fixture, worker(&fixture).handler(OfKind(kind)), &["OfKind", phrase]).await;
    }
}
