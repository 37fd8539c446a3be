use std::time::Duration;

use evenkeel::{ErrorKind, JobState, observe::Rollup};
use evenkeel_tests::{Act, Fixture, MINUTE, Work};

use crate::dashboard::common::{Site, enqueue};

#[tokio::test]
async fn workers_add_up_what_they_ran() {
    let fixture = Fixture::new().await;
    for round in 1..=2 {
        enqueue(&fixture, "acme").await;
        fixture.client.enqueue(&Work::of("acme", Act::Fail)).max_attempts(2).await.unwrap();
        fixture.execute("update evenkeel._ready set run_at = run_at - interval '1 hour'").await;
        let worker = fixture.node().builder().start().await.unwrap();
        fixture.count_becomes(round, JobState::Dead).await;
        fixture.count_becomes(round, JobState::Succeeded).await;
        worker.shutdown().await.unwrap();
    }

    let hour = fixture.client.queue("main").rollups(MINUTE, 60).await.unwrap();
    let total = |count: fn(&Rollup) -> u64| hour.iter().map(count).sum::<u64>();
    assert_eq!((hour.len(), total(Rollup::succeeded), total(Rollup::failed)), (60, 2, 4));
    assert!(hour.iter().any(|minute| minute.longest_wait() >= 60 * MINUTE));
    Site::of(&fixture.client).await.get("/queues").await.shows(200, "2 succeeded").shows(200, "4 failed");
}

#[tokio::test]
async fn steps_join_minutes_and_the_purge_keeps_a_week() {
    let fixture = Fixture::new().await;
    let minutes = "insert into evenkeel._rollup
        select 'main', date_trunc('minute', now()) - n * interval '1 minute', 2, 2, 0, 3, 2
        from generate_series(0, 10 * 24 * 60) n";
    fixture.execute(minutes).await;

    let hours = fixture.client.queue("main").rollups(60 * MINUTE, 3).await.unwrap();
    assert_eq!((hours[0].succeeded(), hours[0].mean_wait()), (120, Duration::from_millis(1500)));
    assert_eq!(hours[0].starts_at() + 60 * MINUTE, hours[1].starts_at());

    fixture.client.purge().await.unwrap();
    let kept = "select round(extract(epoch from now() - min(minute)) / 3600)::int from evenkeel._rollup";
    assert_eq!(fixture.value::<i32>(kept).await, 7 * 24);
}

#[tokio::test]
async fn steps_that_rollups_cannot_give_are_refused() {
    let queue = Fixture::new().await.client.queue("main");
    for (step, steps) in [(Duration::ZERO, 1), (MINUTE / 2, 1), (MINUTE, 0), (MINUTE, 1001), (60 * MINUTE, 169)] {
        assert_eq!(queue.rollups(step, steps).await.unwrap_err().kind(), ErrorKind::Invalid);
    }
}

#[tokio::test]
async fn a_stall_shows_as_arrivals_backlog_and_wait_while_it_lasts_and_afterwards() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many(vec![Work::of("acme", Act::Nothing); 3]).await.unwrap();
    fixture.execute("update evenkeel._ready set run_at = run_at - interval '30 minutes'").await;
    let check = async |backlog_now| {
        let hour = fixture.client.queue("main").rollups(MINUTE, 60).await.unwrap();
        let arrived = |minutes: &[Rollup]| minutes.iter().map(|minute| minute.arrived().get()).sum::<u64>();
        assert_eq!((arrived(&hour[26..32]), arrived(&hour)), (3, 3));
        assert_eq!([20, 45, 59].map(|minute| hour[minute].backlog().get()), [0, 3, backlog_now]);
        assert!(hour[20].longest_wait().is_zero() && (14 * MINUTE..20 * MINUTE).contains(&hour[45].longest_wait()));
    };
    check(3).await;
    Site::of(&fixture.client).await.get("/queues").await.shows(200, "3 now").shows(200, "30m").shows(200, "so far");

    let worker = fixture.node().builder().start().await.unwrap();
    fixture.count_becomes(3, JobState::Succeeded).await;
    worker.shutdown().await.unwrap();
    check(0).await;
}
