//! Ticks through lost calls, crashes and wrong clocks.

use std::time::SystemTime;

use evenkeel::JobState;
use evenkeel_testing::{Postgres, faults::Link};
use evenkeel_tests::{Fixture, NodeSpec, eventually, within_patience};

use evenkeel_tests::is_own_process_under;

use crate::schedules::kit::*;

#[tokio::test]
async fn a_node_that_is_cut_off_with_a_plan_and_returns_repeats_no_tick() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let late = link.hold_request("._fire_schedules(");
    let remote = NodeSpec { url: link.url().to_owned(), ..fixture.node() };
    set(&fixture, each_second()).await;
    let _cut_off = remote.builder().start().await.unwrap();
    within_patience("a plan", late.happened()).await;
    link.silence();

    let other = worker(&fixture).start().await.unwrap();
    a_tick_passes(&fixture).await;
    other.shutdown().await.unwrap();
    late.release();
    link.resume();
    a_tick_passes(&fixture).await;
    assert_one_for_each(&ticks(&fixture).await, SECOND);
}

#[tokio::test]
async fn lost_replies_lose_no_declaration_and_repeat_no_tick() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let traps = ["._declare(", "._due_schedules(", "._fire_schedules(", "._fire_schedules("]
        .map(|call| link.lose_reply_to(call));
    let remote = NodeSpec { url: link.url().to_owned(), poll_interval: Some(HOUR), ..fixture.node() };
    let _worker = remote.builder().schedule(each_second()).start().await.unwrap();
    for trap in &traps {
        within_patience("a lost reply", trap.happened()).await;
    }
    a_tick_passes(&fixture).await;
    a_tick_passes(&fixture).await;
    assert_one_for_each(&ticks(&fixture).await, SECOND);
}

#[tokio::test(flavor = "multi_thread")]
async fn ticks_resume_after_the_database_crashes() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    let _worker = worker(&fixture).lease(SECOND * 4).schedule(each_second()).start().await.unwrap();
    a_tick_passes(&fixture).await;

    postgres.crash();
    postgres.restart();
    drop(fixture.client.pool().retain(|_, _| false));
    a_tick_passes(&fixture).await;
    let ticks = ticks(&fixture).await;
    assert_one_for_each(&ticks, SECOND);
    let have_run = async || fixture.count(JobState::Succeeded).await.unsigned_abs() >= ticks.len() as u64;
    eventually("their jobs have run", have_run).await;
}

#[tokio::test]
async fn a_clock_that_is_an_hour_fast_moves_no_tick() {
    with_clock_off_by(1).await;
}

#[tokio::test]
async fn a_clock_that_is_an_hour_slow_moves_no_tick() {
    with_clock_off_by(-1).await;
}

async fn with_clock_off_by(hours: i32) {
    if !is_own_process_under(&["faketime", "-m", "--exclude-monotonic", "-f", &format!("{hours:+}h")]).await {
        return;
    }
    let fixture = Fixture::new().await;
    let start = now(&fixture).await;
    let offset = SystemTime::now().duration_since(start).unwrap_or_else(|behind| behind.duration());
    assert!(offset > HOUR / 2, "the clock is off by {offset:?}");

    set(&fixture, every(HOUR / 2, "later", None)).await;
    let _skewed = worker(&fixture).schedule(each_second()).start().await.unwrap();
    eventually("two ticks", async || ticks(&fixture).await.len() > 1).await;
    let (ticks, later, end) = (ticks(&fixture).await, info(&fixture, "later").await, now(&fixture).await);
    assert_one_for_each(&ticks, SECOND);
    assert!(ticks.iter().all(|tick| (start..=end).contains(tick)), "{ticks:?}");
    assert!((start..=end).contains(&(later.next_tick().unwrap() - HOUR / 2)), "{later:?}");
}
