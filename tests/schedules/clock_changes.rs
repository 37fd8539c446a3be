//! Schedules through the nights in which clocks change, by a database clock that the test moves.

use std::time::SystemTime;

use evenkeel::{Schedule, Timing};
use evenkeel_tests::{Act, Fixture, Work};
use jiff::Timestamp;

use crate::schedules::kit::*;

const REPLACE_CLOCK: &str = "create table evenkeel.clock as select now() as shows;
    do $$ begin
        execute replace(pg_get_functiondef('evenkeel._due_schedules'::regproc),
            'clock_timestamp()', '(select shows from evenkeel.clock)');
    end $$";

#[tokio::test]
async fn daily_schedules_get_one_job_a_day_when_clocks_go_forward() {
    three_days_around("2026-03-08T07:00Z").await;
}

#[tokio::test]
async fn daily_schedules_get_one_job_a_day_when_clocks_go_back() {
    three_days_around("2026-11-01T06:00Z").await;
}

/// Workers look at odd moments, and each time the latest tick must have its job.
async fn three_days_around(change: &str) {
    let fixture = Fixture::new().await;
    let change = SystemTime::try_from(change.parse::<Timestamp>().unwrap()).unwrap();
    let start = change - HOUR * 36;
    let timings = ["30 1 * * *", "30 2 * * *", "*/20 1-2 * * *", "10,40 2 * * *", "15,45 * * * *"]
        .map(|expression| (expression, Timing::cron(expression, "America/New_York").unwrap()));
    for (expression, timing) in &timings {
        set(&fixture, Schedule::new("night", timing.clone(), Work::of(*expression, Act::Nothing))).await;
    }
    let shown = |time| Timestamp::try_from(time).unwrap();
    fixture.execute(REPLACE_CLOCK).await;
    fixture
        .execute(&format!("update evenkeel._schedule set settled_until = '{0}', due_at = '{0}'", shown(start)))
        .await;

    let mut rng = fastrand::Rng::with_seed(3);
    let mut looks: Vec<_> = (0..20).map(|_| change - HOUR * 2 + SECOND * rng.u32(..4 * 3600)).collect();
    looks.extend([change - HOUR * 12, change, change + HOUR * 12, change + HOUR * 36]);
    looks.sort();
    for now in looks {
        fixture.execute(&format!("update evenkeel.clock set shows = '{}'", shown(now))).await;
        fire_all(&fixture).await;
        for schedule in fixture.client.schedules().await.unwrap().into_items() {
            let (_, timing) = timings.iter().find(|(expression, _)| schedule.group() == Some(expression)).unwrap();
            let all = std::iter::successors(timing.next_after(start), |&tick| timing.next_after(tick));
            assert_eq!(
                schedule.last_tick(),
                all.take_while(|&tick| tick <= now).last(),
                "{schedule:?} at {}",
                shown(now)
            );
        }
    }
    let groups = groups(&fixture).await;
    for daily in ["30 1 * * *", "30 2 * * *"] {
        assert_eq!(groups.iter().filter(|group| *group == daily).count(), 3, "{daily}");
    }
}
