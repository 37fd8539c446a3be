//! What the tests of schedules share.

use std::time::{Duration, SystemTime};

use evenkeel::{Client, MissedTicks, Schedule, Timing, WorkerBuilder, observe::ScheduleInfo};
use evenkeel_core::engine::Session;
use evenkeel_tests::{Act, Fixture, PATIENCE, Work, eventually};
pub(crate) use evenkeel_tests::{HOUR, SECOND};

const JOBS: &str = "(select options from evenkeel._scheduled union all select options from evenkeel._ready
    union all select options from evenkeel._running union all select options from evenkeel._finished) job";

pub(crate) fn every(interval: Duration, name: &str, group: Option<&str>) -> Schedule {
    Schedule::new(name, Timing::every(interval).unwrap(), Work(group.map(str::to_owned), Act::Nothing))
}

pub(crate) fn hourly(name: &str) -> Schedule {
    every(HOUR, name, None)
}

/// No tick of this may go without a job, however slow the machine.
pub(crate) fn each_second() -> Schedule {
    let timing = Timing::cron("* * * * * *", "UTC").unwrap();
    Schedule::new("pulse", timing, Work(None, Act::Nothing)).missed_ticks(MissedTicks::All)
}

/// It polls too seldom for polling to pass a test.
pub(crate) fn worker(fixture: &Fixture) -> WorkerBuilder {
    fixture.node().builder().poll_interval(HOUR)
}

pub(crate) async fn set(fixture: &Fixture, schedule: Schedule) {
    fixture.client.set_schedule(schedule).await.unwrap();
}

pub(crate) async fn info(fixture: &Fixture, name: &str) -> ScheduleInfo {
    fixture.client.schedule(name).get().await.unwrap().unwrap()
}

/// Makes it as if this much time had passed for every schedule, with no worker looking.
pub(crate) async fn time_passes(fixture: &Fixture, time: &str) {
    let back = format!("settled_until = settled_until - interval '{time}', due_at = due_at - interval '{time}'");
    fixture.execute(&format!("update evenkeel._schedule set {back}")).await;
}

pub(crate) async fn now(fixture: &Fixture) -> SystemTime {
    fixture.value("select clock_timestamp()").await
}

pub(crate) fn session(client: &Client) -> Session {
    Session::new(client.clone(), PATIENCE)
}

/// Does what a worker does for schedules until none is due, and runs no job.
pub(crate) async fn fire_all(fixture: &Fixture) {
    let mut session = session(&fixture.client);
    eventually("no schedule is due", async || {
        let plans = session.plan_ticks().await.unwrap();
        let is_done = plans.is_empty();
        session.fire(plans).await.unwrap();
        is_done
    })
    .await;
}

/// The tick of every job, oldest first.
pub(crate) async fn ticks(fixture: &Fixture) -> Vec<SystemTime> {
    let all = format!(
        "select array(select (options ->> 'tick_us')::bigint from {JOBS} where options is not null order by 1)"
    );
    let micros: Vec<i64> = fixture.value(&all).await;
    micros.into_iter().map(|tick| SystemTime::UNIX_EPOCH + Duration::from_micros(tick.unsigned_abs())).collect()
}

/// Waits until a tick that is still to come has its job.
pub(crate) async fn a_tick_passes(fixture: &Fixture) {
    let start = now(fixture).await;
    eventually("a new tick", async || ticks(fixture).await.last() > Some(&start)).await;
}

#[track_caller]
pub(crate) fn assert_one_for_each(ticks: &[SystemTime], interval: Duration) {
    assert!(ticks.len() > 1 && ticks.windows(2).all(|pair| pair[0] + interval == pair[1]), "{ticks:?}");
}

/// The groups of all jobs, sorted.
pub(crate) async fn groups(fixture: &Fixture) -> Vec<String> {
    fixture.value("select array(select coalesce(group_key, '') from evenkeel.jobs order by 1)").await
}
