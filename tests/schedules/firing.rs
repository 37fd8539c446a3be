//! Which ticks get a job.

use std::time::{Duration, SystemTime};

use evenkeel::{JobState, MissedTicks, NewJob, Overlap, Schedule, Timing};
use evenkeel_tests::{Act, Event, Fixture, Work, eventually};

use crate::schedules::kit::*;

/// Returns the first tick that was missed.
async fn missing(fixture: &Fixture, missed_ticks: MissedTicks, time: &str) -> SystemTime {
    set(fixture, hourly("sync").missed_ticks(missed_ticks)).await;
    time_passes(fixture, time).await;
    let first = info(fixture, "sync").await.next_tick().unwrap();
    fire_all(fixture).await;
    first
}

#[tokio::test]
async fn of_missed_ticks_the_latest_gets_a_job() {
    let fixture = Fixture::new().await;
    let first = missing(&fixture, MissedTicks::default(), "5 hours 30 minutes").await;
    assert_eq!(ticks(&fixture).await, [first + HOUR * 4]);
    assert_eq!(info(&fixture, "sync").await.next_tick(), Some(first + HOUR * 5));
}

#[tokio::test]
async fn every_missed_tick_can_get_a_job() {
    let fixture = Fixture::new().await;
    let first = missing(&fixture, MissedTicks::All, "250 hours").await;
    let ticks = ticks(&fixture).await;
    assert_eq!((ticks[0], ticks.len()), (first, 250));
    assert_one_for_each(&ticks, HOUR);
    let last_job = info(&fixture, "sync").await.last_job_id();
    assert_eq!(last_job, Some(fixture.value::<i64>("select max(id) from evenkeel.jobs").await.into()));
}

#[tokio::test]
async fn missed_ticks_can_be_skipped_while_a_punctual_one_is_not() {
    let fixture = Fixture::new().await;
    let first = missing(&fixture, MissedTicks::Skip, "5 hours 30 minutes").await;
    assert_eq!(ticks(&fixture).await.len(), 0);
    assert_eq!(info(&fixture, "sync").await.next_tick(), Some(first + HOUR * 5));
    time_passes(&fixture, "30 minutes").await;
    fire_all(&fixture).await;
    assert_eq!(ticks(&fixture).await.len(), 1);
}

#[tokio::test]
async fn years_of_missed_seconds_are_passed_over_at_once() {
    let fixture = Fixture::new().await;
    set(&fixture, each_second().missed_ticks(MissedTicks::Latest)).await;
    time_passes(&fixture, "10 years").await;
    let before = now(&fixture).await;
    let mut session = session(&fixture.client);
    let plans = session.plan_ticks().await.unwrap();
    session.fire(plans).await.unwrap();
    assert!(matches!(ticks(&fixture).await[..], [tick] if tick + SECOND > before));
}

#[tokio::test]
async fn a_tick_can_be_skipped_while_the_last_job_is_scheduled_ready_or_running() {
    let fixture = Fixture::new().await;
    let job = NewJob::new(&Work(None, Act::Await("done".into()))).delay(HOUR);
    set(&fixture, Schedule::new("sync", Timing::every(HOUR).unwrap(), job).overlap(Overlap::Skip)).await;
    let jobs_after_a_tick = async || {
        time_passes(&fixture, "1 hour").await;
        fire_all(&fixture).await;
        assert!(info(&fixture, "sync").await.next_tick() > Some(now(&fixture).await));
        ticks(&fixture).await.len()
    };
    assert_eq!(jobs_after_a_tick().await, 1);
    assert_eq!(jobs_after_a_tick().await, 1, "while scheduled");
    fixture
        .execute("update evenkeel._scheduled set run_at = '2000-01-01'; select evenkeel._promote_due_jobs('{main}')")
        .await;
    assert_eq!(jobs_after_a_tick().await, 1, "while ready");

    let worker = worker(&fixture).start().await.unwrap();
    fixture.journal.wait_for(1, Event::Started).await;
    time_passes(&fixture, "1 hour").await;
    let before = now(&fixture).await;
    fire_all(&fixture).await;
    eventually("the tick", async || info(&fixture, "sync").await.next_tick() > Some(before)).await;
    assert_eq!(ticks(&fixture).await.len(), 1, "while running");

    fixture.journal.open("done");
    fixture.count_becomes(1, JobState::Succeeded).await;
    worker.shutdown().await.unwrap();
    assert_eq!(jobs_after_a_tick().await, 2);
}

