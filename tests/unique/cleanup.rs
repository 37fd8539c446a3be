//! Keys and deadlines leave nothing behind, and cost the same however many there are.

use evenkeel::Unique;
use evenkeel_testing::Postgres;
use evenkeel_tests::{Fixture, HOUR, eventually};
use tokio_postgres::{IsolationLevel, SimpleQueryMessage};

use crate::unique::common::{INSTANT, add, add_on, backend, keyed, note, rows, start};

#[tokio::test]
async fn a_finished_job_takes_its_key_and_its_deadline_with_it() {
    let fixture = Fixture::new().await;
    let ids = fixture.client.enqueue_many(["a", "b"].map(|key| keyed(key).deadline_after(HOUR))).await.unwrap();
    start(&fixture).await.complete().await.unwrap();
    assert_eq!((rows(&fixture, "_unique").await, rows(&fixture, "_deadline").await), (1, 1));
    fixture.client.job(ids[1]).cancel().await.unwrap();
    assert_eq!((rows(&fixture, "_unique").await, rows(&fixture, "_deadline").await), (0, 0));
}

#[tokio::test]
async fn the_purge_deletes_keys_that_were_locked_or_have_run_out_and_keeps_the_rest() {
    let fixture = Fixture::new().await;
    let locked = || note("locked", Unique::until_finished(), 0);
    add(&fixture, locked()).await;
    let running = start(&fixture).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    add_on(&fixture, &transaction, locked()).await;
    running.complete().await.unwrap();
    transaction.commit().await.unwrap();

    let waiting = add(&fixture, keyed("waiting")).await.id();
    fixture.execute("update evenkeel._unique set check_at = now()").await;
    let brief = (0..2500).map(|number| note(&number.to_string(), Unique::for_period(INSTANT), 0));
    fixture.client.enqueue_many(brief).await.unwrap();
    let all_due = "select bool_and(check_at < now()) from evenkeel._unique";
    eventually("the periods end", async || fixture.value(all_due).await).await;

    fixture.client.purge().await.unwrap();
    assert_eq!(rows(&fixture, "_unique").await, 1);
    assert_eq!(add(&fixture, keyed("waiting")).await.id(), waiting);
}

#[tokio::test]
async fn a_completion_in_a_snapshot_does_not_fail_because_its_key_has_passed_on() {
    let fixture = Fixture::new().await;
    add(&fixture, keyed("key")).await;
    let running = start(&fixture).await;
    let mut connection = fixture.connection().await;
    let snapshot =
        connection.build_transaction().isolation_level(IsolationLevel::RepeatableRead).start().await.unwrap();
    backend(&snapshot).await;
    let newer = add(&fixture, keyed("key")).await.id();
    running.complete().on(&snapshot).await.unwrap();
    snapshot.commit().await.unwrap();
    assert_eq!(add(&fixture, keyed("key")).await.id(), newer);
}

/// The buffers of a call, which is undone and repeated so that its plans are warm.
async fn buffers(connection: &tokio_postgres::Client, call: &str) -> u64 {
    let mut least = u64::MAX;
    for _ in 0..3 {
        let explain = format!("begin; explain (analyze, buffers, format json) select {call}; rollback");
        for message in connection.simple_query(&explain).await.unwrap() {
            if let SimpleQueryMessage::Row(row) = message {
                let plan: serde_json::Value = serde_json::from_str(row.get(0).unwrap()).unwrap();
                let blocks = |name: &str| plan[0]["Plan"][name].as_u64().unwrap();
                least = least.min(blocks("Shared Hit Blocks") + blocks("Shared Read Blocks"));
            }
        }
    }
    least
}

#[tokio::test]
async fn no_step_reads_through_other_keys_deadlines_or_jobs() {
    const CALLS: [&str; 6] = [
        "evenkeel.enqueue('note', '0', 'default', null, unique_key => 'new', deadline => now())",
        "evenkeel.enqueue('note', '0', 'default', null, unique_key => 'held')",
        "evenkeel.enqueue('note', '0', 'default', null, unique_key => 'held', debounce => '1h', max_wait => '1h')",
        "evenkeel._change_one('cancel', 1)",
        "evenkeel._purge_keys(2000)",
        "evenkeel._expire_overdue()",
    ];
    let postgres = Postgres::builder().setting("autovacuum", "off").start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    add(&fixture, keyed("held").deadline_after(HOUR)).await;
    add(&fixture, keyed("overdue").deadline_after(INSTANT)).await;
    fixture.execute("update evenkeel._unique set check_at = now()").await;
    fixture.execute("vacuum analyze").await;

    // This connection keeps the plans that it makes for tiny tables.
    let connection = fixture.connection().await;
    let mut baselines = Vec::new();
    for call in CALLS {
        baselines.push(buffers(&connection, call).await);
    }
    let crowd = "select cardinality(evenkeel._insert(
            array_agg('default'::text), array_agg('note'::text), array_agg(''::text), array_agg('0'::text), null, null,
            array_agg(n % 2 * 3600.0), array_agg(jsonb_build_object('unique_key', md5(n::text), 'deadline_ms', 1e8)), false))
        from generate_series(1, 20000) n";
    fixture.execute(crowd).await;
    for (call, baseline) in CALLS.into_iter().zip(baselines) {
        let cost = buffers(&connection, call).await;
        assert!(cost <= 2 * baseline, "{call} went from {baseline} buffers to {cost}");
    }
}
