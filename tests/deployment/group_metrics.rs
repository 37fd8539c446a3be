//! Gauges for a bounded set of groups.

use std::collections::BTreeSet;

use evenkeel::{ErrorKind, GroupMetrics, Limit, Queue};
use evenkeel_tests::{Act, Fixture, QUEUE, Work};

use crate::deployment::{
    routine::worker,
    scrape::{Scrape, assert_promtool_accepts, start_serving},
};

fn groups(scrape: &Scrape) -> Vec<&str> {
    let keys: BTreeSet<_> = scrape.0.keys().filter_map(|(_, labels)| labels.get("group")).collect();
    keys.into_iter().map(String::as_str).collect()
}

#[tokio::test]
async fn named_groups_stay_and_the_longest_waiting_come_and_go() {
    const ODD: &str = "z\\\"\n";
    let fixture = Fixture::new().await;
    let keys = ["first", "second", "third", ODD, ODD];
    let mut ids = Vec::new();
    for key in keys {
        ids.push(fixture.client.enqueue(&Work::of(key, Act::Nothing)).await.unwrap());
    }
    fixture.client.queue(QUEUE).group("idle").set_concurrency(Limit::UNLIMITED).await.unwrap();
    let watched = GroupMetrics::new(QUEUE).group(ODD).group("idle").longest_waiting(1);
    let worker =
        start_serving(worker(&fixture).queue(Queue::new(QUEUE).group_concurrency(0)).group_metrics(watched)).await;

    let scrape = Scrape::once_positive(&worker, "evenkeel_jobs", &[("state", "ready")]).await;
    assert_eq!(groups(&scrape), ["first", "idle", ODD]);
    assert_eq!(scrape.sum("evenkeel_group_jobs", &[("queue", QUEUE), ("group", ODD), ("state", "ready")]), 2.0);
    assert_eq!(scrape.sum("evenkeel_group_demand", &[]), 0.0);
    assert_eq!(scrape.sum("evenkeel_group_concurrency_limit", &[("group", "first")]), 0.0);
    assert_eq!(scrape.sum("evenkeel_group_concurrency_limit", &[("group", "idle")]), f64::INFINITY);
    assert!(scrape.sum("evenkeel_group_oldest_wait_seconds", &[("group", "first")]) > 0.0);
    assert_promtool_accepts(&worker).await;

    fixture.client.job(ids[0]).cancel().await.unwrap();
    let scrape = Scrape::once_positive(&worker, "evenkeel_jobs", &[("state", "cancelled")]).await;
    assert_eq!(groups(&scrape), ["idle", "second", ODD]);
}

#[tokio::test]
async fn the_busiest_groups_are_followed_with_their_time() {
    let fixture = Fixture::new().await;
    // Tomorrow's too, in case midnight comes.
    let usage = "insert into evenkeel._usage_entry
        select now() + days * interval '24 hours', 'main', 'work', array['small', 'large', 'large', ''], '{1,2,3,9}' from generate_series(0, 1) days";
    fixture.execute(usage).await;
    let worker = start_serving(worker(&fixture).group_metrics(GroupMetrics::new(QUEUE).busiest(1))).await;
    let scrape = Scrape::once_positive(&worker, "evenkeel_group_slot_seconds_today", &[]).await;
    assert_eq!((groups(&scrape), scrape.sum("evenkeel_group_slot_seconds_today", &[])), (vec!["large"], 5.0));
}

#[tokio::test]
async fn a_choice_of_groups_that_cannot_work_is_refused_at_the_start() {
    let fixture = Fixture::new().await;
    for (watched, cause) in [
        (GroupMetrics::new("mian").group("acme"), "\"mian\", which this worker does not serve"),
        (GroupMetrics::new(QUEUE).group(""), "key is empty"),
        ((0..101).fold(GroupMetrics::new(QUEUE), GroupMetrics::group), "101 groups of \"main\", and the limit is 100"),
        (GroupMetrics::new(QUEUE).longest_waiting(101), "1 to 100"),
        (GroupMetrics::new(QUEUE).longest_waiting(1), "call `metrics_addr`"),
    ] {
        let error = worker(&fixture).group_metrics(watched).start().await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{error}");
    }
}
