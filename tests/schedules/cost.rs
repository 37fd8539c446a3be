//! Schedules cost what is due. The cost is counted in buffers and statements, which a busy machine does not change.

use std::time::Duration;

use evenkeel::{JobState, MissedTicks, Schedule, Timing};
use evenkeel_testing::{Postgres, faults::Link};
use evenkeel_tests::{Act, Elsewhere, Fixture, NodeSpec, Other, QUEUE, Work, eventually, within_patience};
use tokio_postgres::SimpleQueryMessage;

use crate::schedules::kit::*;

/// Copies the schedule of the group `model` into new groups.
async fn multiply(fixture: &Fixture, copies: usize, due_in: &str) {
    let columns = "name, declared, every_ms, missed_ticks, overlap, queue, kind, priority, payload";
    let copy = format!(
        "insert into evenkeel._schedule (group_key, settled_until, due_at, {columns})
        select 'tenant ' || n, now() + interval '{due_in}' - interval '1 hour', now() + interval '{due_in}', {columns}
        from evenkeel._schedule, generate_series(1, {copies}) n where group_key = 'model'"
    );
    fixture.execute(&copy).await;
}

/// The buffers of a call with warm plans, which is undone.
async fn buffers(connection: &tokio_postgres::Client, call: &str) -> u64 {
    let mut least = u64::MAX;
    for _ in 0..3 {
        let explain = format!("begin; explain (analyze, buffers, format json) select evenkeel.{call}; rollback");
        for message in connection.simple_query(&explain).await.unwrap() {
            let SimpleQueryMessage::Row(row) = message else { continue };
            let explained: serde_json::Value = serde_json::from_str(row.get(0).unwrap()).unwrap();
            let blocks = |name: &str| explained[0]["Plan"][name].as_u64().unwrap();
            least = least.min(blocks("Shared Hit Blocks") + blocks("Shared Read Blocks"));
        }
    }
    least
}

#[tokio::test]
async fn a_hundred_thousand_schedules_that_are_not_due_add_nothing_to_any_call() {
    let postgres = Postgres::builder().setting("autovacuum", "off").start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    set(&fixture, every(HOUR, "sync", Some("model"))).await;
    fixture.execute("analyze").await;
    let plan = "select format('_fire_schedules(%L, 60)', jsonb_build_array(jsonb_build_object(
        'group_key', group_key, 'name', name, 'declared', false, 'version', xmin::text, 'ticks', array[now()], 'due_at', due_at)))
        from evenkeel._schedule";
    let fire: String = fixture.value(plan).await;
    let calls = [
        "_next_tick()",
        "_due_schedules(500)",
        fire.as_str(),
        "_apply_schedules()",
        "_remove_schedule('model', 'sync')",
        "_remove_schedule('tenant 5', 'other')",
        "_erase_schedules('model', 100)",
    ];
    let connection = fixture.connection().await;
    let mut alone = Vec::new();
    for call in calls {
        alone.push(buffers(&connection, call).await);
    }

    multiply(&fixture, 100_000, "1 hour").await;
    for (call, alone) in calls.into_iter().zip(alone) {
        let among_many = buffers(&connection, call).await;
        // The indexes are deeper.
        assert!(among_many <= alone + 12, "{call}: {alone} buffers alone, and {among_many} among many");
    }
}

#[tokio::test]
async fn a_worker_makes_no_call_for_schedules_while_none_is_due() {
    let fixture = Fixture::new().await;
    set(&fixture, hourly("sync")).await;
    let link = Link::to(&fixture.url);
    let look = link.hold_request("._due_schedules(");
    let remote = NodeSpec { url: link.url().to_owned(), ..fixture.node() };
    let _worker = remote.builder().poll_interval(Duration::from_millis(10)).start().await.unwrap();
    for _ in 0..10 {
        within_patience("a poll", link.hold_request("._run_upkeep(").happened()).await;
    }
    assert!(!look.has_happened());
    time_passes(&fixture, "1 hour").await;
    within_patience("a look at what is due", look.happened()).await;
}

#[tokio::test]
async fn a_batch_is_bounded_in_schedules_jobs_and_bytes() {
    let large = Work::of("model", Act::Await("x".repeat(1_000_000)));
    for (schedule, copies, overdue, jobs) in [
        (every(HOUR, "sync", Some("model")), 2000, "0", 500),
        (every(HOUR, "sync", Some("model")).missed_ticks(MissedTicks::All), 20, "-1 year", 1000),
        (Schedule::new("sync", Timing::every(HOUR).unwrap(), large), 20, "0", 5),
    ] {
        let fixture = Fixture::new().await;
        set(&fixture, schedule).await;
        multiply(&fixture, copies, overdue).await;
        let mut session = session(&fixture.client);
        let plans = session.plan_ticks().await.unwrap();
        session.fire(plans).await.unwrap();
        assert_eq!(fixture.count(JobState::Ready).await, jobs);
    }
}

#[tokio::test]
async fn a_schedule_that_catches_up_takes_turns_with_the_others() {
    let fixture = Fixture::new().await;
    set(&fixture, every(HOUR, "sync", Some("model")).missed_ticks(MissedTicks::All)).await;
    multiply(&fixture, 10, "-1 year").await;
    time_passes(&fixture, "1 hour").await;
    let mut session = session(&fixture.client);
    let plans = session.plan_ticks().await.unwrap();
    session.fire(plans).await.unwrap();
    assert!(groups(&fixture).await.contains(&"model".to_owned()));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_of_ticks_holds_up_no_poll_or_rescue_and_each_gets_one_job() {
    const MANY: usize = 10_000;
    let fixture = Fixture::new().await;
    let unserved = Elsewhere(Some("model".into()), Act::Nothing);
    set(&fixture, Schedule::new("sync", Timing::every(HOUR).unwrap(), unserved)).await;
    multiply(&fixture, MANY, "0").await;

    let link = Link::to(&fixture.url);
    let first_batch = link.hold_reply_to("._fire_schedules(");
    let remote = NodeSpec { url: link.url().to_owned(), lease: Some(HOUR), ..fixture.node() };
    let _first = remote.builder().poll_interval(Duration::from_millis(100)).start().await.unwrap();
    within_patience("the first batch", first_batch.happened()).await;

    let abandoned = fixture.client.enqueue(&Other(None, Act::Nothing)).await.unwrap();
    let _ = fixture.client.queue(QUEUE).fetch(1).kind::<Other>().lease(Duration::from_millis(1)).await.unwrap();
    let delayed = fixture.client.enqueue(&Work(None, Act::Nothing)).delay(Duration::from_millis(50)).await.unwrap();
    fixture.job_becomes(delayed, JobState::Succeeded).await;
    eventually("the rescue", async || !fixture.job(abandoned).await.failures().is_empty()).await;

    first_batch.release();
    let _second = worker(&fixture).start().await.unwrap();
    let none_is_due = "select min(due_at) > now() from evenkeel._schedule";
    eventually("every tick has its job", async || fixture.value(none_is_due).await).await;
    let jobs = "select array[count(*), count(distinct group_key)] from evenkeel._ready where queue = 'elsewhere'";
    assert_eq!(fixture.value::<Vec<i64>>(jobs).await, [MANY as i64; 2]);
}
