//! Logical replication copies rows and not sequences, so new jobs get the ids of stored ones.

use std::collections::HashSet;

use evenkeel::{JobState, NewJob};
use evenkeel_tests::{
    Act, Event, Fixture, NodeSpec, Step, Work, eventually,
    scene::{add, queue, take},
};

use crate::faults::kit::*;

/// `alter sequence` would take locks, and could deadlock with a running worker.
const REWIND: &str = "select setval(seqrelid, seqstart, false) from pg_sequence where seqrelid in (
    'evenkeel._job_id'::regclass, 'evenkeel._claim_token'::regclass, pg_get_serial_sequence('evenkeel._queue', 'id')::regclass)";

async fn assert_ids_are_unique(fixture: &Fixture) {
    assert!(fixture.value::<bool>("select count(*) = count(distinct id) from evenkeel.jobs").await);
}

async fn add_finished(fixture: &Fixture, jobs: u32) {
    add(fixture, "old", jobs as usize).await;
    for job in take(&queue(fixture), jobs).await {
        job.complete().await.unwrap();
    }
}

#[tokio::test]
async fn a_running_worker_records_jobs_that_have_the_ids_of_finished_ones() {
    let fixture = Fixture::new().await;
    let _worker = NodeSpec { slots: 16, ..fixture.node() }.builder().start().await.unwrap();
    add(&fixture, "old", 50).await;
    fixture.count_becomes(50, JobState::Succeeded).await;
    // Tokens run up to 100 ms ahead of the clock, which no move to another server is quicker than.
    let is_past = "select evenkeel._epoch_micros(clock_timestamp()) > last_value from evenkeel._claim_token";
    eventually("the clock has passed the last token", async || fixture.value(is_past).await).await;
    fixture.execute(REWIND).await;
    add(&fixture, "new", 50).await;

    fixture.count_becomes(100, JobState::Succeeded).await;
    assert_ids_are_unique(&fixture).await;
    let starts = fixture.journal.all(Event::Started);
    assert_eq!(starts.len(), 100);
    assert!(starts[..50].iter().map(|start| start.claim).max() < starts[50..].iter().map(|start| start.claim).min());
}

#[tokio::test]
async fn a_job_with_the_id_of_a_running_or_a_ready_one_stops_no_claim_and_no_promotion() {
    let fixture = Fixture::new().await;
    let _worker = steady(&fixture).builder().start().await.unwrap();
    start(&fixture, "acme", until("done")).await;
    enqueue(&fixture, "acme", Act::Nothing).await;
    fixture.execute(REWIND).await;
    let soon = std::time::Duration::from_millis(50);
    let twins = [NewJob::new(&Work::of("globex", Act::Nothing)), NewJob::new(&Work(None, Act::Nothing)).delay(soon)];
    fixture.client.enqueue_many(twins).await.unwrap();

    fixture.count_becomes(2, JobState::Succeeded).await;
    fixture.journal.open("done");
    fixture.count_becomes(4, JobState::Succeeded).await;
    assert_ids_are_unique(&fixture).await;
}

#[tokio::test]
async fn a_workers_start_moves_the_sequences_and_renumbers_waiting_jobs_in_their_order() {
    let fixture = Fixture::new().await;
    add_finished(&fixture, 5).await;
    fixture.execute(REWIND).await;
    let steps = (0..3).map(|ms| Step(None, "in order".into(), Act::Sleep(ms)));
    fixture.client.enqueue_many(steps).await.unwrap();

    // A new queue needs a new id too.
    let spec = NodeSpec { kinds: vec!["step".into(), "elsewhere".into()], ..fixture.node() };
    let _worker = spec.builder().start().await.unwrap();
    assert_ids_are_unique(&fixture).await;
    fixture.count_becomes(8, JobState::Succeeded).await;
    let order = "select string_agg(payload -> 2 ->> 'Sleep', '' order by started_at) from evenkeel.jobs";
    assert_eq!(fixture.value::<String>(order).await, "012");
    assert_eq!(fixture.value::<i64>("select count(*) from evenkeel._sequence").await, 0);
}

#[tokio::test]
async fn migrate_moves_a_sequence_that_is_far_behind_and_never_one_that_is_ahead() {
    const FAR: i64 = 1_000_000_000_000;
    let fixture = Fixture::new().await;
    fixture.execute(&format!("select setval('evenkeel._job_id', {FAR})")).await;
    add_finished(&fixture, 1).await;
    for (set_to, least) in [(1, FAR + 2), (FAR * 2, FAR * 2 + 1)] {
        fixture.execute(&format!("select setval('evenkeel._job_id', {set_to})")).await;
        fixture.client.migrate().await.unwrap();
        assert!(i64::from(add(&fixture, "new", 1).await[0]) >= least);
    }
}

#[tokio::test]
async fn sequences_are_moved_beside_enqueues_without_waiting_for_them_or_giving_an_id_twice() {
    let fixture = Fixture::new().await;
    fixture.execute("select setval('evenkeel._job_id', 200000)").await;
    add_finished(&fixture, 1).await;
    fixture.execute(REWIND).await;
    let mut connection = fixture.connection().await;
    let open = connection.transaction().await.unwrap();
    let mut ids = HashSet::from([fixture.client.enqueue(&Work(None, Act::Nothing)).on(&open).await.unwrap()]);

    let enqueues = eventually("an id past the stored ones", async || {
        let id = add(&fixture, "new", 1).await[0];
        assert!(ids.insert(id), "{id} was given twice");
        i64::from(id) > 200_001
    });
    let (first, second, ()) = tokio::join!(fixture.client.migrate(), fixture.client.migrate(), enqueues);
    first.and(second).unwrap();
    assert!(add(&fixture, "new", 1).await.first() > ids.iter().max());
}