#[tokio::test]
async fn workers_that_plan_the_same_tick_enqueue_one_job() {
    let fixture = Fixture::new().await;
    set(&fixture, hourly("sync")).await;
    time_passes(&fixture, "1 hour").await;
    let (mut fast, mut slow) = (session(&fixture.client), session(&fixture.client));
    let (first, second) = (fast.plan_ticks().await.unwrap(), slow.plan_ticks().await.unwrap());
    assert_eq!((fast.fire(first).await.unwrap().moved, slow.fire(second).await.unwrap().moved), (1, 0));
    assert_eq!(ticks(&fixture).await.len(), 1);
}

#[tokio::test]
async fn a_plan_from_before_a_schedule_was_replaced_does_nothing() {
    let fixture = Fixture::new().await;
    set(&fixture, hourly("sync")).await;
    time_passes(&fixture, "1 hour").await;
    let mut session = session(&fixture.client);
    let plans = session.plan_ticks().await.unwrap();
    fixture.client.schedule("sync").remove().await.unwrap();
    set(&fixture, hourly("sync")).await;
    assert_eq!(session.fire(plans).await.unwrap().moved, 0);
    assert_eq!(ticks(&fixture).await.len(), 0);
}

#[tokio::test]
async fn each_schedule_of_a_batch_knows_its_own_last_job() {
    let fixture = Fixture::new().await;
    for (group, minutes, missed_ticks) in [
        ("a", 20, MissedTicks::All),
        ("b", 25, MissedTicks::Skip),
        ("c", 30, MissedTicks::All),
        ("d", 40, MissedTicks::Latest),
    ] {
        set(&fixture, every(Duration::from_secs(minutes * 60), "sync", Some(group)).missed_ticks(missed_ticks)).await;
    }
    time_passes(&fixture, "1 hour").await;
    fire_all(&fixture).await;
    assert_eq!(groups(&fixture).await, ["a", "a", "a", "c", "c", "d"]);
    let mistaken = "select count(*) from evenkeel.schedules s
        where s.last_job_id is distinct from (select max(j.id) from evenkeel.jobs j where j.group_key = s.group_key)";
    assert_eq!(fixture.value::<i64>(mistaken).await, 0);
}

#[tokio::test]
async fn unreadable_refused_and_blocked_schedules_hold_up_no_other_and_keep_their_ticks() {
    let fixture = Fixture::new().await;
    for group in ["blocked", "fine", "refused", "unreadable"] {
        set(&fixture, every(HOUR, "sync", Some(group))).await;
    }
    let spoil =
        "update evenkeel._schedule set cron = '@daily', time_zone = 'Mars/Olympus' where group_key = 'unreadable';
        alter table evenkeel._ready add constraint picky check (group_key <> 'refused');
        create unique index one_job on evenkeel._ready (group_key)";
    fixture.execute(spoil).await;
    time_passes(&fixture, "1 hour").await;
    let mut connection = fixture.connection().await;
    let producer = connection.transaction().await.unwrap();
    fixture.client.enqueue(&Work::of("blocked", Act::Nothing)).on(&producer).await.unwrap();

    fire_all(&fixture).await;
    assert_eq!(groups(&fixture).await, ["fine"]);
    let listed = fixture.client.schedules().await.unwrap().into_items();
    for (schedule, cause) in listed.iter().zip([Some("lock timeout"), None, Some("picky"), Some("Mars/Olympus")]) {
        assert_eq!(schedule.error().map(|error| error.contains(cause.unwrap())), cause.map(|_| true), "{schedule:?}");
    }

    producer.rollback().await.unwrap();
    fixture.execute("alter table evenkeel._ready drop constraint picky").await;
    fixture.execute("update evenkeel._schedule set cron = null, time_zone = null").await;
    time_passes(&fixture, "1 minute").await;
    fire_all(&fixture).await;
    assert_eq!(groups(&fixture).await, ["blocked", "fine", "refused", "unreadable"]);
    assert_eq!(fixture.value::<i64>("select count(error) from evenkeel.schedules").await, 0);
}
