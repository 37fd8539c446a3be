//! Schedules in workers' code, through restarts and deploys.

use std::time::Duration;

use evenkeel::{ErrorKind, MissedTicks, Schedule, Worker};
use evenkeel_core::engine::{Declarations, DeclaredSchedules, WorkerId};
use evenkeel_tests::{Fixture, QUEUE, eventually};

use crate::schedules::kit::*;

async fn declaring(fixture: &Fixture, schedule: Schedule) -> Worker {
    worker(fixture).poll_interval(Duration::from_millis(50)).schedule(schedule).start().await.unwrap()
}

/// A worker that declares, and does nothing else.
async fn passive(fixture: &Fixture, schedule: Schedule) -> WorkerId {
    let mut session = session(&fixture.client);
    let queue = session.open_queues(&[QUEUE]).await.unwrap()[0];
    let worker = session.join("passive", 1, HOUR, &[(queue, "work")], &[], None).await.unwrap();
    let schedules = DeclaredSchedules::new(vec![schedule]).unwrap();
    session.declare(worker, &mut Declarations::new(&[], &[], schedules.as_ref()).unwrap()).await.unwrap();
    worker
}

async fn leaves(fixture: &Fixture, worker: WorkerId) {
    assert!(session(&fixture.client).leave(worker).await.unwrap());
}

#[tokio::test]
async fn nodes_that_restart_more_often_than_the_interval_have_one_job_for_each_tick() {
    let fixture = Fixture::new().await;
    let restarting = async || {
        let schedule = every(SECOND, "sync", None).missed_ticks(MissedTicks::All);
        eventually("three ticks", async || {
            let worker = declaring(&fixture, schedule.clone()).await;
            tokio::time::sleep(Duration::from_millis(100)).await;
            worker.shutdown().await.unwrap();
            ticks(&fixture).await.len() >= 3
        })
        .await;
    };
    tokio::join!(restarting(), restarting());
    assert_one_for_each(&ticks(&fixture).await, SECOND);
}

#[tokio::test]
async fn the_latest_live_worker_decides_and_a_rollback_restores_the_old_timing() {
    let fixture = Fixture::new().await;
    let _old = declaring(&fixture, hourly("sync")).await;
    let new = declaring(&fixture, every(HOUR * 2, "sync", None)).await;
    assert_eq!(info(&fixture, "sync").await.every(), Some(HOUR * 2));
    assert_eq!(fixture.client.schedules().await.unwrap().into_items().len(), 1);
    new.shutdown().await.unwrap();
    eventually("the old timing", async || info(&fixture, "sync").await.every() == Some(HOUR)).await;
}

#[tokio::test]
async fn an_old_worker_that_was_taken_for_dead_declares_again_but_not_as_the_latest() {
    let fixture = Fixture::new().await;
    let _old = worker(&fixture).name("old").lease(SECOND * 3).schedule(hourly("sync")).start().await.unwrap();
    eventually("its declaration", async || !fixture.client.schedules().await.unwrap().into_items().is_empty()).await;
    passive(&fixture, every(HOUR * 2, "sync", None)).await;
    let first: i64 = fixture.value("update evenkeel._worker set dead = true where name = 'old' returning id").await;
    let is_back = format!("select cardinality(array_remove(declared_by, {first})) > 1 from evenkeel._schedule");
    eventually("a new declaration", async || fixture.value(&is_back).await).await;
    assert_eq!(info(&fixture, "sync").await.every(), Some(HOUR * 2));
}

#[tokio::test]
async fn a_schedule_that_nobody_declares_does_not_tick_but_keeps_its_place() {
    let fixture = Fixture::new().await;
    let worker = passive(&fixture, hourly("sync")).await;
    fire_all(&fixture).await;
    let first = info(&fixture, "sync").await.next_tick().unwrap();
    time_passes(&fixture, "1 hour").await;

    let mut session = session(&fixture.client);
    let planned_in_time = session.plan_ticks().await.unwrap();
    leaves(&fixture, worker).await;
    assert!(fixture.client.schedules().await.unwrap().into_items().is_empty());
    session.fire(planned_in_time).await.unwrap();
    fire_all(&fixture).await;
    assert_eq!(ticks(&fixture).await.len(), 0);

    passive(&fixture, hourly("sync")).await;
    fire_all(&fixture).await;
    assert_eq!(ticks(&fixture).await, [first - HOUR]);
}

#[tokio::test]
async fn a_crashed_workers_schedule_stops_and_is_deleted_after_a_week() {
    let fixture = Fixture::new().await;
    passive(&fixture, hourly("sync")).await;
    fixture.execute("update evenkeel._worker set expires_at = '2000-01-01'").await;
    time_passes(&fixture, "1 hour").await;
    let _other = worker(&fixture).poll_interval(Duration::from_millis(50)).start().await.unwrap();
    let rows = async |table| fixture.value::<i64>(&format!("select count(*) from evenkeel.{table}")).await;
    let is_withdrawn = "select declared_by = '{}' from evenkeel._schedule";
    eventually("the declaration is gone", async || fixture.value(is_withdrawn).await).await;
    assert_eq!((rows("_schedule").await, rows("schedules").await), (1, 0));

    time_passes(&fixture, "169 hours").await;
    eventually("the schedule is gone", async || rows("_schedule").await == 0).await;
    assert_eq!(ticks(&fixture).await.len(), 0);
}

#[tokio::test]
async fn a_stored_schedule_stands_in_for_a_declared_one_until_it_is_removed() {
    let fixture = Fixture::new().await;
    passive(&fixture, hourly("sync")).await;
    let sync = fixture.client.schedule("sync");
    let error = sync.remove().await.unwrap_err();
    assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains("a live worker declares it"), "{error}");

    set(&fixture, every(HOUR * 24, "sync", None)).await;
    passive(&fixture, hourly("sync")).await;
    time_passes(&fixture, "1 hour").await;
    fire_all(&fixture).await;
    assert_eq!(ticks(&fixture).await.len(), 0);
    assert!(matches!(&fixture.client.schedules().await.unwrap().into_items()[..], [only] if !only.is_declared()));

    assert!(sync.remove().await.unwrap());
    time_passes(&fixture, "1 hour").await;
    fire_all(&fixture).await;
    assert_eq!((ticks(&fixture).await.len(), info(&fixture, "sync").await.is_declared()), (1, true));
}

#[tokio::test]
async fn a_worker_with_a_bad_or_repeated_name_does_not_start() {
    let fixture = Fixture::new().await;
    for (name, cause) in [("sync", "\"sync\" is declared twice"), ("", "the schedule name is empty")] {
        let error = worker(&fixture).schedule(hourly("sync")).schedule(hourly(name)).start().await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{error}");
    }
}
