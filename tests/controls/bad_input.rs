//! A value that makes no sense is refused with its cause, and changes nothing.

use std::{fmt::Debug, time::Duration};

use evenkeel::{Error, ErrorKind, Queue, Rate, Tier};
use evenkeel_tests::{Act, Fixture, QUEUE, Step};
use evenkeel_tests::{HOUR, scene::queue};

use crate::controls::common::room_of;

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, Error>, cause: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
    assert!(error.to_string().contains(cause), "{error:?} does not say {cause:?}");
}

async fn assert_nothing_is_stored(fixture: &Fixture) {
    let rows = "select (select count(*) from evenkeel._limit) + (select count(*) from evenkeel._tier_member)
        + (select count(*) from evenkeel._snooze) + (select count(*) from evenkeel.jobs)";
    assert_eq!(fixture.value::<i64>(rows).await, 0);
}

async fn assert_not_declared(fixture: &Fixture, queue: Queue, cause: &str) {
    assert_refused(fixture.node().builder().queue(queue).start().await, cause);
}

#[tokio::test]
async fn a_rate_that_makes_no_sense_is_refused_wherever_it_is_given() {
    let fixture = Fixture::new().await;
    let queue = queue(&fixture);
    for (rate, cause) in [
        (Rate::per_second(0), "0 claims"),
        (Rate::per_second(u32::MAX), "the limit is 1000000000"),
        (Rate::per_second(Rate::UNLIMITED.claims()), "the limit is 1000000000"),
        (Rate::new(1, Duration::ZERO), "period is 0s"),
        (Rate::new(1, Duration::from_micros(999)), "from 1 ms"),
        (Rate::new(1, Duration::MAX), "366 days"),
        (Rate::per_second(1).with_burst(0), "burst is 0"),
        (Rate::per_second(1).with_burst(u32::MAX), "burst is 4294967295"),
    ] {
        assert_refused(queue.set_rate(rate).await, cause);
        assert_refused(queue.set_group_rate(rate).await, cause);
        assert_refused(queue.tier("pro").set_rate(rate).await, cause);
        assert_refused(queue.group("acme").set_rate(rate).await, cause);
        assert_not_declared(&fixture, Queue::new(QUEUE).rate(rate), cause).await;
        assert_not_declared(&fixture, Queue::new(QUEUE).group_rate(rate), cause).await;
        assert_not_declared(&fixture, Queue::new(QUEUE).tier(Tier::new("pro").rate(rate)), cause).await;
    }
    assert_nothing_is_stored(&fixture).await;
}

#[tokio::test]
async fn a_weight_a_limit_or_a_share_out_of_range_is_refused() {
    let fixture = Fixture::new().await;
    let queue = queue(&fixture);
    for (weight, cause) in [(0, "To start nothing, pause"), (1001, "from 1 to 1000")] {
        assert_refused(queue.group("acme").set_weight(weight).await, cause);
        assert_refused(queue.tier("pro").set_weight(weight).await, cause);
        assert_not_declared(&fixture, Queue::new(QUEUE).tier(Tier::new("pro").weight(weight)), cause).await;
    }
    assert_refused(queue.set_concurrency(-1).await, "-1 is negative");
    assert_refused(queue.tier("pro").set_concurrency(-1).await, "-1 is negative");
    assert_not_declared(&fixture, Queue::new(QUEUE).concurrency(-1), "-1 is negative").await;
    assert_not_declared(&fixture, Queue::new(QUEUE).tier(Tier::new("pro").concurrency(-1)), "tier \"pro\"").await;
    assert_not_declared(&fixture, Queue::new(QUEUE).slots(0), "0 slots").await;
    assert_not_declared(&fixture, Queue::new(QUEUE).group_slots(0), "0 slots").await;
    assert_nothing_is_stored(&fixture).await;
}

#[tokio::test]
async fn a_bad_name_or_key_is_refused_with_all_that_came_with_it() {
    let fixture = Fixture::new().await;
    let (client, queue) = (&fixture.client, queue(&fixture));
    let long = "x".repeat(513);
    for (name, cause) in [("", "is empty"), (&long, "the limit is 128"), ("pro ", "a space"), ("a\0b", "control")] {
        assert_refused(client.assign_tiers([("good", "pro"), ("acme", name)]).await, cause);
        assert_refused(queue.tier(name).set_weight(2).await, cause);
        assert_refused(client.queue(name).pause().await, cause);
        assert_refused(client.queue(name).group("acme").snooze(HOUR).await, cause);
        assert_not_declared(&fixture, Queue::new(QUEUE).tier(Tier::new(name)), cause).await;
    }
    for (key, cause) in [("", "is empty"), (&long, "the limit is 512"), ("a\0b", "NUL")] {
        assert_refused(client.assign_tiers([("good", "pro"), (key, "pro")]).await, cause);
        assert_refused(client.unassign_tier(key).await, cause);
        assert_refused(queue.group(key).pause().await, cause);
        assert_refused(queue.group(key).snooze(HOUR).await, cause);
        assert_refused(client.enqueue(&Step(None, key.into(), Act::Nothing)).await, cause);
    }
    assert_refused(client.assign_tier(None::<&str>, "pro").await, "is empty");
    assert_refused(client.assign_tiers((0_u64..).map(|key| (key, ""))).await, "at most 1000000");
    assert_nothing_is_stored(&fixture).await;
}

#[tokio::test]
async fn bad_tiers_from_sql_are_refused() {
    let fixture = Fixture::new().await;
    for (call, cause) in [
        ("assign_tier('', 'pro')", "key is empty"),
        ("assign_tier(null, 'pro')", "key is empty"),
        ("assign_tier(repeat('x', 513), 'pro')", "the limit is 512"),
        ("assign_tier('acme', '')", "tier name is empty"),
        ("assign_tier('acme', ' pro')", "a space"),
        ("assign_tier('acme', repeat('x', 129))", "the limit is 128"),
        ("assign_tiers('{a, b}', '{pro}')", "one tier for each"),
        ("assign_tiers('{a}', null)", "one tier for each"),
    ] {
        let error = fixture.connection().await.batch_execute(&fixture.sql(&format!("select evenkeel.{call}"))).await;
        let error = error.unwrap_err();
        assert!(error.as_db_error().unwrap().message().contains(cause), "{call}: {error:?}");
    }
    assert_nothing_is_stored(&fixture).await;
}

#[tokio::test]
async fn a_queue_has_limits_for_at_most_a_hundred_tiers_each_declared_once() {
    let fixture = Fixture::new().await;
    let with_tiers =
        |tiers: u32| (0..tiers).map(|n| Tier::new(n.to_string()).concurrency(n)).fold(Queue::new(QUEUE), Queue::tier);
    assert_not_declared(&fixture, with_tiers(101), "the limit is 100").await;
    assert_not_declared(&fixture, with_tiers(2).tier(Tier::new("1")), "declared twice").await;

    fixture.node().builder().queue(with_tiers(100)).start().await.unwrap().shutdown().await.unwrap();
    assert_refused(queue(&fixture).tier("one more").set_concurrency(1).await, "the limit is 100");
    fixture.client.assign_tiers([("a", "7"), ("b", "one more")]).await.unwrap();
    assert_eq!([room_of(&fixture, "a").await, room_of(&fixture, "b").await], [7, 20]);
}
